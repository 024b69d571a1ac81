"""A server built with the SDK.

    desk.py stdio ERA
    desk.py http DESCRIPTOR     serves /ERA/ANY-NAME/mcp on a listening socket, each name afresh

In the era "legacy" it refuses the newer protocol, as most servers in use do.
"""

import base64
import json
import os
import socket
import sys

import anyio
from mcp import MCPError, types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged
from mcp.shared.message import SessionMessage

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(16)).decode()
SUM = {
    "type": "object",
    "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
    "required": ["a", "b"],
    "additionalProperties": False,
}
PLAIN = ["echo", "media", "fail", "count", "redefine", "hang", "meet", "journal", "reveal", "die"]


def text(value, **fields):
    return types.CallToolResult(content=[types.TextContent(text=str(value))], **fields)


class Desk(Server):
    def __init__(self, era):
        self.bus = InMemorySubscriptionBus()
        super().__init__(
            "desk",
            on_list_tools=self.list_tools,
            on_call_tool=self.call_tool,
            on_subscriptions_listen=ListenHandler(self.bus),
            get_tool_input_schema=lambda name: None,
        )
        self.era = era
        if era == "legacy":
            self.add_request_handler("server/discover", types.RequestParams, self.refuse)
        hints = types.ToolAnnotations(title="Sum", read_only_hint=True, open_world_hint=False)
        add = types.Tool(name="add", description="Add.", input_schema=SUM, annotations=hints)
        others = [types.Tool(name=name, input_schema={"type": "object"}) for name in PLAIN]
        self.tools = {tool.name: tool for tool in [add, *others]}
        self.entries = []
        self.changed = anyio.Event()

    def create_initialization_options(self):
        return super().create_initialization_options(NotificationOptions(tools_changed=True))

    async def refuse(self, context, params):
        raise MCPError(types.METHOD_NOT_FOUND, "Method not found")

    async def list_tools(self, context, params):
        start = int(params.cursor or 0) if params else 0
        if not start:
            self.note("listed")
        tools, end = list(self.tools.values()), start + 8
        cursor = str(end) if end < len(tools) else None
        return types.ListToolsResult(tools=tools[start:end], next_cursor=cursor)

    async def call_tool(self, context, params):
        self.note(params.name)
        return await getattr(self, params.name, self.echo)(context, **params.arguments)

    def note(self, entry):
        self.entries.append(entry)
        self.changed.set()
        self.changed = anyio.Event()

    async def until(self, entry, times=1):
        while self.entries.count(entry) < times:
            await self.changed.wait()

    async def add(self, context, a, b):
        return text(a + b, structured_content={"result": a + b})

    async def echo(self, context, /, **arguments):
        return text(json.dumps(arguments))

    async def media(self, context):
        content = [
            types.TextContent(text="A chart."),
            types.ImageContent(data=PNG, mime_type="image/png"),
            types.ImageContent(data="bm90IGEgcG5n", mime_type="image/png"),
            types.AudioContent(data="AAAA", mime_type="audio/wav"),
            types.ResourceLink(name="log", uri="file:///log"),
            types.EmbeddedResource(resource=types.TextResourceContents(uri="file:///a", text="A")),
            types.EmbeddedResource(resource=types.BlobResourceContents(uri="file:///b", blob="")),
        ]
        return types.CallToolResult(content=content, structured_content={"points": 3})

    async def fail(self, context, how):
        if how == "flood":
            return text("x" * 34_000_000)
        if how == "protocol":
            raise MCPError(types.INVALID_PARAMS, "No such order")
        return text("Out of stock.", is_error=True)

    async def count(self, context):
        await context.session.report_progress(1, 2, "Counting")
        await context.session.report_progress(2)
        return text("Counted.")

    async def redefine(self, context, name, description):
        schema = {"type": "object"}
        self.tools[name] = types.Tool(name=name, description=description, input_schema=schema)
        if self.era == "legacy":
            await context.session.send_tool_list_changed()
        await self.bus.publish(ToolsListChanged())
        return text("Defined.")

    async def hang(self, context):
        try:
            await anyio.sleep_forever()
        finally:
            self.note("cancelled")

    async def meet(self, context, party):
        await self.until("meet", party)
        return text("Met.")

    async def journal(self, context, after="listed", times=1):
        await self.until(after, times)
        return text(json.dumps(self.entries))

    async def reveal(self, context):
        headers = dict(context.request.headers) if context.request else {}
        facts = {"env": dict(os.environ), "cwd": os.getcwd(), "pid": os.getpid()}
        return text(json.dumps({**facts, "headers": headers}))

    async def die(self, context):
        os._exit(7)


async def serve_stdio(era):
    desk = Desk(era)
    async with stdio_server() as streams:
        if era == "legacy":
            await refuse_discovery(*streams)
        await desk.run(*streams, desk.create_initialization_options())


async def refuse_discovery(incoming, outgoing):
    """Before the SDK sees it, since the first request settles the era."""
    error = types.ErrorData(code=types.METHOD_NOT_FOUND, message="Method not found")
    request = (await incoming.receive()).message
    await outgoing.send(
        SessionMessage(types.JSONRPCError(jsonrpc="2.0", id=request.id, error=error))
    )


async def serve_http(descriptor):
    import uvicorn
    from starlette.responses import PlainTextResponse

    apps = {}

    async def keep(path, *, task_status):
        desk = Desk(path.split("/")[1])
        app = desk.streamable_http_app(streamable_http_path=path)
        async with desk.session_manager.run():
            apps[path] = app
            task_status.started()
            await anyio.sleep_forever()

    async def route(scope, receive, send):
        path = scope["path"]
        if path.startswith("/status/"):
            await PlainTextResponse("No.", int(path.split("/")[2]))(scope, receive, send)
            return
        if path.startswith("/gateway/") and (b"mcp-method", b"tools/call") in scope["headers"]:
            await PlainTextResponse("Too slow.", 504)(scope, receive, send)
            return
        if path not in apps:
            await group.start(keep, path)
        await apps[path](scope, receive, send)

    config = uvicorn.Config(route, lifespan="off", log_level="critical", interface="asgi3")
    async with anyio.create_task_group() as group:
        await uvicorn.Server(config).serve([socket.socket(fileno=int(descriptor))])


if __name__ == "__main__":
    anyio.run({"stdio": serve_stdio, "http": serve_http}[sys.argv[1]], sys.argv[2])
