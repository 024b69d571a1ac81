from support.loops import loop_factory  # noqa: F401
