"""The runtime, and the handles through which users reach it."""
