"""Takes each item of a batch to its end, in a session whose id the next pass can work out again."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypedDict

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.offers import checked_name
from greenroom.actors._agents.options import checked_limits
from greenroom.actors._batches.attempts import Attempt
from greenroom.actors._batches.brakes import is_final
from greenroom.actors._batches.results import ItemResult
from greenroom.actors._inputs import check_option_names, checked_text
from greenroom.actors._runs.outcome import Outcome, outcome_of
from greenroom.actors._runtime.budgets import SharedBudget, budget_name, wait_for_funds
from greenroom.actors._runtime.core import CLEANUP_SECONDS, Core
from greenroom.actors._runtime.link import Link
from greenroom.actors._runtime.run import Run
from greenroom.actors._runtime.session import Session
from greenroom.effects._errors import GreenroomError
from greenroom.effects._options import checked_switch
from greenroom.effects._stores.budgets import BudgetKey
from greenroom.effects._stores.records import RunRequest, SessionKey, StoredRun, derived_id
from greenroom.kernel import Limits, Termination
from greenroom.kernel._values.messages import clean_text
from greenroom.supervision import cleanup_scope

_LONGEST_READABLE_KEY = 100


class ItemOptions(TypedDict, total=False):
    """The options of `Session.run` that `Runtime.map` passes on for each item."""

    limits: Limits | None
    timeout: float | None
    deps: object
    metadata: Mapping[str, Any] | None
    budget: SharedBudget | str | None


class ItemRunner:
    """Keeps nothing of its own: all that it knows of earlier passes is their runs."""

    def __init__(
        self,
        link: Link,
        tenant: str | None,
        agent: Definition,
        options: ItemOptions,
        *,
        name: str | None,
        key: Callable[[Any], str | int] | None,
        prompt: Callable[[Any], str] | None,
        retry_failed: bool,
    ) -> None:
        check_option_names(options, ItemOptions)
        for option, function in (("key", key), ("prompt", prompt)):
            if function is not None and not callable(function):
                raise TypeError(f"{option}= takes a function of the item, not {function!r}.")
        self._link = link
        self._tenant = tenant
        self._agent = agent
        self._options = options
        self._name = link.core.services.host.new_id("batch") if name is None else checked_name(name)
        self._key_of = key
        self._prompt_of = prompt
        self._retry_failed = checked_switch("retry_failed", retry_failed)

    async def run(self, item: object, index: int) -> ItemResult[Any, Any]:
        """The item's result: from the store, from a run that it had begun, or from a new one."""
        origin, prompt = self._session_of(item, index), self._prompt(item)
        attempt, stored = await self._latest(Attempt(origin, origin), prompt)
        skipped = False
        if stored is None or stored.result is None:
            outcome = await self._make(attempt, prompt, begun=stored.request if stored else None)
        else:
            outcome = outcome_of(stored.request.id, stored.result)._read_as(self._agent._output)
            skipped = is_final(outcome, retry_failed=self._retry_failed)
            if not skipped:
                attempt = attempt.after(outcome)
                outcome = await self._make(attempt, prompt)
        return ItemResult(
            item=item, index=index, session_id=attempt.session.id, outcome=outcome, skipped=skipped
        )

    async def _latest(self, attempt: Attempt, prompt: str) -> tuple[Attempt, StoredRun | None]:
        """The last that has been made and its run, or else the first and None."""
        run = await self._link.call(_run_of, attempt)
        if run is not None:
            self._check_is_the_same(run.request, prompt)
        while run and run.result and run.result.termination is not Termination.COMPLETED:
            later = attempt.after(outcome_of(run.request.id, run.result))
            if (later_run := await self._link.call(_run_of, later)) is None:
                break
            attempt, run = later, later_run
        return attempt, run

    async def _make(
        self, attempt: Attempt, prompt: str, *, begun: RunRequest | None = None
    ) -> Outcome:
        if begun is None:
            await self._wait_until_it_has_a_chance()
        handle = Session(self._link, self._agent, attempt.session)
        run: Run | None = Run(self._link, begun) if begun else None
        try:
            started = await handle.start(prompt, key=attempt.run_key, **self._options)
            self._check_is_the_same(started._request, prompt)  # Two items may have one key.
            run = started
            return await run.wait()
        except BaseException as interruption:
            # An error, such as the store's, leaves the run for the next pass to go on with.
            if run is not None and not isinstance(interruption, Exception):
                with cleanup_scope(CLEANUP_SECONDS), suppress(GreenroomError):
                    await run.cancel()
            raise

    async def _wait_until_it_has_a_chance(self) -> None:
        """On an empty budget, one item after another would run out of time, and count as failed."""
        options = self._options
        name = budget_name(options.get("budget"), self._tenant)
        limits = checked_limits(options.get("limits") or self._agent.limits)
        if name is not None and (options.get("timeout"), limits.seconds) != (None, None):
            await self._link.call(wait_for_funds, BudgetKey(self._tenant, name))

    def _session_of(self, item: object, index: int) -> SessionKey:
        key = index if self._key_of is None else self._key_of(item)
        if not isinstance(key, str | int):
            raise TypeError(f"key= must give a str or an int, not a {type(key).__name__}.")
        text = str(key)
        if len(text) > _LONGEST_READABLE_KEY or not text.isprintable():
            text = derived_id("key", self._name, clean_text(text))
        return SessionKey(self._tenant, f"{self._name}/{text}")

    def _prompt(self, item: object) -> str:
        if self._prompt_of is not None:
            return checked_text("What prompt= gives", self._prompt_of(item))
        if not isinstance(item, str):
            raise TypeError(
                f"The item is a {type(item).__name__}. Give text, or say how to make text of it, "
                'as in prompt=lambda row: row["review"].'
            )
        return checked_text("The item", item)

    def _check_is_the_same(self, earlier: RunRequest, prompt: str) -> None:
        if earlier.path[0] != self._agent.name:
            difference = f"by agent {earlier.path[0]!r}"
        elif earlier.prompt != prompt:
            difference = "with another prompt"
        else:
            return
        raise ValueError(
            f"Item {earlier.session.id!r} has been run {difference}. Give the batch a new name or "
            "the item a new key, or delete that session. Without key=, the key is the position."
        )


async def _run_of(core: Core, attempt: Attempt) -> StoredRun | None:
    return await core.services.store.run_by_key(attempt.session, attempt.run_key)
