"""Logs failures without their text, which may hold a secret or a user's content."""

import logging
import traceback

from backstay_core.errors import BackstayError, Unavailable

logger = logging.getLogger("backstay")


class Outage(Unavailable):
    """An outage whose cause is named in the log, and not to the caller."""

    def __init__(self, detail: str, cause: BaseException) -> None:
        super().__init__(detail)
        self.cause_name = type(cause).__qualname__


def log_failure(what: str, error: BaseException, **ids: str) -> None:
    """Log the class and traceback of `error`. For an outage, log only a warning with its detail.

    A library's message is never logged. It may quote a row, a URL or a request, and so a key or a
    conversation.
    """
    if isinstance(error, BackstayError) and error.status > 500:  # This is an outage, not a bug.
        cause = f" ({error.cause_name})" if isinstance(error, Outage) else ""
        logger.warning("%s: %s%s", what, error.logged_detail, cause, extra={"fields": ids})
        return
    name = error.code if isinstance(error, BackstayError) else type(error).__qualname__
    trace = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s: %s\n%s", what, name, trace, extra={"fields": ids})


def log_interruption(what: str, error: BaseException) -> None:
    """Warn of a transient error, with the traceback that an operator will want to see."""
    trace = "".join(traceback.format_tb(error.__traceback__))
    logger.warning("%s: %s\n%s", what, type(error).__qualname__, trace, extra={"fields": {}})
