"""How each model's reasoning is controlled, and the nearest setting to the one asked for."""

import re
from functools import lru_cache
from typing import Literal, get_args

from msgspec import Struct

from backstay_models.quirks import claude_version
from backstay_models.transcript import Effort

Thinking = int | Literal["adaptive"] | None

_ORDER: tuple[Effort, ...] = get_args(Effort)
_USUAL: tuple[Effort, ...] = ("low", "medium", "high")
_BUDGETS: dict[Effort, int] = {
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16_384,
    "xhigh": 24_576,
    "max": 32_768,
}


class Control(Struct, frozen=True):
    """The settings for reasoning that one model takes."""

    levels: tuple[Effort, ...] = ()  # These are in rising order, and never include `none`.
    budgets: tuple[int, int] | None = None  # These are the least and the most tokens.
    can_stop: bool = True

    def nearest(self, effort: Effort | None, thinking: Thinking) -> tuple[Effort | None, Thinking]:
        """Return the effort and the thinking to send. A budget, if any, stands in for the level."""
        if effort == "none" and self.can_stop:
            return "none", None
        if effort == "none":
            effort, thinking = "minimal", None
        if self.budgets and (isinstance(thinking, int) or not self.levels):
            least, most = self.budgets
            if isinstance(thinking, int):
                return None, min(max(thinking, least), most)
            effort = effort or "medium"
            return effort, min(max(_BUDGETS[effort], least), most)
        if isinstance(thinking, int) and not effort:
            effort = next((level for level in _USUAL if thinking <= _BUDGETS[level]), "high")
        if effort:
            enough = (each for each in self.levels if _ORDER.index(each) >= _ORDER.index(effort))
            effort = next(enough, self.levels[-1])
        return effort, None if thinking is None else "adaptive"


_CLAUDE_BUDGETS = (1024, 128_000)
# The first pattern that is found in the model's name applies. None means that it does not reason.
_OPENAI = {
    r"\b(chat)?gpt-[34]|\bgpt-5(\.\d+)?-chat|non-reasoning": None,
    r"(^|/)o[134]\b|gpt-oss|gemini-|grok-": Control(_USUAL, can_stop=False),
    r"\bgpt-5(-|$)": Control(("minimal", *_USUAL), can_stop=False),
    r"\bgpt-5\.1\b": Control(_USUAL),
    r"\bgpt-[5-9]": Control((*_USUAL, "xhigh")),
    "": Control(_ORDER[1:]),
}
_GEMINI = {
    r"gemini-(1\.|2\.0)|gemma-[123]": None,
    r"gemini-2\.5-pro": Control(budgets=(128, 32_768), can_stop=False),
    r"gemini-2\.5": Control(budgets=(512, 24_576)),
    r"gemini-3-pro": Control(("low", "high"), can_stop=False),
    "": Control(_USUAL, can_stop=False),
}


@lru_cache(maxsize=1024)
def control_of(protocol: str, model: str) -> Control | None:
    """Return how a model's reasoning is controlled, or None if it cannot be.

    A model whose name says nothing is taken to have its protocol's usual setting.
    """
    if protocol in ("anthropic", "bedrock"):
        return _claude_control(protocol, model)
    table = _GEMINI if protocol == "gemini" else _OPENAI
    return next(control for pattern, control in table.items() if re.search(pattern, model))


def _claude_control(protocol: str, model: str) -> Control | None:
    version = claude_version(model)
    if version is None:
        may_be_claude = protocol == "anthropic" or model.startswith("arn:")
        return Control(budgets=_CLAUDE_BUDGETS) if may_be_claude else None
    if version < (3, 7):
        return None
    if version < (4, 6):
        return Control(budgets=_CLAUDE_BUDGETS)
    if version == (4, 6):
        return Control((*_USUAL, "max"), _CLAUDE_BUDGETS)
    always_thinks = version > (5, 0) or re.search("fable|mythos", model)
    return Control((*_USUAL, "xhigh", "max"), can_stop=not always_thinks)
