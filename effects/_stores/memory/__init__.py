"""The default store. It keeps the frozen records themselves, so nothing is encoded."""
