"""One module for each peer in `harness.catalogue`.

Each has `open_peer(work, store)`, an async context manager that yields a `Session`. The peer's
model asks `work.model` what to say, and its one tool is `work.add`. `store` is a folder for the
peer's own persistence, or None to keep sessions in memory. If there is a `work.url`, the model is
the peer's own client for Chat Completions instead, and streams from there.

Each but a floor also has `build_agent(work)`, which is timed together with the module's import.
"""
