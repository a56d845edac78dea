"""Turns a provider's account of an error into ours: a stable code, a remedy and no secrets."""

import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from backstay_models.replies import ProviderError
from backstay_models.targets import Credentials
from backstay_models.unicode import mend

_MAX_QUOTED = 400
_MAX_SUSPECTS = 5


class _Kind(NamedTuple):
    code: str
    cause: str
    remedy: str
    retryable: bool = False


_AUTH = _Kind("provider_auth_failed", "refused the credentials", "Check its key and headers.")
_QUOTA = _Kind("provider_quota_exhausted", "has no quota left", "Check the account's billing.")
_OVERFLOW = _Kind(
    "context_overflow",
    "found the conversation too long for the model",
    "Shorten it, or use a model with a larger context window.",
)
_REJECTED = _Kind(
    "provider_rejected", "rejected the request", "Check the base URL, model and parameters."
)
_RATE_LIMITED = _Kind("provider_rate_limited", "is limiting requests", "Try again later.", True)
_OVERLOADED = _Kind("provider_overloaded", "is overloaded or failing", "Try again later.", True)
_TIMEOUT = _Kind("provider_timeout", "timed out", "Try again.", True)
_BROKEN = _Kind("provider_stream_broken", "failed in mid-answer", "Try again.", True)

_BY_STATUS = {402: _QUOTA, 408: _TIMEOUT, 413: _OVERFLOW, 429: _RATE_LIMITED, 504: _TIMEOUT}
# An error inside a stream has no status, only a code in the provider's own vocabulary.
_BY_CODE = {
    r"rate.?limit|too.?many|throttl|resource.?exhausted": _RATE_LIMITED,
    r"overload|unavailable|server.?error|internal|api_error|system_resource": _OVERLOADED,
    r"timeout|deadline": _TIMEOUT,
    r"invalid|bad.?request|not.?found|validation|content.?(filter|policy)": _REJECTED,
}
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([0-9]{1,9}(\.[0-9]+)?)s"')  # Google's Retry-After
_AUTH_CODE = re.compile(r"api.?key|authenticat|unauthori[sz]ed|permission", re.I)
_AUTH_MESSAGE = re.compile(
    r"(incorrect|invalid) api.?key|api.?key (is )?(not valid|invalid|expired)", re.I
)
_QUOTA_WORDS = re.compile(r"insufficient_quota|billing_error|credit balance is too low")
_OVERFLOW_WORDS = re.compile(
    r"context.(length|window|size|limit)|(prompt|input) is too long|maximum prompt length"
    r"|input token count|model token limit|range of input length|too many total text bytes",
    re.I,
)


def from_response(
    status: int, headers: Mapping[str, str], body: bytes, credentials: Credentials
) -> ProviderError:
    text = body.decode(errors="replace")
    try:
        payload = json.loads(text)
    except (ValueError, RecursionError):
        payload = None if text.lstrip().startswith("<") else text
    if isinstance(payload, dict) and (name := headers.get("x-amzn-errortype")):
        payload["code"] = name.partition(":")[0]
    retry_after = _retry_after(headers)
    if retry_after is None and (delay := _RETRY_DELAY.search(text)):
        retry_after = float(delay[1])
    return from_payload(payload, credentials, status=status, retry_after=retry_after)


def from_payload(
    payload: Any,
    credentials: Credentials,
    *,
    status: int | None = None,
    retry_after: float | None = None,
) -> ProviderError:
    codes, message = _read(payload)
    stated = next((int(code) for code in codes if re.fullmatch(r"[45][0-9]{2}", code)), None)
    kind = _classify(status or stated, " ".join(codes), message)
    labels = [f"HTTP {status}"] if status else []
    labels += [_quote(code, credentials) for code in codes]
    detail = f"The provider {kind.cause}" + (f" ({', '.join(labels)})" if labels else "")
    # Providers echo parts of a refused key, and a part cannot be recognised for redaction.
    if message and kind is not _AUTH:
        detail += f': "{_quote(message, credentials)}"'
    return ProviderError(
        kind.code, f"{detail}. {kind.remedy}", retryable=kind.retryable, retry_after=retry_after
    )


def suspecting_files(error: ProviderError, file_ids: list[str]) -> ProviderError:
    """Every later request carries the files too, so a damaged one would stop the session."""
    if error.code != _REJECTED.code or not file_ids:
        return error
    newest = ", ".join(file_ids[-_MAX_SUSPECTS:])
    return ProviderError(
        error.code,
        f"{error.detail} If a file is damaged, delete it or rewind past it, and the session goes "
        f"on. The newest in the request: {newest}.",
    )


def _read(payload: Any) -> tuple[list[str], str]:
    """The codes and the message, wherever this provider puts them."""
    if isinstance(payload, list) and payload:
        payload = payload[0]
    if not isinstance(payload, dict):
        return [], payload if isinstance(payload, str) else ""
    error = payload["error"] if isinstance(payload.get("error"), dict) else payload
    codes = (error.get(key) for key in ("code", "type", "status"))
    messages = (error.get(key) for key in ("message", "Message", "error", "detail"))
    return (
        list(dict.fromkeys(str(code) for code in codes if code and isinstance(code, str | int))),
        next((message for message in messages if isinstance(message, str)), ""),
    )


def _classify(status: int | None, codes: str, message: str) -> _Kind:
    if status in (401, 403):
        return _AUTH
    if _QUOTA_WORDS.search(f"{codes} {message}"):  # may come as a 429, but waiting does not help
        return _QUOTA
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if _AUTH_CODE.search(codes) or _AUTH_MESSAGE.search(message):
        return _AUTH
    if _OVERFLOW_WORDS.search(f"{codes} {message}"):
        return _OVERFLOW
    if status:
        return _OVERLOADED if status >= 500 else _REJECTED
    matches = (kind for words, kind in _BY_CODE.items() if re.search(words, codes, re.I))
    return next(matches, _BROKEN)


def _quote(text: str, credentials: Credentials) -> str:
    """Redacts before it cuts, so that no part of a secret is left at the cut."""
    values = [credentials.api_key or "", *credentials.headers.values()]
    # The last word of "Bearer abc" is a secret on its own.
    secrets = {form for value in values if value.strip() for form in (value, value.split()[-1])}
    if secrets:
        longest_first = sorted(secrets, key=len, reverse=True)
        text = re.sub("|".join(map(re.escape, longest_first)), "[redacted]", text)
    text = mend(re.sub(r"[\x00-\x20\x7f]+", " ", text)).strip()
    return text if len(text) <= _MAX_QUOTED else f"{text[:_MAX_QUOTED]}…"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            moment = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return max(seconds, 0.0) if math.isfinite(seconds) else None
