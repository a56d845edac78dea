"""Claude's rules, which apply whether it is called through Anthropic or through Bedrock."""

from typing import Any

from backstay_models.conversations import Exchange, ModelMessage, Thought
from backstay_models.protocols.wire import Json, RequestSpec, section
from backstay_models.replies import Reply
from backstay_models.reply_layouts import LayoutItem
from backstay_models.streams.readers import value_at

# This stop reason means that the answer does not fit its schema. Anthropic says to discard the
# answer, and not to run its calls.
SCHEMA_FAILED = "schema_enforcement_failed"

_LEAST_BUDGET = 1024
# Anthropic bills a refusal in any other category, such as `bio`, even before any output.
_UNBILLED_REFUSALS = (None, "cyber", "cryptanalysis", "general_harms")


def thinks(parameters: Json) -> bool:
    thinking = parameters.get("thinking")
    return isinstance(thinking, dict) and thinking.get("type") != "disabled"


def remove_sampling(parameters: Json) -> None:
    for name in ("temperature", "top_p", "topP", "top_k"):
        parameters.pop(name, None)


def ask_for_thinking(parameters: Json, spec: RequestSpec) -> None:
    """Put the request's own choice of thinking in place of the tenant's."""
    options = spec.options
    if options.effort == "none":
        parameters["thinking"] = {"type": "disabled"}
    elif isinstance(budget := options.thinking, int):
        if options.effort:  # The budget stands for an effort, and must leave room for the answer.
            budget = min(budget, max(_LEAST_BUDGET, spec.max_output_tokens // 2))
        parameters["thinking"] = {"type": "enabled", "budget_tokens": budget}
    elif options.wants_reasoning:
        display = value_at(parameters, "thinking", "display") or (options.thinking and "summarized")
        parameters["thinking"] = {"type": "adaptive"} | ({"display": display} if display else {})
        if options.effort:
            section(parameters, "output_config")["effort"] = options.effort
    elif options.forces_call or spec.conversation.is_prefilled:
        parameters.pop("thinking", None)  # Claude can do neither while it thinks.
    if options.wants_reasoning:
        remove_sampling(parameters)


def top_k(spec: RequestSpec, parameters: Json) -> Json:
    """Return the request's `top_k`, unless the tenant has set it or Claude thinks."""
    is_taken = spec.options.top_k and "top_k" not in parameters and not thinks(parameters)
    return {"top_k": spec.options.top_k} if is_taken else {}


def fit_thinking(parameters: Json, spec: RequestSpec) -> None:
    """Shrink or remove a fixed thinking budget that would make the request invalid."""
    thinking, cap = parameters.get("thinking"), spec.max_output_tokens
    if not isinstance(thinking, dict) or not isinstance(thinking.get("budget_tokens"), int):
        return
    if cap <= _LEAST_BUDGET or not _turn_began_with_thought(spec.conversation.messages):
        del parameters["thinking"]
    elif thinking["budget_tokens"] >= cap:
        parameters["thinking"] = thinking | {"budget_tokens": max(_LEAST_BUDGET, cap // 2)}


def sampling(spec: RequestSpec, parameters: Json, top_p: str = "top_p") -> Json:
    """Return the sampling fields to add to a request.

    Claude takes either a temperature of up to 1 or `top_p`, and neither while it thinks. Pass
    `parameters` as the tenant gave them, before `fit_thinking`, so that every call of a model gets
    the same sampling. A client's own request keeps both settings on a model that takes both.
    """
    asked = spec.sampling
    is_set_by_tenant = parameters.keys() & {"temperature", "top_p", top_p}
    if thinks(parameters) or is_set_by_tenant or not spec.quirks.takes_sampling:
        return {}
    fields: Json = {} if asked.temperature is None else {"temperature": min(asked.temperature, 1)}
    takes_both = spec.conversation.verbatim and spec.quirks.takes_temperature_with_top_p
    if asked.top_p is not None and (takes_both or not fields):
        fields[top_p] = asked.top_p
    return fields


def is_unbilled(reply: Reply, layout: list[LayoutItem], stop_details: Any) -> bool:
    """Return whether this is a refusal before any output, of a kind that Anthropic does not bill.

    A refusal without `stop_details` has no category, and the user gets the benefit of the doubt.
    """
    if reply.finish_reason != "refusal":
        return False
    category = stop_details.get("category") if isinstance(stop_details, dict) else None
    # Hidden reasoning leaves no text, and is billed as output.
    has_output = layout or reply.reasoning_began or (reply.usage and reply.usage.reasoning_tokens)
    return not has_output and category in _UNBILLED_REFUSALS


def call_id(exchange: Exchange) -> str:
    """Return the id that Claude gave the call if it was kept, and otherwise ours."""
    return str(exchange.kept.get("id") or exchange.id)


def cached_messages(messages: list[Json]) -> list[Json]:
    """Return the messages to mark for caching.

    This request writes the cache at the last message, and reads it where the previous request
    ended.
    """
    for index in range(len(messages) - 1, 0, -1):
        if messages[index]["role"] == "assistant":
            return [messages[index - 1], messages[-1]]
    return messages[-1:]


def _turn_began_with_thought(messages: list[ModelMessage]) -> bool:
    """Return whether the current loop of tool calls, if there is one, began with reasoning.

    Thinking cannot be turned on halfway through such a loop.
    """
    first = None
    for message in reversed(messages):
        if message.exchanges:
            first = message
        # A user message joins the results before it, so only an answer ends a loop for certain.
        elif first or message.role == "assistant":
            break
    return first is None or type(first.blocks[0]) is Thought
