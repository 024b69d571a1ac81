"""One run or a chat, from opening the store to the exit status."""

import trio
from attrs import frozen

from greenroom import Outcome, Run, Runtime, open_runtime
from greenroom._cli.chat.narration import Narrator
from greenroom._cli.chat.terminal import Terminal
from greenroom._cli.failures import refusing_bad_values
from greenroom._cli.interrupts import Interrupts, catching_interrupts
from greenroom._cli.status import Status
from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.reach import agents_in

# How long a stalled reader of the output can hold up a run that Ctrl-C has already ended.
_LAST_WORDS_SECONDS = 3.0


@frozen(kw_only=True)
class Settings:
    """The options of `greenroom run`."""

    store: str | None
    session: str | None
    model: str | None
    timeout: float | None


async def converse(agent: Definition, prompt: str | None, settings: Settings) -> Status:
    """Finish what the session left unfinished, then answer `prompt`, or chat if there is none."""
    models = {each.name: settings.model for each in agents_in(agent)} if settings.model else None
    with catching_interrupts() as interrupts:
        async with open_runtime(store=settings.store, agents=[agent], models=models) as runtime:
            conversation = _Conversation(runtime, agent, settings, interrupts)
            return await (conversation.chat() if prompt is None else conversation.once(prompt))


class _Conversation:
    def __init__(
        self, runtime: Runtime, agent: Definition, settings: Settings, interrupts: Interrupts
    ) -> None:
        self._runtime = runtime
        self._settings = settings
        self._interrupts = interrupts
        self._terminal = Terminal()
        with refusing_bad_values():
            self._session = runtime.session(agent, id=settings.session)

    async def once(self, prompt: str) -> Status:
        if await self._open() is Status.INTERRUPTED or self._interrupts.pending:
            return Status.INTERRUPTED
        return await self._send(prompt)

    async def chat(self) -> Status:
        terminal = self._terminal
        interactive = terminal.keyboard.interactive
        status = await self._open()
        if interactive:
            await terminal.note("Ctrl-C cancels a run. Ctrl-D ends the chat.")
        while True:
            with self._interrupts.scope() as waiting:
                line = await (terminal.ask("> ") if interactive else terminal.keyboard.read_line())
            if waiting.cancel_called:
                await terminal.note()
                return Status.INTERRUPTED
            if line is None:
                return Status.OK if status is Status.INTERRUPTED else status
            if line:
                status = await self._send(line)
                # A person can react to a failure. The rest of a pipe counted on success.
                if status not in (Status.OK, Status.INTERRUPTED) and not interactive:
                    return status

    async def _open(self) -> Status:
        status, session = Status.OK, self._session
        if self._settings.session is not None:
            with refusing_bad_values():
                runs = await session.resume()
            if runs:
                await self._terminal.note(f"Picking up the unfinished run of session {session.id}.")
            for run in runs:
                status = await self._follow(run)
        elif self._settings.store is not None:
            await self._terminal.note(f"To continue this conversation: --session {session.id}")
        return status

    async def _send(self, prompt: str) -> Status:
        with refusing_bad_values():
            # Queued behind a run that nobody watches, it could wait for ever on an approval.
            run = await self._session.start(
                prompt, timeout=self._settings.timeout, if_busy="reject"
            )
        return await self._follow(run)

    async def _follow(self, run: Run) -> Status:
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._cancel_on_interrupt, run, nursery.cancel_scope)
                await Narrator(self._runtime, self._terminal, self._interrupts).narrate(run)
                nursery.cancel_scope.cancel()
        except* BrokenPipeError:
            await run.cancel()
            raise
        outcome = await run.wait()
        if self._interrupts.pending:
            self._interrupts.clear()
            with trio.move_on_after(_LAST_WORDS_SECONDS):
                await self._terminal.note("Cancelled." if outcome.cancel_reason else "Interrupted.")
            return Status.INTERRUPTED
        return await self._report(outcome)

    async def _cancel_on_interrupt(self, run: Run, narration: trio.CancelScope) -> None:
        with self._interrupts.scope():
            await trio.sleep_forever()
        await run.cancel()
        narration.deadline = trio.current_time() + _LAST_WORDS_SECONDS

    async def _report(self, outcome: Outcome) -> Status:
        if outcome.termination == "completed":
            if outcome.incomplete:
                await self._terminal.note("The provider cut this reply short.")
            return Status.OK
        if outcome.cancel_reason == "deadline":
            await self._terminal.note("Error: The run timed out. Give it a longer --timeout.")
            return Status.TIMED_OUT
        limit = f"The run stopped early ({outcome.termination}). Raise the agent's limits=."
        await self._terminal.note(f"Error: {outcome.error or limit}")
        return Status.FAILED
