"""Providers' errors, translated into ours: a stable code, a remedy, and no secrets."""

import json
import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from backstay_models.clouds.google import cached_token
from backstay_models.replies import ProviderError, Reply
from backstay_models.streams.readers import value_at
from backstay_models.targets import Credentials
from backstay_models.unicode import fix_surrogates

_MAX_QUOTED = 400
_MAX_READ = 4000  # An error inside a stream can be of any length.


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
_IMAGE_TOO_LARGE = _Kind(
    "provider_rejected", "rejected an image for its size", "Attach a smaller one, or fewer."
)
_FLAGGED = _Kind("provider_rejected", "flagged the content", "Change the message.")
_OVER_MINUTE_LIMIT = _Kind(
    "provider_request_too_large",
    "allows fewer tokens a minute than this one request needs",
    "Raise the account's limit, or lower the model's `context_window` or `max_output_tokens`.",
)
_MALFORMED = _Kind(
    "provider_stream_broken", "could not use what its model wrote", "Try again.", True
)
_RATE_LIMITED = _Kind("provider_rate_limited", "is limiting requests", "Try again later.", True)
_OVERLOADED = _Kind("provider_overloaded", "is overloaded or failing", "Try again later.", True)
_TIMEOUT = _Kind("provider_timeout", "timed out", "Try again.", True)
_BROKEN = _Kind("provider_stream_broken", "failed in mid-answer", "Try again.", True)

_BY_STATUS = {
    402: _QUOTA,
    408: _TIMEOUT,
    413: _OVERFLOW,
    429: _RATE_LIMITED,
    504: _TIMEOUT,
    # These statuses do not blame the request. They mean a conflict, a failed model, no capacity and
    # a cancel.
    **dict.fromkeys([409, 424, 498, 499], _OVERLOADED),
}
# An error inside a stream has no status, only a code in the provider's own vocabulary.
_BY_CODE = {
    r"rate.?limit|too.?many|throttl|resource.?exhausted": _RATE_LIMITED,
    r"overload|unavailable|server.?error|internal|api_error|system_resource": _OVERLOADED,
    r"timeout|deadline": _TIMEOUT,
    r"invalid|bad.?request|not.?found|validation|content.?(filter|policy)": _REJECTED,
}
# Google puts the delay in the body, and not in a Retry-After header.
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"([0-9]{1,9}(\.[0-9]+)?)s"')
_SETTINGS_WORDS = re.compile(
    r"model.not.found|(unsupported|unknown|unrecognized).(parameter|request argument)"
    r"|\b(temperature|top_p|top_k|reasoning.effort)\b",
    re.I,
)
_AUTH_CODE = re.compile(r"api.?key|authenticat|unauthori[sz]ed|permission", re.I)
_AUTH_MESSAGE = re.compile(
    r"(incorrect|invalid) api.?key|api.?key (is )?(not valid|invalid|expired)", re.I
)
_QUOTA_CODE = re.compile(
    r"insufficient_quota|exceeded_current_quota|billing_error|credit_balance"
    r"|(spend|usage|billing_hard)_limit|budget_exceeded|blocked_api_access"
)
# A rejection may quote the user's text, so these are whole phrases and not keywords.
_QUOTA_MESSAGE = re.compile(
    r"insufficient_quota|credit balance is too low|credits are depleted|^key limit exceeded"
    r"|\b(reached|exceeded) (your|its|the) [\w' ]{0,50}(usage|spend|spending) (limit|cap)"
    r"|(usage|spend|spending) (limit|cap) (has been |is |was )?(reached|exceeded)",
    re.I,
)
_PER_MINUTE = re.compile(r"\bper[ -]min|\bTPM\b", re.I)
_MALFORMED_CODE = re.compile(
    r"tool_use_failed|json_validate_failed|output_parse_failed|schema_enforcement_failed"
    r"|malformed_(function_call|tool_use|model_output)",
    re.I,
)
_IMAGE_SIZE = re.compile(
    r"image(s|_too_large)?\b[^.:]{0,60}\b(exceeds?|too (large|big)|below)\b|image_too_large"
    r"|too many images",
    re.I,
)
_FLAGGED_MESSAGE = re.compile(r"requires moderation|input was flagged", re.I)
_OVERFLOW_WORDS = re.compile(
    r"context.(length|window|size|limit)|(prompt|input) is too long|maximum prompt length"
    r"|input token count|model token limit|range of input length|too many total text bytes",
    re.I,
)


def from_response(
    status: int, headers: Mapping[str, str], body: bytes, credentials: Credentials
) -> ProviderError:
    """Return the error for a response whose status is not 2xx."""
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
    """Return the error for a decoded error body, or for an error inside a stream.

    Its detail quotes the provider's message, with `credentials` redacted.
    """
    codes, message = _read(payload)
    stated = next((int(code) for code in codes if re.fullmatch(r"[45][0-9]{2}", code)), None)
    kind = _classify(status or stated, " ".join(codes)[:_MAX_READ], message[:_MAX_READ])
    labels = [f"HTTP {status}"] if status else []
    labels += [_quote(code, credentials) for code in codes]
    detail = f"The provider {kind.cause}" + (f" ({', '.join(labels)})" if labels else "")
    # Providers echo parts of a refused key, and a part cannot be recognised for redaction.
    if message and kind is not _AUTH:
        detail += f': "{_quote(message, credentials)}"'
    return ProviderError(
        kind.code,
        f"{detail}. {kind.remedy}",
        retryable=kind.retryable,
        retry_after=retry_after,
        blames_settings=status in (404, 405) or bool(_SETTINGS_WORDS.search(detail)),
        provider_status=status or stated,
    )


def for_missing_answer(reply: Reply) -> ProviderError | None:
    """Return an error if the reply ended normally but is empty.

    Gemini often gives such a reply after a tool's result.
    """
    if not reply.lacks_answer:
        return None
    detail = "The model ended without any text or tool call. Try again."
    return ProviderError("provider_empty_answer", detail, retryable=True)


def _read(payload: Any) -> tuple[list[str], str]:
    """Return the error's codes and message, from wherever this provider puts them."""
    if isinstance(payload, list) and payload:
        payload = payload[0]
    if not isinstance(payload, dict):
        return [], payload if isinstance(payload, str) else ""
    error = payload["error"] if isinstance(payload.get("error"), dict) else payload
    codes = [error.get(key) for key in ("code", "type", "status")]
    codes.append(value_at(error, "details", "error_code"))  # Anthropic puts a code here.
    messages = (error.get(key) for key in ("message", "Message", "error", "detail"))
    message = next((message for message in messages if isinstance(message, str)), "")
    # OpenRouter says only "Provider returned error", and adds that provider's own words.
    if isinstance(upstream := value_at(error, "metadata", "raw"), str):
        message = f"{message}: {upstream}"
    stated = (str(code) for code in codes if code and isinstance(code, str | int))
    return list(dict.fromkeys(stated)), message


def _classify(status: int | None, codes: str, message: str) -> _Kind:
    """Providers give one status to many causes, so their codes and words are read first."""
    if status == 401:
        return _AUTH
    if _MALFORMED_CODE.search(codes):
        return _MALFORMED
    if _QUOTA_CODE.search(codes) or _QUOTA_MESSAGE.search(message):
        is_passing = _PER_MINUTE.search(message) and not _QUOTA_CODE.search(codes)
        return _RATE_LIMITED if is_passing else _QUOTA
    if status == 403:
        return _FLAGGED if _FLAGGED_MESSAGE.search(message) else _AUTH
    if _PER_MINUTE.search(message) and (status == 413 or "request too large" in message.lower()):
        return _OVER_MINUTE_LIMIT
    if status != 429 and _is_about_an_image(f"{codes} {message}"):
        return _IMAGE_TOO_LARGE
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


def _is_about_an_image(text: str) -> bool:
    """Return whether an image is too large. A mention of tokens means a context overflow."""
    return bool(_IMAGE_SIZE.search(text)) and not re.search(r"\btokens\b", text)


def _quote(text: str, credentials: Credentials) -> str:
    """Redact secrets and then shorten, so that the cut cannot leave a part of a secret behind."""
    values = [credentials.api_key or "", *credentials.headers.values()]
    if aws := credentials.aws:
        values += [aws.access_key_id, aws.secret_access_key]
    if credentials.google:
        values.append(cached_token(credentials.google))
    # The last word of "Bearer abc" is a secret on its own.
    secrets = {form for value in values if value.strip() for form in (value, value.split()[-1])}
    if secrets:
        longest_first = sorted(secrets, key=len, reverse=True)
        text = re.sub("|".join(map(re.escape, longest_first)), "[redacted]", text)
    text = fix_surrogates(re.sub(r"[\x00-\x20\x7f]+", " ", text)).strip()
    return text if len(text) <= _MAX_QUOTED else f"{text[:_MAX_QUOTED]}…"


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait. The header may hold a number or a date."""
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
