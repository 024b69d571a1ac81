"""The answer goes to stdout, everything else to stderr, and all of it as harmless text."""

import locale
import os

import trio

from greenroom._cli.chat.keyboard import Keyboard
from greenroom._cli.failures import Failure
from greenroom._text import safe_line, safe_text

_STDOUT, _STDERR = 1, 2


class Terminal:
    """Standard input and output, for one task at a time."""

    def __init__(self) -> None:
        self.keyboard = Keyboard()
        self._in_answer_line = False
        self._in_prompt_line = False

    async def answer(self, text: str) -> None:
        """Write more of the answer."""
        if text := safe_text(text):
            await self._end_prompt_line()
            self._in_answer_line = not text.endswith("\n")
            await _write(_STDOUT, text)

    async def end_answer_line(self) -> None:
        """End the answer's last line, if it is open."""
        if self._in_answer_line:
            await self.answer("\n")

    async def note(self, *lines: str) -> None:
        """Write lines that are no part of the answer."""
        await self._end_prompt_line()
        await _write(_STDERR, "".join(f"{safe_line(line)}\n" for line in lines))

    async def ask(self, prompt: str) -> str | None:
        """The line given in reply, or None at the end of the input."""
        await self._end_prompt_line()
        self._in_prompt_line = True
        await _write(_STDERR, safe_line(prompt))
        line = await self.keyboard.read_line()
        if line is not None and self.keyboard.interactive:
            self._in_prompt_line = False  # The terminal has echoed the newline.
        await self._end_prompt_line()
        return line

    async def _end_prompt_line(self) -> None:
        if self._in_prompt_line:
            self._in_prompt_line = False
            await _write(_STDERR, "\n")


async def _write(descriptor: int, text: str) -> None:
    """In a thread, since a reader such as `less` can stall for ever, and Ctrl-C must still work."""
    data = text.encode(locale.getpreferredencoding(False), "backslashreplace")
    try:
        while data:
            sent = await trio.to_thread.run_sync(os.write, descriptor, data, abandon_on_cancel=True)
            data = data[sent:]
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Failure(f"Cannot write the output: {error.strerror}.") from None
