"""Fitting a prompt's options to one model, and naming those that it cannot honour."""

from typing import Any

from msgspec import structs

from backstay_models.efforts import control_of
from backstay_models.portable_names import portable_name
from backstay_models.quirks import SAMPLING_OPTIONS, Quirks
from backstay_models.targets import Target
from backstay_models.transcript import Options, Prompt

_NO_OPTIONS = Options()
_MAX_STOP_LENGTH = 1000  # Each piece of an answer may be compared with the whole of a sequence.


def fit_options(prompt: Prompt, target: Target, quirks: Quirks) -> tuple[Options, dict[str, str]]:
    """Return the options to send, and the reason for each one that had to be left out."""
    asked = prompt.options
    if asked == _NO_OPTIONS:
        return asked, {}
    unsupported: dict[str, str] = {}
    changes = _sampling(asked, quirks, unsupported)
    changes |= _reasoning(asked, target, unsupported)
    if asked.verbosity and not target.protocol.startswith("openai_"):
        changes["verbosity"] = None
        unsupported["verbosity"] = "This model has no such setting. Leave it out."
    options = _with_tool_choice(structs.replace(asked, **changes), prompt, quirks, unsupported)
    return options, unsupported


def provider_can_stop(sequences: list[str], quirks: Quirks) -> bool:
    """Return whether the provider takes these stop sequences. If not, the reply is cut here."""
    is_refused = quirks.needs_visible_stops and any(map(str.isspace, sequences))
    return len(sequences) <= quirks.most_stop_sequences and not is_refused


def _sampling(asked: Options, quirks: Quirks, unsupported: dict[str, str]) -> dict[str, Any]:
    changes: dict[str, Any] = {"stop": [sequence for sequence in asked.stop if sequence]}
    if any(len(sequence) > _MAX_STOP_LENGTH for sequence in asked.stop):
        changes["stop"] = []
        unsupported["stop"] = f"A stop sequence may have up to {_MAX_STOP_LENGTH:,} characters."
    for name in SAMPLING_OPTIONS:
        value = getattr(asked, name)
        # Many clients send a penalty of zero when their user has set none.
        if value is None or (value == 0 and name != "seed"):
            changes[name] = None
        elif name not in quirks.takes_options:
            changes[name] = None
            unsupported[name] = "This model has no such setting. Leave it out."
    return changes


def _reasoning(asked: Options, target: Target, unsupported: dict[str, str]) -> dict[str, Any]:
    if asked.effort is None and asked.thinking is None:
        return {}
    if control := control_of(target.protocol, target.model):
        effort, thinking = control.nearest(asked.effort, asked.thinking)
        return {"effort": effort, "thinking": thinking}
    if asked.effort != "none":
        name = "effort" if asked.thinking is None else "thinking"
        unsupported[name] = "This model has no setting for reasoning. Leave it out."
    return {"effort": None, "thinking": None}


def _with_tool_choice(
    options: Options, prompt: Prompt, quirks: Quirks, unsupported: dict[str, str]
) -> Options:
    name = options.tool_name
    if options.forces_call:
        if not any(name in (None, tool.name) for tool in prompt.tools):
            unsupported["tool_choice"] = "It asks for a tool that the request does not define."
        elif not quirks.takes_forced_tools:
            unsupported["tool_choice"] = "This model cannot be made to call a tool. Use `auto`."
        elif options.wants_reasoning and not quirks.takes_forced_tools_while_thinking:
            if not prompt.verbatim:  # A turn's effort is a preference, so it gives way.
                options = structs.replace(options, effort=None, thinking=None)
            else:
                unsupported["tool_choice"] = (
                    "This model cannot be made to call a tool while it reasons. "
                    "Use `auto`, or turn reasoning off."
                )
    if "tool_choice" in unsupported or not prompt.tools:
        is_parallel = options.parallel_tool_calls or not prompt.tools
        return structs.replace(
            options, tool_choice="auto", tool_name=None, parallel_tool_calls=is_parallel
        )
    if name is None:
        return options
    sent_name = portable_name(name, quirks.tool_names if prompt.verbatim else None)
    return structs.replace(options, tool_choice="required", tool_name=sent_name)
