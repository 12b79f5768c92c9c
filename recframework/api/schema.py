"""Makes `openapi.json`: run `make schema` after changing the API.

The file is shipped, so sites need no drf-spectacular and their settings for it change nothing.
"""

import json
from typing import Any

from django.urls import path
from drf_spectacular.extensions import OpenApiSerializerFieldExtension
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.settings import patched_settings
from drf_spectacular.utils import OpenApiParameter, extend_schema, inline_serializer
from rest_framework import serializers as fields
from rest_framework.parsers import JSONParser
from rest_framework.renderers import JSONRenderer
from rest_framework.views import APIView

from recframework.api import inputs
from recframework.api.reading import SCHEMA

SETTINGS = {
    "TITLE": "recframework",
    "VERSION": "1",
    "DESCRIPTION": "Recommendations, events, audiences and items.",
    "COMPONENT_SPLIT_REQUEST": True,  # which also says that a text may not be empty
    "APPEND_COMPONENTS": {
        "securitySchemes": {
            "site": {
                "type": "apiKey",
                "in": "header",
                "name": "Authorization",
                "description": "As the site's API_AUTHENTICATION expects it; or use its session.",
            },
            "visitor": {
                "type": "apiKey",
                "in": "header",
                "name": "Recs-Visitor",
                "description": "An anonymous visitor of an app, from visitors/.",
            },
        }
    },
}
ANYONE: list[Any] = [{}, {"visitor": []}, {"site": []}]
PERMITTED: list[Any] = [{"site": []}]


class CardSerializer(fields.Serializer):
    key = fields.CharField()
    catalog = fields.CharField()
    pk = fields.CharField(allow_null=True, help_text="The primary key of the site's own object.")
    title = fields.CharField()
    url = fields.CharField()
    image = fields.CharField()
    price = fields.CharField(allow_null=True)
    reason = fields.CharField()
    strategy = fields.CharField()
    token = fields.CharField(required=False)


class ListSerializer(fields.Serializer):
    placement = fields.CharField()
    heading = fields.CharField()
    results = CardSerializer(many=True)
    arm = fields.CharField(
        required=False, help_text='In an experiment. If "site", fill it yourself.'
    )


class RankedSerializer(ListSerializer):
    count = fields.IntegerField(help_text="How many of the products are on show, on all pages.")


class MemberSerializer(fields.Serializer):
    user = fields.CharField(allow_null=True, help_text=inputs.USER)
    account = fields.CharField(allow_null=True, help_text=inputs.ACCOUNT)
    customer = fields.CharField(allow_null=True, help_text=inputs.CUSTOMER)
    score = fields.FloatField()
    reason = fields.CharField()


class UpsertedSerializer(fields.Serializer):
    added = fields.IntegerField()
    changed = fields.IntegerField()
    unchanged = fields.IntegerField()


class ErrorSerializer(fields.Serializer):
    field = fields.CharField(allow_null=True, help_text="Its path, such as 2.kind.")
    message = fields.CharField()


class AttributesExtension(OpenApiSerializerFieldExtension):
    target_class = inputs.AttributesField

    def map_serializer_field(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        value = [{"type": "string", "maxLength": inputs.MAX_KEY_LENGTH}, {"type": "number"}]
        values = {"type": "array", "items": {"oneOf": value}, "maxItems": inputs.MAX_VALUES}
        return {"type": "object", "additionalProperties": {"oneOf": [*value, values]}}


ERRORS = inline_serializer("Errors", {"errors": ErrorSerializer(many=True)})
PLACEMENT = OpenApiParameter("placement", str, "path", pattern="^[-a-zA-Z0-9_]+$")
OPERATIONS: dict[str, dict[str, Any]] = {
    "lists/<slug:placement>/": {
        "operation_id": "getList",
        "summary": "The list for an item, a cart or the current visitor",
        "description": "For a named person, it needs recframework.view_visitor.",
        "parameters": [PLACEMENT, inputs.ListQuery],
        "auth": ANYONE,
        "responses": {200: ListSerializer, 404: ERRORS},
    },
    "rank/": {
        "operation_id": "rankItems",
        "summary": "The given products in the current visitor's order",
        "description": "For a named person, it needs recframework.view_visitor.",
        "request": inputs.RankSerializer,
        "auth": ANYONE,
        "responses": {200: RankedSerializer, 404: ERRORS},
    },
    "audience/": {
        "operation_id": "getAudience",
        "summary": "The people most likely to want an item",
        "description": "Needs recframework.view_audience.",
        "parameters": [inputs.AudienceQuery],
        "auth": PERMITTED,
        "responses": {
            200: inline_serializer("Audience", {"results": MemberSerializer(many=True)}),
            404: ERRORS,
        },
    },
    "events/": {
        "operation_id": "postEvents",
        "summary": "Record one event or a batch",
        "description": "A shopper may report their own views, searches, carts, wishes, likes and "
        "dislikes. Anything else needs recframework.add_interaction.",
        "request": inputs.EventSerializer,
        "auth": ANYONE,
        "responses": {204: None},
    },
    "visitors/": {
        "operation_id": "createVisitor",
        "summary": "A token for an anonymous visitor who has no session",
        "description": "Keep it, and send it with every request in the header Recs-Visitor.",
        "request": None,
        "auth": [{}],
        "responses": {200: inline_serializer("Visitor", {"visitor": fields.CharField()})},
    },
    "items/": {
        "operation_id": "upsertItems",
        "summary": "Add or replace one imported item or a batch",
        "description": "Needs recframework.add_item and recframework.change_item.",
        "request": inputs.ItemSerializer,
        "auth": PERMITTED,
        "responses": {200: UpsertedSerializer},
    },
    "counts/": {
        "operation_id": "postCounts",
        "summary": "Count the cards that were seen or clicked",
        "description": "Forged, replayed and stale tokens count nothing.",
        "request": inputs.CountsSerializer,
        "auth": ANYONE,
        "responses": {204: None},
    },
}


def generate() -> dict[str, Any]:
    patterns = [path(route, _view(operation)) for route, operation in OPERATIONS.items()]
    with patched_settings(SETTINGS):
        schema = SchemaGenerator(patterns=patterns).get_schema(public=True)
    for name in ("Event", "Item", "Counts", "Rank"):
        schema["components"]["schemas"][f"{name}Request"]["additionalProperties"] = False
    for route in ("/events/", "/items/"):
        body = schema["paths"][route]["post"]["requestBody"]["content"]["application/json"]
        batch = {"type": "array", "items": body["schema"], "maxItems": inputs.MAX_BATCH}
        body["schema"] = {"oneOf": [body["schema"], batch]}
    schema["paths"]["/counts/"]["post"]["requestBody"]["required"] = True
    return json.loads(json.dumps(schema))


def write() -> None:
    SCHEMA.write_text(json.dumps(generate(), indent=1) + "\n")


def _view(operation: dict[str, Any]) -> Any:
    """A view that only describes, since the real ones hide from every schema generator."""
    method, refusals = ("post", (413, 415)) if "request" in operation else ("get", ())
    responses = operation["responses"] | dict.fromkeys((400, 401, 403, 429, *refusals), ERRORS)

    class Described(APIView):
        schema = AutoSchema()
        authentication_classes = ()
        parser_classes = (JSONParser,)
        renderer_classes = (JSONRenderer,)

    handler: Any = lambda self, request: None  # noqa: E731
    handler.kwargs = {"schema": AutoSchema}  # or it extends the site's DEFAULT_SCHEMA_CLASS
    setattr(Described, method, extend_schema(**operation | {"responses": responses})(handler))
    return Described.as_view()
