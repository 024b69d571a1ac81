"""Lets a scenario's runs be resumed, though it defines its agents as it goes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from greenroom.actors._agents.definition import Definition
from greenroom.actors._agents.roles import Role
from greenroom.actors._agents.roster import Roster
from greenroom.effects._models.model import Model
from greenroom.effects._stores.records import RunRequest


class RememberingRoster(Roster):
    """Resumes each run with the agent that it was started with.

    Its deps stand for the world outside the process, so they survive a crash too, unless the
    simulation has a function to rebuild them.
    """

    def __init__(
        self,
        agents: Iterable[Definition],
        models: Mapping[str, str | Model],
        tools: Mapping[str, Callable[..., Any]],
        *,
        keep_deps: bool,
    ) -> None:
        super().__init__(agents, models, tools)
        self._keep_deps = keep_deps
        self._started: dict[str, tuple[Definition, object]] = {}

    def remember(self, request: RunRequest, agent: Definition, deps: object) -> None:
        """Note what a run is being started with."""
        self._started[request.id] = (agent, deps if self._keep_deps else None)

    @property
    def names(self) -> None:
        return None

    def resumable(self, request: RunRequest) -> Role | None:
        started = self._started.get(request.id)
        return self.cast(started[0]) if started else super().resumable(request)

    def kept_deps(self, request: RunRequest) -> object:
        started = self._started.get(request.id)
        return started[1] if started else None
