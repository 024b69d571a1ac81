"""The assertion of the checks that users run on parts of their own."""


def expect(found: object, expected: object) -> None:
    """The two are equal. It says what it found, with or without pytest and `-O`."""
    if found != expected:
        raise AssertionError(f"Expected {expected!r}, and found {found!r}")
