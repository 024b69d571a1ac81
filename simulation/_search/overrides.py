"""Seeds that a test runner's command line puts in place of those in the code."""

from collections.abc import Iterable

from attrs import define


@define
class Overrides:
    """`seed` is the only one to explore, and the default elsewhere. `seeds` replaces each count."""

    seed: int | None = None
    seeds: int | None = None

    def seed_for(self, given: int | None) -> int:
        """The seed of a single run or of a sweep. One that is spelt out is a replay, and stays."""
        return _checked((self.seed or 0) if given is None else given)

    def seeds_for(self, given: int | Iterable[int]) -> Iterable[int]:
        """The seeds of an exploration."""
        if not isinstance(given, int | Iterable) or isinstance(given, str):
            raise TypeError(f"seeds={given!r}: give a count, or the seeds as in range(100, 200).")
        if self.seed is not None:
            return [_checked(self.seed)]
        if self.seeds is not None:
            return range(self.seeds)
        return range(given) if isinstance(given, int) else map(_checked, given)


def _checked(seed: int) -> int:
    if type(seed) is not int or not 0 <= seed < 2**63:
        raise ValueError(f"{seed!r} is not a seed: give a whole number from 0 up to 2**63.")
    return seed


overrides = Overrides()
