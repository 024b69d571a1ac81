import subprocess
import sys
from itertools import combinations, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom._timeline import Lane, Moment, Span, duration
from greenroom._timeline.axis import axis_of
from greenroom._timeline.rows import strips_of
from greenroom._timeline.shapes import head_width, tail_width
from greenroom._timeline.text import one_line, width_of


@st.composite
def lanes(draw):
    size = 2 * draw(st.integers(1, 12))
    times = st.lists(st.sampled_from([0, 1e-9, 0.001, 1, 2592000]), min_size=size, max_size=size)
    moments = draw(st.permutations([Moment(*pair) for pair in enumerate(sorted(draw(times)))]))
    spans = {"a": [], "b": []}
    for pair in zip(moments[::2], moments[1::2], strict=True):
        span = Span(
            kind=draw(st.sampled_from(["run", "tool"])),
            start=min(pair),
            end=max(pair),
            label=draw(st.text(max_size=40)),
            status="failed",
            ending="failed",
        )
        spans[draw(st.sampled_from("ab"))].append(span)
    return [Lane(id=name, title=name, spans=tuple(spans[name])) for name in spans]


@given(lanes())
def test_moments_keep_their_order_and_the_clock_moves_only_in_waits(lanes):
    axis = axis_of(lanes)
    for before, after in pairwise(sorted(axis.x)):
        left, right = axis.x[before], axis.x[after]
        assert 0 < left < right < axis.width
        between = [wait.seconds for wait in axis.waits if left < wait.left < wait.right < right]
        assert sum(between) == after.seconds - before.seconds


@given(lanes())
def test_every_bar_holds_its_labels_and_covers_no_other(lanes):
    x, strips = axis_of(lanes).x, strips_of(lanes)
    bars = [bar for strip in strips for bar in strip.bars]
    assert len(bars) == sum(len(lane.spans) for lane in lanes)
    for span in (bar.span for bar in bars):
        assert x[span.end] - x[span.start] >= head_width(span) + tail_width(span)
    for one, other in combinations(bars, 2):
        if one.y == other.y:
            assert x[one.span.end] < x[other.span.start] or x[other.span.end] < x[one.span.start]


def test_lanes_nest_to_any_depth_and_an_orphan_is_a_root():
    chain = [Lane(id=f"s{n}", title="", parent=f"s{n - 1}") for n in range(3000)]
    strips = strips_of(chain[::-1])
    assert [(strip.lane.id, strip.depth) for strip in strips] == [(f"s{n}", n) for n in range(3000)]


@given(st.text(st.characters() | st.sampled_from("漢\n\x1b\ud800")))
def test_a_label_is_one_line_that_fits(text):
    line = one_line(text, 10)
    assert width_of(line) <= width_of("m" * 10)
    assert not set(line) & set("\n\x1b\ud800")


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0, "0 s"),
        (0.00002, "20 µs"),
        (0.25, "250 ms"),
        (1.4 - 0.4, "1 s"),
        (90, "1.5 min"),
        (3600, "1 h"),
        (2592000, "30 d"),
        (86400 * 3650, "3650 d"),
    ],
)
def test_durations(seconds, words):
    assert duration(seconds) == words


def test_the_renderer_loads_no_other_part_of_greenroom():
    code = "import sys, greenroom._timeline; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    ours = {m.split(".")[1] for m in loaded if m.startswith("greenroom.")}
    assert ours == {
        "_logs",
        "_text",
        "_timeline",
    }
