"""Turns per CPU second as bars, in an SVG that needs no script, font or background."""

from html import escape

from harness.catalogue import GREENROOM, Peer
from harness.measures import DURABLE, IN_MEMORY, OVER_HTTP, Measure
from harness.results import Results

_PANELS = {"In memory": IN_MEMORY, "Durable": DURABLE, "Over HTTP, streamed": OVER_HTTP}
_WIDTH, _BARS_AT, _LONGEST_BAR = 720, 130, 520
_LINE, _BAR, _GAP = 24, 16, 16
# An image cannot see its page's theme, so these have a contrast of over 4 on white and on black.
_GREEN, _GREY = "#1f8f4e", "#757d87"


def render(results: Results) -> str:
    shapes, top = [], 0
    for name, measure in _PANELS.items():
        figures = _figures(results, measure)
        shapes.append(_text(0, top, f"{name}: turns per CPU second", 'font-weight="bold"'))
        for peer, figure in figures:
            top += _LINE
            shapes += _bar(top, peer, figure, longest=figures[0][1])
        top += _LINE + _GAP
    height = top - _GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
            f'viewBox="0 0 {_WIDTH} {height}" role="img" fill="{_GREY}" '
            'font-family="system-ui, sans-serif" font-size="15">',
            "<title>Turns per CPU second of each framework. Longer is better.</title>",
            *shapes,
            "</svg>\n",
        ]
    )


def _figures(results: Results, measure: Measure) -> list[tuple[Peer, float]]:
    """Highest first."""
    peers = [peer for peer in results.peers if peer.is_rival or peer == GREENROOM]
    figures = [(peer, figure) for peer in peers if (figure := results.figure(peer, measure))]
    return sorted(figures, key=lambda pair: -pair[1])


def _bar(top: int, peer: Peer, figure: float, *, longest: float) -> list[str]:
    length = _LONGEST_BAR * figure / longest
    style = f'fill="{_GREEN}" font-weight="bold"' if peer == GREENROOM else f'fill="{_GREY}"'
    return [
        _text(_BARS_AT - 10, top, peer.title, f'text-anchor="end" {style}'),
        f'<rect x="{_BARS_AT}" y="{top + 3}" width="{length:.1f}" height="{_BAR}" {style}/>',
        _text(_BARS_AT + length + 8, top, f"{figure:,.0f}", style),
    ]


def _text(x: float, top: int, text: str, style: str) -> str:
    return f'<text x="{x:.0f}" y="{top + _BAR}" {style}>{escape(text)}</text>'
