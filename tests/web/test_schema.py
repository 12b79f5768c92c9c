import pytest
import schemathesis
from drf_spectacular.validation import validate_schema
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from schemathesis.specs.openapi import checks

from recframework import urls
from recframework.api import schema
from recframework.models import Problem

CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
PERMISSIONS = ("view_visitor", "view_audience", "add_interaction", "add_item", "change_item")


def test_the_shipped_schema_is_valid_current_and_complete(client):
    served = client.get("/recs/openapi.json").json()
    validate_schema(served)
    assert served.pop("servers") == [{"url": "/recs"}]
    assert served == schema.generate(), "Run `make schema`."
    routes = {str(url.pattern) for url in urls.urlpatterns}
    assert routes - set(schema.OPERATIONS) == {"openapi.json", "fragment/"}


@pytest.mark.slow
def test_schemathesis_finds_no_fault(goods, member, application, settings):
    settings.ALLOWED_HOSTS = ["localhost"]
    settings.RECFRAMEWORK = {"API_RATE": None}
    token = "a" * 32
    session = member(*PERMISSIONS).cookies["sessionid"].value
    back_end = {
        "cookies": {"sessionid": session, "csrftoken": token},
        "headers": {"X-CSRFToken": token},
    }
    api = schemathesis.openapi.from_wsgi("/recs/openapi.json", application)
    statuses = set()
    for operation in (result.ok() for result in api.get_all_operations()):
        # Nothing can be wrong with a request that takes nothing.
        for mode in list(schemathesis.GenerationMode)[: 1 if operation.path == "/visitors/" else 2]:

            @given(operation.as_strategy(mode))
            @hypothesis_settings(
                max_examples=12,
                derandomize=True,
                database=None,
                deadline=None,
                suppress_health_check=list(HealthCheck),
            )
            def call(case):
                if case.path_parameters:  # no generated name would be a placement
                    case.path_parameters["placement"] = "cart"
                for caller in ({}, back_end):
                    response = case.call_and_validate(checks=CHECKS, **caller)
                    statuses.add((case.path, response.status_code))

            call()
    succeeded = {path for path, status in statuses if status < 300}
    assert succeeded >= {"/lists/{placement}/", "/events/", "/items/", "/counts/"}
    assert not Problem.objects.exists()
