"""Clocks, and how a figure is shown beside its target."""

import time
from statistics import median

from attrs import frozen


@frozen
class Times:
    """Seconds on the wall, and of this process's CPU."""

    wall: float
    cpu: float

    @classmethod
    def now(cls):
        return cls(time.perf_counter(), time.process_time())

    @classmethod
    def median(cls, samples):
        return cls(median(each.wall for each in samples), median(each.cpu for each in samples))

    def __sub__(self, other):
        return Times(self.wall - other.wall, self.cpu - other.cpu)

    def __str__(self):
        return f"{self.wall * 1000:.1f} ms ({self.cpu * 1000:.1f} ms of CPU)"


def judge(name, figure, *, at_most):
    is_met = figure <= at_most
    print(f"  {name}: {figure:.2f}, target at most {at_most:g}{'' if is_met else '  MISSED'}")
    return is_met
