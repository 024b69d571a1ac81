"""Lets async code, such as an async test or a notebook's cell, run a simulation."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import trio

T = TypeVar("T")


def outside_any_loop(simulation: Callable[[], T]) -> T:
    """Event loops do not nest, so in a thread that has one this takes another."""
    if not trio.lowlevel.in_trio_run() and asyncio._get_running_loop() is None:
        return simulation()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(simulation).result()
