"""Sorts providers' errors, which agree on neither shape nor wording, into kinds."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from greenroom.effects._models import lenient_json
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.lenient_json import as_object, as_text
from greenroom.kernel import FailureKind

MAX_RETRY_AFTER_SECONDS = 3600
_MAX_CHARACTERS_SEARCHED = 8192

# Not "exceeded your current quota": Gemini says that of a limit that lifts within a minute.
_OUT_OF_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credit)|billing_(hard_limit|not_active)"
    r"|exceeded_current_quota|credit balance is too low"
)
_OVERFLOW = re.compile(
    r"context[_ ](length|window|size)[_ ](has been )?exceed|maximum (context|prompt) length"
    r"|(exceed|greater than|longer than).{0,40}(context[_ ](length|window|size)|model length)"
    r"|(prompt|input) (is )?too long|input token count.{0,40}exceeds"
    r"|reduce the length of the messages|exceeded model token limit|exceed context limit"
)
# Gemini and xAI refuse a key with status 400.
_BAD_KEY = re.compile(r"(invalid|incorrect)[_ ]api[_ ]key|api key not valid|a valid api key")

_KIND_BY_STATUS = {
    401: FailureKind.AUTH,
    402: FailureKind.AUTH,
    403: FailureKind.AUTH,
    404: FailureKind.NOT_FOUND,
    405: FailureKind.NOT_FOUND,
    407: FailureKind.AUTH,
    408: FailureKind.TIMEOUT,
    409: FailureKind.SERVER,
    413: FailureKind.OVERFLOW,
    429: FailureKind.RATE_LIMIT,
}
# For an error inside a stream, which has no status of its own.
_STATUS_BY_WORDS = (
    (re.compile(r"rate[_ ]?limit|too[_ ]many[_ ]requests|resource_exhausted"), 429),
    (re.compile(r"authentication|unauthori[sz]ed|permission_"), 401),
    (re.compile(r"billing_error"), 402),
    (re.compile(r"request_too_large"), 413),
    (re.compile(r"invalid_prompt|_policy\b|policy_violation|_image|image_|_mismatch\b"), 400),
    (re.compile(r"not_?found"), 404),
    (re.compile(r"invalid_(request|argument)|bad_?request|content_filter"), 400),
)


def error_from_response(status: int, body: str, *, retry_after: float | None = None) -> ModelError:
    """The error meant by a response whose status is not a success."""
    message, labels, _ = _read(body)
    return ModelError(
        f"HTTP {status}: {message}" if message else f"HTTP {status}",
        kind=_kind(status, labels, message),
        retry_after=retry_after,
    )


def error_from_event(data: str) -> ModelError:
    """The error meant by `data`, which came in the body of a successful response."""
    message, labels, status = _read(data)
    return ModelError(f"the reply failed: {message}", kind=_kind(status, labels, message))


def retry_after(headers: Mapping[str, str], *, now: float) -> float | None:
    """The pause in seconds that the headers ask for, if they hold a usable one."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            seconds = float(headers.get(name, "")) / per_second
            if 0 <= seconds < math.inf:
                return min(seconds, MAX_RETRY_AFTER_SECONDS)
    until = _timestamp(headers.get("retry-after", ""))
    if until is None:
        return None
    # The server's own clock, where it gives it, since ours may differ.
    seconds = until - (_timestamp(headers.get("date", "")) or now)
    return min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS)


def _timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _read(body: str) -> tuple[str, str, int | None]:
    """An error's message, its codes as one text, and the HTTP status that it claims."""
    try:
        document = lenient_json.decode(body)
    except ValueError:
        return body.strip(), "", None
    if isinstance(document, list) and document:  # Gemini
        document = document[0]
    outer = as_object(document)
    error = as_object(outer.get("error")) or outer
    message = (
        as_text(error.get("message"))
        or as_text(error.get("detail"))
        or as_text(outer.get("error"))
        or lenient_json.encode(document)
    )
    # OpenRouter says only "Provider returned error", and puts the reason here.
    if upstream := as_text(as_object(error.get("metadata")).get("raw")):
        message = f"{message}: {upstream}"
    codes = [error.get(name) for name in ("status_code", "status", "code", "type")]
    statuses = [int(code) for code in map(str, codes) if re.fullmatch(r"[45][0-9][0-9]", code)]
    return message, " ".join(map(as_text, codes)), statuses[0] if statuses else None


def _kind(status: int | None, labels: str, message: str) -> FailureKind:
    words = f"{labels} {message}"[:_MAX_CHARACTERS_SEARCHED].lower()
    if status is None:
        status = next((code for pattern, code in _STATUS_BY_WORDS if pattern.search(words)), 500)
    if _OUT_OF_CREDIT.search(words):
        return FailureKind.AUTH  # Like a bad key, it lasts until a person acts.
    if status in _KIND_BY_STATUS:
        return _KIND_BY_STATUS[status]
    if _OVERFLOW.search(words):
        return FailureKind.OVERFLOW
    if _BAD_KEY.search(words):
        return FailureKind.AUTH
    if status < 400 or "model_not_found" in words:
        return FailureKind.NOT_FOUND
    return FailureKind.BAD_REQUEST if status < 500 else FailureKind.SERVER
