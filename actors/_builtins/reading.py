"""`read_result`, which pages through what a prompt shows only part of."""

import re

from greenroom.actors._builtins.backstage import backstage_of
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.errors import ToolError
from greenroom.kernel import Kernel

_CALL_ID = re.compile(r"call_([0-9]{1,15})")
_FOOTER_BYTES = 120


async def read_result(
    context: Context[None], call_id: str, offset: int = 0, max_bytes: int = 4000
) -> str:
    """Read part of a result or message that was cut short."""
    backstage, found = backstage_of(context), _CALL_ID.fullmatch(call_id)
    message = None
    if found and _may_read(backstage.kernel, int(found[1])):
        session = backstage.run.request.session
        message = await backstage.services.store.message(session, int(found[1]))
    if message is None:
        raise _mistake('There is no such result. Give the id that came with it, as in "call_7".')
    data = message.text.encode()
    if not 0 <= offset <= len(data) or max_bytes < 1:
        raise _mistake(f"Give an offset from 0 to {len(data)}, and max_bytes from 1 up.")
    backstage.is_secret = message.secret
    # A page that was cut short in its turn would send the model round in circles.
    size = max(4, min(max_bytes, backstage.kernel.result_cap - _FOOTER_BYTES))
    start, end = _boundary(data, offset), _boundary(data, min(len(data), offset + size))
    rest = f"Go on at offset={end}." if end < len(data) else "That is the end."
    return f"{data[start:end].decode()}\n[Bytes {start} to {end} of {len(data)}. {rest}]"


def _may_read(kernel: Kernel, position: int) -> bool:
    """A handoff may hide what came before it, but not what it has left in the prompt."""
    return position in kernel.readable or kernel.history.has_kept(position)


def _boundary(data: bytes, offset: int) -> int:
    """The start of the character that `offset` is in."""
    while 0 < offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset


def _mistake(text: str) -> ToolError:
    return ToolError(text, nothing_happened=True)
