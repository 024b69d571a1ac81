"""Reads a tree of sessions back from the store, and works out what its last life left open."""

from attrs import Factory, frozen

from greenroom.actors._sessions.log import SessionLog
from greenroom.actors._sessions.services import Services
from greenroom.effects._stores.records import RunRequest, SessionKey, derived_id, intent_id
from greenroom.kernel import Answer, ExecuteTool, Interrupted, RunResult, SpawnChild


@frozen
class Recovered:
    """A session, with what is known of its pending effects. The run in progress heads `runs`.

    `answers` are for the tool calls that started, and so are in doubt.
    `children` are those that exist, by effect id: still running, or with their result.
    """

    log: SessionLog
    runs: tuple[RunRequest, ...] = ()
    answers: tuple[Answer, ...] = ()
    children: dict[str, "Recovered | RunResult"] = Factory(dict)


async def recover(key: SessionKey, services: Services) -> Recovered:
    """Load a session and its descendants. Raises `StoreError`."""
    stored = await services.store.load(key)
    log = SessionLog(key, stored, services)
    run_id = log.kernel.run_id
    if run_id is None:
        return Recovered(log, stored.runs)

    pending = log.kernel.pending.values()
    tool_effects = {
        intent_id(e.call.id, of_effect=e.effect is not None): e.id
        for e in pending
        if isinstance(e, ExecuteTool)
    }
    started = await services.store.stored_intents(key, list(tool_effects))
    in_doubt = [Interrupted(effect_id=tool_effects[each], started=True) for each in started]

    children: dict[str, Recovered | RunResult] = {}
    for effect in pending:
        if isinstance(effect, SpawnChild):
            child = await services.store.run(derived_id("run", run_id, effect.id))
            if child is not None:
                children[effect.id] = child.result or await recover(child.request.session, services)
    runs = tuple(sorted(stored.runs, key=lambda run: run.id != run_id))
    return Recovered(log, runs, tuple(in_doubt), children)
