"""A study: some configurations, to be run side by side."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Self

from attrs import evolve

from greenroom.actors._agents.definition import Definition
from greenroom.effects._options import checked_count
from greenroom.simulation._asyncio.libraries import Libraries, until_settled
from greenroom.simulation._whatif.given.configuration import Configuration
from greenroom.simulation._whatif.given.profiles import ModelProfile, People, ToolProfile
from greenroom.simulation._whatif.report.forecast import Forecast
from greenroom.simulation._whatif.report.summing import figures_of
from greenroom.simulation._whatif.running.measurements import Measurements
from greenroom.simulation._whatif.running.trial import run_trial

_MOST_CONFIGURATIONS = 6
_MOST_ARRIVALS = 10_000_000


class WhatIf:
    """Asks how an agent or a workflow behaves at an arrival rate, with no real model or tool.

    A name that matches nothing, or a real model that has no reply, is a ValueError here.

    Args:
        prompt: What each arrival asks, in a session of its own. Several are taken in turn.
        rate: The mean number of arrivals a second. They come as a Poisson process.
        name: The heading of this configuration.
        models: By the name of a model, or of an agent, whose profile is laid over its model's.
        tools: By the name of a tool.
        people: Who answers approval requests.
        timeout: The seconds after which a run is cancelled.
        threads: How many sync tools run at once, as for `open_runtime`.
        deps: What your functions get as `Context.deps`.
        agents: Those that it sends messages to.
    """

    def __init__(
        self,
        agent: Definition,
        prompt: str | Sequence[str],
        *,
        rate: float,
        name: str = "baseline",
        models: Mapping[str, ModelProfile] | None = None,
        tools: Mapping[str, ToolProfile] | None = None,
        people: People | None = None,
        timeout: float | None = None,
        threads: int = 64,
        deps: object = None,
        agents: Iterable[Definition] = (),
    ) -> None:
        bare = Configuration(
            name=name,
            agent=agent,
            prompt=prompt,
            rate=rate,
            timeout=timeout,
            threads=threads,
            deps=deps,
            agents=agents,
        )
        self._configurations = [bare.supposing(models, tools, people)]

    def versus(
        self,
        name: str,
        *,
        agent: Definition | None = None,
        rate: float | None = None,
        models: Mapping[str, ModelProfile] | None = None,
        tools: Mapping[str, ToolProfile] | None = None,
        people: People | None = None,
        timeout: float | None = None,
        threads: int | None = None,
    ) -> Self:
        """A study with one more configuration: the first, with these changes.

        A profile changes only the fields that it states.
        """
        if any(name == each.name for each in self._configurations):
            raise ValueError(f"Two configurations are named {name!r}. Rename one.")
        if len(self._configurations) == _MOST_CONFIGURATIONS:
            raise ValueError(f"A study has at most {_MOST_CONFIGURATIONS} configurations.")
        first = self._configurations[0]
        changed = evolve(
            first,
            name=name,
            agent=first.agent if agent is None else agent,
            rate=first.rate if rate is None else rate,
            timeout=first.timeout if timeout is None else timeout,
            threads=first.threads if threads is None else threads,
        )
        study = copy(self)
        study._configurations = [*self._configurations, changed.supposing(models, tools, people)]
        return study

    def run(
        self,
        *,
        arrivals: int = 2000,
        warm_up: int | None = None,
        seed: int = 0,
        progress: Callable[[float, str], object] | None = None,
    ) -> Forecast:
        """Measure `arrivals` runs of each configuration, after `warm_up` that fill the queues.

        That is a tenth as many by default. `progress` is called now and then with the share that is
        done and the name of the configuration. Raises `SimulationError`.
        """
        checked_count("arrivals", arrivals, most=_MOST_ARRIVALS)
        warm_up = arrivals // 10 if warm_up is None else warm_up
        checked_count("warm_up", warm_up, least=0, most=_MOST_ARRIVALS)
        checked_count("seed", seed, least=0, most=2**63 - 1)
        if progress is not None and not callable(progress):
            raise TypeError("progress= takes a function of the share that is done and a name.")

        def report(number: int, share: float) -> None:
            if progress is not None:
                done = (number + share) / len(self._configurations)
                progress(done, self._configurations[number].name)

        def run_all(libraries: Libraries) -> list[Measurements]:
            return [
                run_trial(each, arrivals, warm_up, seed, libraries, partial(report, number))
                for number, each in enumerate(self._configurations)
            ]

        trials = until_settled(run_all, Libraries())
        figures = tuple(figures_of(trial, trials[0]) for trial in trials)
        return Forecast(seed=seed, arrivals=arrivals, warm_up=warm_up, configurations=figures)

    def __repr__(self) -> str:
        return f"<WhatIf {' versus '.join(each.name for each in self._configurations)}>"
