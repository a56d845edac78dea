"""The client's own body, as it is sent to a provider that speaks this protocol."""

from functools import partial

from backstay_models.aliases import Route
from backstay_models.streams.readers import value_at
from backstay_protocols.chat_calls.reasoning import ReasoningTokens, is_token
from backstay_protocols.chat_calls.requests import Json, NativeBody, ShowFile
from backstay_protocols.messages import hidden_costs
from backstay_protocols.messages.bodies import Body
from backstay_protocols.messages.file_blocks import Block, FileSlot, filled
from backstay_protocols.messages.signatures import SIGNED_FIELD, unwrapped


def native_body(body: Body, betas: list[str], tokens: ReasoningTokens) -> NativeBody:
    searches = hidden_costs.most_searches(body)
    return NativeBody(
        "anthropic",
        partial(_build, body, tokens),
        headers=partial(hidden_costs.beta_headers, betas),
        unseen_tokens=hidden_costs.unseen_tokens(body),
        uses={"web_search": searches} if searches else {},
    )


def _build(body: Body, tokens: ReasoningTokens, route: Route, show_file: ShowFile) -> Json:
    hidden_costs.refuse_hidden_costs(body, route)
    rewriter = _Rewriter(route.target.origin, tokens, show_file)
    messages = list(filter(None, map(rewriter.message, body.messages)))
    sent = body.fields | {"messages": messages}
    # A fixed budget cannot be turned on halfway through a loop of calls that another model began.
    by_default = route.model.parameters.get("thinking")
    kind = value_at(sent.get("thinking") or by_default, "type")
    if kind == "enabled" and _loop_lacks_thinking(messages):
        sent.pop("thinking", None)
        sent |= {"thinking": {"type": "disabled"}} if by_default else {}
    return sent


class _Rewriter:
    """Fills in the files of messages, in order, and leaves out thinking that would be refused."""

    def __init__(self, origin: str, tokens: ReasoningTokens, show_file: ShowFile) -> None:
        self._origin = origin
        self._tokens = tokens
        self._show_file = show_file
        # Claude binds thinking to all that came before it. Thinking that the app had from Anthropic
        # directly is bound to a file's URL, in whose place the file itself is now sent.
        self._has_replaced_reference = False

    def message(self, message: Json) -> Json | None:
        """Return the message to send, or None if nothing is left of it."""
        content = message.get("content")
        if not (content and isinstance(content, list)):
            return message
        blocks = self._blocks(content)
        return message | {"content": blocks} if blocks else None

    def _blocks(self, blocks: list[Block]) -> list[Json]:
        sent: list[Json] = []
        for block in blocks:
            if isinstance(block, FileSlot):
                self._has_replaced_reference |= block.is_by_reference
                sent += filled(block, self._show_file)
            elif field := SIGNED_FIELD.get(block["type"]):
                is_stale = self._has_replaced_reference and not is_token(block.get(field))
                if not is_stale and (own := unwrapped(block, self._origin, self._tokens)):
                    sent.append(own)
            elif block["type"] == "tool_result":
                sent.append(self._with_content(block))
            elif block["type"] == "document" and block["source"]["type"] == "content":
                sent.append(block | {"source": self._with_content(block["source"])})
            else:
                sent.append(block)
        return sent

    def _with_content(self, holder: Json) -> Json:
        content = holder.get("content")
        return holder | {"content": self._blocks(content)} if isinstance(content, list) else holder


def _loop_lacks_thinking(messages: list[Json]) -> bool:
    """Return whether the messages end in a loop of tool calls that began without thinking."""
    first: set[str] | None = None
    for message in reversed(messages):
        content = message.get("content")
        kinds = {block["type"] for block in content} if isinstance(content, list) else set()
        if message["role"] == "assistant":
            if "tool_use" not in kinds:
                break
            first = kinds
        elif first and message["role"] == "user" and "tool_result" not in kinds:
            break
    return first is not None and first.isdisjoint(SIGNED_FIELD)
