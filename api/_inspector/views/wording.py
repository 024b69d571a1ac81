"""How figures and long texts are put."""

from greenroom._timeline import counted
from greenroom.kernel import ProviderResult, Usage


def path_text(path: tuple[str, ...]) -> str:
    """The agents from a root down to one of its descendants."""
    return " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ".join(path)


def money(cost: float | None) -> str:
    """Prices have no currency, and a call may cost a tiny part of a unit."""
    if cost is None:
        return "\N{EN DASH}"
    return f"{cost:,.{2 if cost >= 1 else 4 if cost >= 0.001 or not cost else 6}f}"


def spent(usage: Usage) -> str:
    """Tokens, and their cost if that is known."""
    tokens = counted(usage.tokens, "token")
    return tokens if usage.cost is None else f"{tokens} · cost {money(usage.cost)}"


def price_of(answer: ProviderResult) -> str:
    """The tokens of one model call as its provider counted them, and their cost."""
    counts = {"in": answer.reply.input_tokens, "out": answer.reply.output_tokens}
    figures = [f"{count:,} {way}" for way, count in counts.items() if count is not None]
    if answer.cost is not None:
        figures.append(f"cost {money(answer.cost)}")
    return " · ".join(figures)


def shortened(text: str, characters: int) -> str:
    """The start of `text`, and how much more there is."""
    more = len(text) - characters
    return text if more <= 0 else f"{text[:characters]}… and {counted(more, 'more character')}"
