"""The models and tools that take the places of an agent's own."""

from collections.abc import Callable, Hashable
from weakref import WeakKeyDictionary

from attrs import evolve

from greenroom.actors._agents.doubles import Doubles
from greenroom.actors._agents.roster import Roster
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.shapes.leaves import Anything
from greenroom.kernel import Reply
from greenroom.simulation._errors import SimulationError
from greenroom.simulation._models import FunctionModel, ScriptedModel
from greenroom.simulation._recording import Recording, digest_of, replies_by_request
from greenroom.simulation._whatif.given.configuration import Configuration
from greenroom.simulation._whatif.given.profiles import ModelProfile, overlaid
from greenroom.simulation._whatif.running.stations import Stations, finite


class StandIn(Model):
    """It keeps the real model's settings, so the runtime queues, times and retries it alike."""

    def __init__(self, real: Model, configuration: Configuration, stations: Stations) -> None:
        profile = configuration.models.get(real.name, ModelProfile())
        endpoint, limit = real.endpoint, real.max_concurrency
        if profile.max_concurrency is not None:
            endpoint, limit = f"supposed for {real.name}", finite(profile.max_concurrency)
        super().__init__(
            real.name,
            endpoint=endpoint,
            max_concurrency=limit,
            timeout=real.timeout,
            retries=real.retries,
            prices=profile.prices or real.prices,
            context_window=real.context_window,
        )
        pool: Hashable = real if endpoint is None and limit else endpoint
        self.station = stations.station("model", real.name, limit, pool)
        self._real = real
        self._profile = profile
        self._by_agent = {
            name: overlaid(profile, each) for name, each in configuration.models.items()
        }
        self._recorded: WeakKeyDictionary[Recording, dict[str, Reply]] = WeakKeyDictionary()

    def profile_for(self, request: ModelRequest) -> ModelProfile:
        """The model's, under that of the agent whose turn it is."""
        is_turn = request.purpose == "turn"
        return self._by_agent.get(request.agent, self._profile) if is_turn else self._profile

    def author_for(self, request: ModelRequest) -> Model:
        """The script or function that writes the reply, or else this stand-in."""
        supposed = self.profile_for(request).reply
        if supposed is None and isinstance(self._real, ScriptedModel | FunctionModel):
            return self._real
        return supposed if isinstance(supposed, Model) else self

    async def reply(
        self, request: ModelRequest, show: Callable[[str], None], connections: Connections
    ) -> Reply:
        """The supposed text or recorded reply. Raises `SimulationError` if there is none."""
        match self.profile_for(request).reply:
            case str(text):
                return Reply(text=text)
            case Recording() as recording:
                return self._played_back(recording, request)
        raise SimulationError(
            f"Agent {request.agent!r} has asked {self.name}, which a study never calls. "
            "Give that model a ModelProfile(reply=...)."
        )

    def _played_back(self, recording: Recording, request: ModelRequest) -> Reply:
        """Whichever session asked it, since each arrival has a new one."""
        if recording not in self._recorded:
            self._recorded[recording] = replies_by_request(recording)
        if reply := self._recorded[recording].get(digest_of(self._real, request)):
            return reply
        raise SimulationError(
            f"{recording.path} has no reply of {self.name} to the request that ends with "
            f"{request.messages[-1].text[:80]!r}. The prompt and each tool's result= must be as "
            "they were recorded. A failed tool or a denial makes a new request: use a script."
        )

    def _max_output_tokens(self) -> int | None:
        return self._real._max_output_tokens()


def is_built_in(tool: Tool | None) -> bool:
    """Whether it is one of those that work on the session, such as for plans or memory."""
    module = getattr(tool.function, "__module__", None) if tool else None
    return (module or "").startswith("greenroom.actors.")


class _Untyped(Doubles):
    def tool_in_place_of(self, real: Tool) -> Tool:
        """A supposed result need not be of the type that the function returns."""
        if isinstance(real.signature.result, Anything):
            return real
        return evolve(real, signature=evolve(real.signature, result=Anything()))


class RosterOfStandIns(Roster):
    """Every model passes through `_resolve`, so no real one reaches the runtime."""

    def __init__(self, configuration: Configuration, stations: Stations) -> None:
        self.stand_ins: dict[Model, StandIn] = {}
        self._configuration = configuration
        self._stations = stations
        super().__init__([configuration.agent, *configuration.agents], {}, {})
        self._doubles = _Untyped({}, {})

    def _resolve(self, model: str | Model) -> Model:
        real = super()._resolve(model)
        if real not in self.stand_ins:
            self.stand_ins[real] = StandIn(real, self._configuration, self._stations)
        return self.stand_ins[real]
