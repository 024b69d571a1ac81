"""What some runs came to. It holds no trace, so it is small however many there were."""

from pathlib import Path

from attrs import frozen

from greenroom._timeline import counted


@frozen(kw_only=True)
class Tally:
    """If the last run failed, `story` tells how. `page` is its timeline, or else the first's."""

    runs: int = 0
    faults: int = 0
    cut_short: int = 0
    story: str | None = None
    page: Path | None = None

    def then(self, later: "Tally") -> "Tally":
        """These runs, followed by the `later` ones."""
        return Tally(
            runs=self.runs + later.runs,
            faults=self.faults + later.faults,
            cut_short=self.cut_short + later.cut_short,
            story=later.story,
            page=later.page or self.page,
        )

    def describe(self, unit: str) -> str:
        """The counts in words, where a run is one `unit`."""
        return f"{counted(self.runs, unit)} tried with {counted(self.faults, 'fault')}"
