"""Picks up what an earlier process left unfinished in a session."""

from greenroom import Run, Runtime, Session
from greenroom._cli.chat.terminal import Terminal


async def resume_session(runtime: Runtime, session: Session, terminal: Terminal) -> list[Run]:
    """Wake the session's unfinished runs, and return them."""
    # `resume` wakes every session of the agent, so leave it alone where the history shows no need.
    history = await session.history()
    if not history or (history[-1].role == "assistant" and not history[-1].calls):
        return []
    woken = await runtime.resume()
    own = [run for run in woken if run.session_id == session.id]
    if own:
        await terminal.note(f"Picking up the unfinished run of session {session.id}.")
    if others := len(woken) - len(own):
        await terminal.note(f"Unfinished runs of other sessions go on too, unseen: {others:,}.")
    return own
