"""The OpenAPI document of a table of routes. It is JSON, so it is made of dicts."""

import inspect
import re
from collections.abc import Sequence
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, TypeAlias

import msgspec

from greenroom._http.gate import TENANT_HEADER
from greenroom._server import shapes, streams
from greenroom._server.exchange import KEY_HEADER
from greenroom._server.routing import Route

Json: TypeAlias = dict[str, Any]

_EVENT = {
    "description": "Each server-sent event. Its data is JSON, but for the [DONE] of a chat.",
    "type": "object",
    "properties": {name: {"type": "string"} for name in ("id", "event", "data")},
}


def document_of(routes: Sequence[Route]) -> Json:
    """It has no `servers`, which depend on where the app is mounted."""
    schemas = _Schemas(routes)
    paths: Json = {"/health": {"get": _health(schemas)}}
    for route in routes:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(route, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Greenroom", "version": version("greenroom")},
        "paths": paths,
        "components": {
            "schemas": schemas.components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"token": []}, {}],
    }


class _Schemas:
    def __init__(self, routes: Sequence[Route]) -> None:
        named = [shapes.Error, shapes.Health]
        kinds = [*named, *(kind for r in routes for kind in (r.takes, *r.replies.values()) if kind)]
        made = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
        # Generated clients take their classes' names from these, so Page[Run] is RunPage.
        renamed = re.sub(rb"Page_([A-Za-z]+)_", rb"\1Page", msgspec.json.encode(made))
        references, self.components = msgspec.json.decode(renamed)
        self._references = dict(zip(kinds, references, strict=True))

    def content(self, kind: object) -> Json:
        return {"application/json": {"schema": self._references[kind]}}

    def definition(self, kind: type) -> Json:
        found: Json = self.components[self._references[kind]["$ref"].rpartition("/")[2]]
        return found


def _operation(route: Route, schemas: _Schemas) -> Json:
    operation = {
        "operationId": route.handler.__name__,
        "summary": inspect.getdoc(route.handler),
        "parameters": _parameters(route, schemas),
        "responses": _responses(route, schemas),
    }
    if route.method == "POST" and route.takes is not None:
        is_required = bool(schemas.definition(route.takes)["required"])
        content = schemas.content(route.takes)
        operation["requestBody"] = {"required": is_required, "content": content}
    return operation


def _parameters(route: Route, schemas: _Schemas) -> list[Json]:
    label = {"type": "string", "minLength": 1, "maxLength": 256}
    found = [_header(TENANT_HEADER, "The tenant for whom an operator acts.", label)]
    if "{id}" in route.path:
        found.append({"name": "id", "in": "path", "required": True, "schema": label})
    if route.method != "GET":
        key = {"type": "string", "pattern": "^[!-~]{1,255}$"}
        found.append(_header(KEY_HEADER, "A retry with the same key acts once.", key))
    elif route.takes is not None:
        query = schemas.definition(route.takes)
        for name, schema in query["properties"].items():
            found.append({"name": name, "in": "query", "schema": _without_null(schema)})
        if route.streams:
            digits = {"type": "string", "pattern": "^[0-9]{1,18}$"}
            found.append(_header("Last-Event-ID", "Go on after this event.", digits))
    return found


def _responses(route: Route, schemas: _Schemas) -> Json:
    contents = {status: schemas.content(k) if k else {} for status, k in route.replies.items()}
    if route.streams:
        contents.setdefault(200, {})[streams.MEDIA_TYPE] = {"schema": _EVENT}
    replies = {
        str(status): {"description": HTTPStatus(status).phrase, "content": content}
        for status, content in sorted(contents.items())
    }
    return replies | _refusals(schemas)


def _health(schemas: _Schemas) -> Json:
    healthy = {"description": "OK", "content": schemas.content(shapes.Health)}
    return {
        "operationId": "get_health",
        "summary": "Whether the server takes requests. It needs no credentials.",
        "security": [],
        "responses": {"200": healthy, **_refusals(schemas)},
    }


def _refusals(schemas: _Schemas) -> Json:
    return {"default": {"description": "A refusal", "content": schemas.content(shapes.Error)}}


def _header(name: str, description: str, schema: Json) -> Json:
    return {"name": name, "in": "header", "description": description, "schema": schema}


def _without_null(schema: Json) -> Json:
    """A query has no null: the parameter is left out."""
    kept: Json = next(each for each in schema.get("anyOf", [schema]) if each.get("type") != "null")
    return kept
