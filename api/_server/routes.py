"""The table from which both the routing and the OpenAPI document come."""

from greenroom._server import shapes
from greenroom._server.chat import handlers as chat
from greenroom._server.chat.shapes import ChatCompletion
from greenroom._server.handlers import agents, approvals, runs, sessions
from greenroom._server.routing import Route

ROUTES = (
    Route("GET", "/v1/agents", agents.list_agents),
    Route(
        "POST",
        "/v1/runs",
        runs.create_run,
        replies={200: shapes.Run, 202: shapes.Run},
        streams=True,
    ),
    Route("GET", "/v1/runs/{id}", runs.get_run),
    Route("GET", "/v1/runs/{id}/events", runs.watch_run, replies={204: None}, streams=True),
    Route("POST", "/v1/runs/{id}/cancel", runs.cancel_run, relieves=True),
    Route("GET", "/v1/events", runs.watch_all, replies={}, streams=True),
    Route("GET", "/v1/sessions", sessions.list_sessions),
    Route("GET", "/v1/sessions/{id}", sessions.get_session),
    Route("DELETE", "/v1/sessions/{id}", sessions.delete_session),
    Route("GET", "/v1/sessions/{id}/messages", sessions.list_messages),
    Route("GET", "/v1/sessions/{id}/runs", sessions.list_runs),
    Route("POST", "/v1/sessions/{id}/signals", sessions.send_signal),
    Route("GET", "/v1/approvals", approvals.list_approvals, relieves=True),
    Route("GET", "/v1/approvals/{id}", approvals.get_approval, relieves=True),
    Route("POST", "/v1/approvals/{id}/approve", approvals.approve, relieves=True),
    Route("POST", "/v1/approvals/{id}/deny", approvals.deny, relieves=True),
    Route("GET", "/v1/models", chat.list_models),
    Route("GET", "/v1/models/{id}", chat.get_model),
    Route(
        "POST",
        "/v1/chat/completions",
        chat.create_chat_completion,
        replies={200: ChatCompletion},
        streams=True,
    ),
)
