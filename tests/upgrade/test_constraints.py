"""What the models declare, each database really has."""

from django.apps import apps
from django.db import connection


def test_every_unique_constraint_exists(db):
    with connection.cursor() as cursor:
        for model in apps.get_app_config("recframework").get_models():
            found = connection.introspection.get_constraints(cursor, model._meta.db_table)
            assert {each.name for each in model._meta.constraints} <= found.keys()
