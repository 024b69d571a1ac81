import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.effects._models.classify import error_from_response, retry_after


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (401, {"detail": "Who are you?"}, "auth"),
        (400, [{"error": {"message": "API key not valid."}}], "auth"),
        (402, {}, "auth"),
        (429, {"error": {"message": "Pay up.", "code": "insufficient_quota"}}, "auth"),
        (429, {"error": {"message": "You exceeded your current quota"}}, "rate_limit"),
        (429, {"message": "Slow down or reduce the length of the messages"}, "rate_limit"),
        (400, {"error": {"message": "Too much.", "code": "context_length_exceeded"}}, "overflow"),
        (400, {"error": {"message": "Oh", "metadata": {"raw": "prompt is too long"}}}, "overflow"),
        (400, {"error": {"type": "exceed_context_size_error"}}, "overflow"),
        (500, {"error": "Context size has been exceeded."}, "overflow"),
        (413, "", "overflow"),
        (422, {"detail": [{"msg": "field required"}]}, "bad_request"),
        (400, {"error": {"code": "model_not_found"}}, "not_found"),
        (404, "", "not_found"),
        (408, "", "timeout"),
        (529, None, "server"),
    ],
)
def test_kinds(status, body, kind):
    assert error_from_response(status, json.dumps(body)).kind == kind


NOW = 784111777  # Sun, 06 Nov 1994 08:49:37 GMT
SOON = "Sun, 06 Nov 1994 08:49:47 GMT"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, None),
        ({"retry-after": "2.5"}, 2.5),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "2", "retry-after-ms": "soon"}, 2),
        ({"retry-after": SOON}, 10),
        ({"retry-after": "Sun Nov  6 08:49:47 1994"}, 10),
        ({"retry-after": SOON, "date": "Sun, 06 Nov 1994 08:49:44 GMT"}, 3),
        ({"retry-after": "Sat, 05 Nov 1994 08:49:47 GMT"}, 0),
        ({"retry-after": "999999999"}, 3600),
        *(({"retry-after": text}, None) for text in ("-1", "nan", "inf", "later")),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers, now=NOW) == seconds


@given(st.text())
def test_junk(text):
    assert 0 <= (retry_after({"retry-after": text}, now=NOW) or 0) <= 3600
    assert str(error_from_response(502, text)).startswith("HTTP 502")
