import json
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from greenroom._text import safe_line, safe_text

TEXT = st.text(st.characters() | st.sampled_from("\x1b\x9b\x07\x08\r\n\t\x7f\u202e\u200b"))


@given(TEXT, TEXT)
def test_prose_has_no_controls_however_it_is_split(start, rest):
    shown = safe_text(start + rest)
    assert shown == safe_text(start) + safe_text(rest)
    assert {c for c in shown if unicodedata.category(c) in ("Cc", "Cs")} <= {"\n", "\t"}
    assert "\u202e" not in shown


@given(TEXT)
def test_a_line_hides_nothing_and_keeps_the_value_of_json(text):
    written = json.dumps(text, ensure_ascii=False)
    assert safe_line(text).isprintable()
    assert json.dumps(json.loads(safe_line(written))) == json.dumps(text)


def test_ordinary_text_is_untouched():
    prose = "Grüße, 世界 👩\u200d💻\n\t[bold]C:\\dir[/bold]"
    assert safe_text(prose) == prose
