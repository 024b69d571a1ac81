"""What the process holds, and whether that grows."""

import ctypes
import gc
import os
import sys
import threading
from statistics import median
from typing import NamedTuple

import trio
from harness.scenarios import resident_kib


class Sample(NamedTuple):
    resident_kib: float
    heap_blocks: float
    tasks: float
    threads: float
    descriptors: float


TITLES = ("Resident KiB", "Python's heap blocks", "Tasks", "Threads", "File descriptors")
ALLOWED_RISE = Sample(resident_kib=3072, heap_blocks=4000, tasks=15, threads=3, descriptors=6)
"""For the work in flight and SQLite's caches. The spans are some 5,000 errands apart."""


def take_sample() -> Sample:
    gc.collect()
    # glibc keeps freed pages in an arena for each thread, and every restart fills another.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    return Sample(
        resident_kib=resident_kib(),
        heap_blocks=sys.getallocatedblocks(),
        tasks=trio.lowlevel.current_statistics().tasks_living,
        threads=threading.active_count(),
        descriptors=len(os.listdir("/proc/self/fd")),
    )


def early_and_late(samples: list[Sample]) -> tuple[Sample, Sample]:
    """The medians of the second quarter and of the last. In the first, caches are filling."""
    quarter = len(samples) // 4
    early, late = samples[quarter : 2 * quarter], samples[-quarter:]
    return _median(early), _median(late)


def rising(early: Sample, late: Sample) -> list[str]:
    """The names of the gauges that are not flat."""
    rows = zip(Sample._fields, early, late, ALLOWED_RISE, strict=True)
    return [name for name, before, after, allowed in rows if after - before > allowed]


def _median(samples: list[Sample]) -> Sample:
    return Sample(*map(median, zip(*samples, strict=True)))
