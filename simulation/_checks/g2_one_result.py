"""G2: every call has exactly one result, in order, which is truthful about its start."""

from collections.abc import Mapping, Sequence

from greenroom.effects._models.model import ModelRequest
from greenroom.kernel import Message, ResultKind
from greenroom.kernel._values.pairing import check_pairing
from greenroom.simulation._checks.check import Broken, Check
from greenroom.simulation._checks.facts import CallFacts, RunFacts


class OneResult(Check):
    """Judges prompts as a provider would, and results by what the tools really did."""

    name = "G2"

    def model_asked(self, run: RunFacts, request: ModelRequest) -> None:
        _expect_paired(request.messages, f"The prompt of {run}")

    def result_stored(self, run: RunFacts, call: CallFacts, result: Message) -> None:
        name = f"{call.call.name} ({call.call.id}) of {run}"
        if call.result is not None:
            raise Broken(f"{name} got a second result.")
        if call.acted and result.result in (ResultKind.NOT_STARTED, ResultKind.DENIED):
            raise Broken(f"{name} had started, but its result says {result.result}.")
        # After a crash, a stored intent is all that anyone can know.
        may_have_started = call.starts or (call.intended and run.crashes)
        if result.result is ResultKind.IN_DOUBT and not may_have_started:
            raise Broken(f"{name} never started, but its result says that it had.")

    def closed(self, histories: Mapping[str, list[Message]]) -> None:
        for session, messages in histories.items():
            _expect_paired(messages, f"The history of {session}")


def _expect_paired(messages: Sequence[Message], what: str) -> None:
    try:
        check_pairing(messages)
    except ValueError as error:
        raise Broken(f"{what} is invalid: {error}.") from None
