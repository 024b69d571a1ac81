"""A toolbox's part of an OpenAPI 3.1 document."""

from typing import Any, get_args

from greenroom._serving.http.calling import DEADLINE, DRY_RUN, REASON
from greenroom._serving.http.statuses import CODES
from greenroom._serving.toolbox import Toolbox
from greenroom.effects._admission.results import Stage, StageOutcome
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.shapes.shape import Schema

_SCHEMAS = "#/components/schemas/"
_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_STAGE = {"enum": [stage.value for stage in Stage]}


def _object(required: dict[str, Any], **optional: Any) -> Schema:
    return {"type": "object", "properties": required | optional, "required": list(required)}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}


_EVIDENCE = _object(
    {
        "seq": {"type": "integer"},
        "stage": _STAGE,
        "outcome": {"enum": list(get_args(StageOutcome))},
        "code": {"type": ["string", "null"]},
    }
)
_SHARED = {
    "ToolReply": _object(
        {"ok": _FLAG, "dry_run": _FLAG, "replayed": _FLAG, "evidence": _array(_EVIDENCE)},
        output={"description": "What the tool returned. A failure and a dry run have none."},
        images=_array(_object({"media_type": _TEXT, "base64": _TEXT, "url": _TEXT})),
        error=_object({"code": _TEXT, "stage": _STAGE, "message": _TEXT, "issues": _array(_TEXT)}),
    ),
    "ToolRefusal": _object({"error": _object({"code": _TEXT, "message": _TEXT})}),
    "ToolListing": _object(
        {
            "name": _TEXT,
            "description": _TEXT,
            "inputSchema": {"type": "object"},
            "annotations": {"type": "object"},
        }
    ),
}
_HEADERS = [
    {
        "name": DEADLINE,
        "in": "header",
        "description": "When the call is cut short, in milliseconds since the epoch.",
        "schema": {"type": "integer", "minimum": 1, "maximum": 2**53},
    },
    {
        "name": DRY_RUN,
        "in": "header",
        "description": "Face every check, and neither run nor spend anything.",
        "schema": _FLAG,
    },
]


def openapi_of(toolbox: Toolbox) -> dict[str, Any]:
    """Its `paths` and `components`. The name of each schema begins with "Tool"."""
    schemas = dict(_SHARED)
    paths: dict[str, Any] = {"/tools": {"get": _listing()}}
    for tool in toolbox.tools.values():
        # The definitions of two tools may have the same name.
        prefix = f"Tool.{tool.name}-"
        arguments = _with_references_to(prefix, tool.spec.schema)
        schemas |= {prefix + name: body for name, body in arguments.pop("$defs", {}).items()}
        schemas[f"Tool.{tool.name}"] = arguments
        paths[f"/tools/{tool.name}"] = {toolbox.method.lower(): _calling(tool)}
    return {"paths": paths, "components": {"schemas": schemas}}


def _listing() -> dict[str, Any]:
    listed = _object({"tools": _array({"$ref": f"{_SCHEMAS}ToolListing"})})
    return {
        "operationId": "list_tools",
        "tags": ["tools"],
        "summary": "List the tools",
        "responses": {
            "200": {"description": "Every tool.", **_json(listed)},
            "default": _response("The caller is not let in.", "ToolRefusal"),
        },
    }


def _calling(tool: Tool) -> dict[str, Any]:
    # The server refuses with some of these statuses too, before there is a call.
    failures = {
        str(status): _response(", ".join(codes), "ToolReply", "ToolRefusal")
        for status, codes in CODES.items()
    }
    return {
        "operationId": f"call_{tool.name}",
        "tags": ["tools"],
        "summary": tool.terms.annotations.title or tool.name,
        "description": tool.description,
        "parameters": _HEADERS,
        "requestBody": {"required": True, **_json({"$ref": f"{_SCHEMAS}Tool.{tool.name}"})},
        "responses": {
            "200": _response("It ran, passed a dry run, or was replayed.", "ToolReply"),
            **failures,
            "413": {"description": "The body is too long.", "headers": {REASON: {"schema": _TEXT}}},
            "500": _response("The tool failed.", "ToolReply", "ToolRefusal"),
            "default": _response("The request was refused before any call.", "ToolRefusal"),
        },
    }


def _response(description: str, *names: str) -> dict[str, Any]:
    options = [{"$ref": _SCHEMAS + name} for name in names]
    return {"description": description, **_json({"anyOf": options} if names[1:] else options[0])}


def _json(schema: Schema) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _with_references_to(prefix: str, value: Any) -> Any:
    """A copy of a schema, whose references lead to the document's components."""
    if isinstance(value, dict):
        return {key: _with_references_to(prefix, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_references_to(prefix, each) for each in value]
    if isinstance(value, str) and value.startswith("#/$defs/"):
        return _SCHEMAS + prefix + value.removeprefix("#/$defs/")
    return value
