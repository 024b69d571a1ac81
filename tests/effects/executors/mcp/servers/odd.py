"""A stdio server that does what the SDK would not let it. It starts at once, too.

Its one argument is a JSON file of `pages` of tools and of quirks, which is read again for each
request. Beside that file it notes each start and each call.
"""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

PLAN = Path(sys.argv[1])
STUBBORN_CHILD = "trap '' TERM; echo; exec sleep 600"


def note(entry):
    with PLAN.with_name("notes").open("a") as notes:
        print(entry, file=notes)


def has(quirk):
    return quirk in json.loads(PLAN.read_text())["quirks"]


def reply(request, **outcome):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)


def page(cursor):
    pages, number = json.loads(PLAN.read_text())["pages"], int(cursor or 0)
    result = {"tools": pages[number % len(pages)]}
    if has("endless") or number + 1 < len(pages):
        result["nextCursor"] = str(number + 1)
    elif has("looping"):
        result["nextCursor"] = "0"
    return result


def call(request):
    name, arguments = request["params"]["name"], request["params"]["arguments"]
    note(f"call {name}")
    if name == "die":
        os._exit(7)
    if name == "flood":
        sys.stdout.write("x" * 34_000_000)
    elif name != "hang":
        text = name * arguments.get("times", 1) + "\ud83d" * arguments.get("halves", 0)
        content = [{"type": "text", "text": text}]
        reply(request, result={"content": arguments.get("content", content)})


note(f"start {os.getpid()}")
if has("child"):
    child = subprocess.Popen(["sh", "-c", STUBBORN_CHILD], stdout=subprocess.PIPE)
    child.stdout.readline()
    note(f"child {child.pid}")
if has("stubborn"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if has("chatty"):
    print("Listening on stdio", flush=True)
    print("noise\n" * 200_000, file=sys.stderr)
if has("broken"):
    sys.exit(f"The key {os.environ.get('KEY')} has expired.")

for line in sys.stdin:
    request = json.loads(line)
    method = request["method"]
    if "id" not in request or has("mute"):
        continue
    if method == "initialize":
        capabilities = {"tools": {"listChanged": True}}
        identity = {"serverInfo": {"name": "odd", "version": "1"}, "protocolVersion": "2025-06-18"}
        reply(request, result={"capabilities": capabilities, **identity})
    elif method == "tools/list" and not has("unlisting"):
        reply(request, result=page(request.get("params", {}).get("cursor")))
    elif method == "tools/call":
        call(request)
    elif has("strict"):
        sys.exit("Expected initialize.")
    else:
        reply(request, error={"code": -32601, "message": "Method not found"})

if has("stubborn"):
    signal.pause()
