"""Carries calls, cancellation and context variables between asyncio and trio.

A runtime always runs on trio. Under asyncio, trio is a guest of the caller's loop, so both share
one thread and nothing needs a lock. asyncio is imported only by the modules that cross, and they
are loaded at the first crossing.
"""
