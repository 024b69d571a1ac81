"""What the worker processes do. All of the user's code runs here."""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import fields_dict

from greenroom._cli.failures import Failure, refusing_bad_values
from greenroom._cli.simulate.scenarios import setup_of
from greenroom._cli.simulate.study import Cases, Study
from greenroom._cli.simulate.tally import Tally
from greenroom.simulation import Faults, SimulationFailure, Trace
from greenroom.simulation._search import seeds, sweeps
from greenroom.simulation._search.trials import Trials, plan_for

# An assertion's message can be of any length, and the pool needs small results.
_LONGEST_STORY = 12_000


def list_cases(study: Study, pages: Path | None) -> Cases | Tally:
    """All that the study will try, or the failure of the run that looks for a sweep's points."""
    with refusing_bad_values():
        plan_for(_faults_of(study), study.seeds[0])
    setup = setup_of(study)
    if study.sweep is None:
        return study.seeds
    points = sweeps.survey(setup, study.seeds[0], sweeps.KINDS[study.sweep][0])
    if isinstance(points, SimulationFailure):
        return _tally_of_failure(study, points, pages)
    if not points:
        raise Failure(f"Nothing was tried: {sweeps.NO_POINTS}")
    return points


def try_cases(study: Study, cases: Cases, pages: Path | None, *, first: bool) -> Tally:
    """Try each until one fails. The folder `pages` gets that one's timeline, and the `first`'s."""
    tally = Tally()
    for result in _trials(study, cases):
        if isinstance(result, SimulationFailure):
            return tally.then(_tally_of_failure(study, result, pages))
        page = _draw(result, pages) if first and not tally.runs else None
        tally = tally.then(
            Tally(runs=1, faults=len(result.faults), cut_short=result.cut_short, page=page)
        )
    return tally


def _trials(study: Study, cases: Cases) -> Trials:
    setup, first_seed = setup_of(study), study.seeds[0]
    if isinstance(cases, range):
        yield from seeds.trials(setup, cases, _faults_of(study), tried=cases.start - first_seed)
        return
    assert study.sweep is not None
    for point in cases:
        yield from sweeps.trials(setup, first_seed, sweeps.KINDS[study.sweep][1:], (point,))


def _faults_of(study: Study) -> Faults | Sequence[str]:
    if study.faults is not None:
        return study.faults
    kinds = fields_dict(Faults)
    if unknown := set(study.without) - kinds.keys():
        raise Failure(f"There is no fault {min(unknown)!r}. The kinds are: {', '.join(kinds)}.")
    return Faults.typical(**dict.fromkeys(study.without, 0))


def _tally_of_failure(study: Study, failure: SimulationFailure, pages: Path | None) -> Tally:
    story, heading, _python = failure.message.rpartition("\nReplay:\n")
    replay = f"{heading}  {study.replay_command(failure.seed, failure.faults)}"
    failure.message = story + replay
    page = _draw(failure, pages)
    if len(story) > _LONGEST_STORY:
        half = _LONGEST_STORY // 2
        story = f"{story[:half]}\n[... --html shows the whole story ...]\n{story[-half:]}"
    return Tally(runs=1, faults=len(failure.faults), story=story + replay, page=page)


def _draw(result: Trace[Any] | SimulationFailure, pages: Path | None) -> Path | None:
    if pages is None:
        return None
    page = pages / f"{uuid.uuid4()}.html"
    result.write_html(page)
    return page
