"""How long an injected delay can be."""

_WEIGHT_OF_A_ROUND_NUMBER = 5


def between(shortest: float, longest: float) -> tuple[str, ...]:
    """Seconds to draw from, about equally many for each power of ten.

    Fine steps let a delay end inside a narrow window. Round numbers come up more often, since
    they tie with the sleeps and timeouts that people write.
    """
    choices: list[str] = []
    for power in range(-4, 3):
        for digits in range(10, 100):
            seconds = float(f"{digits}e{power}")
            if shortest <= seconds <= longest:
                choices += [f"{seconds:g}"] * (1 if digits % 10 else _WEIGHT_OF_A_ROUND_NUMBER)
    return tuple(choices)
