"""A client's own request, sent on to a provider that speaks the client's protocol."""

from typing import Any

from msgspec import Raw, Struct

from backstay_models.conversations import Conversation
from backstay_models.protocols import claude
from backstay_models.protocols.openai_responses import ENCRYPTED_REASONING
from backstay_models.requests import RenderedPrompt
from backstay_models.streams.readers import value_at
from backstay_models.targets import Target
from backstay_models.transcript import Form, Prompt, Sampling
from backstay_models.unicode import encode_json
from backstay_models.usage import likely_tokens

# These decide which model is priced, how much it may write, and how its usage is reported.
_OURS = (
    {"model", "models", "fallbacks", "stream", "stream_options", "store", "background"}
    | {"max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict"}
    | {"n", "best_of"}
)
# For these, the model's `parameters` are only defaults. For any other field they are final.
_CLIENTS = (
    {"tool_choice", "parallel_tool_calls", "stop", "stop_sequences"}
    | {"response_format", "text", "output_config", "include"}
    | {"reasoning_effort", "reasoning", "thinking"}
)


class NativeRequest(Struct, frozen=True):
    """A body in the provider's own protocol, with what is needed to hold credit for it.

    The caller has refused any field that would change the price unseen.
    """

    body: dict[str, Any]
    headers: dict[str, str] = {}  # The names are in lower case.
    answers: int = 1  # Only Chat Completions can give several.
    # The body has placeholders for these files. See the same fields of `RenderedPrompt`.
    file_forms: list[tuple[str, Form]] = []
    file_tokens: int = 0
    unseen_tokens: int = 0
    # The provider's own tools may be used this often. Each key is the name of a fee.
    uses: dict[str, int] = {}
    passes: int = 1  # Between those uses, the model may read its input this many times.


def render_native(native: NativeRequest, prompt: Prompt, target: Target) -> RenderedPrompt:
    """Merge the client's body with the model's parameters, and estimate its tokens."""
    body = {name: value for name, value in native.body.items() if name not in _OURS}
    parameters = dict(target.parameters)
    for name in parameters.keys() & body.keys():
        if name not in _CLIENTS or body[name] is None:
            del body[name]
        elif name in ("text", "output_config", "reasoning"):
            own, asked = parameters[name], body[name]
            body[name] = own | asked if type(own) is type(asked) is dict else asked
    if native.answers > 1:
        body["n"] = native.answers
    if target.protocol == "anthropic":
        _obey_claude(body, parameters)
    elif target.protocol == "openai_responses" and "reasoning" in (body | parameters):
        include = body.get("include", parameters.get("include"))
        include = include if isinstance(include, list) else []
        body["include"] = include + [ENCRYPTED_REASONING] * (ENCRYPTED_REASONING not in include)
    fields = {name: Raw(encode_json(value)) for name, value in body.items()}
    return RenderedPrompt(
        conversation=Conversation(None, [], prompt.tools, None, verbatim=True),
        fields=fields,
        tokens=likely_tokens(sum(map(len, fields.values()))) + native.file_tokens,
        file_ids=sorted({id for id, _ in native.file_forms}),
        dropped=[],
        tool_names={},
        argument_aliases={},
        sampling=Sampling(),
        file_forms=native.file_forms,
        file_tokens=native.file_tokens,
        unseen_tokens=native.unseen_tokens,
        parameters=parameters,
        headers=native.headers,
        answers=native.answers,
    )


def _obey_claude(body: dict[str, Any], parameters: dict[str, Any]) -> None:
    """Keep the model's parameters from making the client's request one that Claude refuses."""
    if "thinking" in body:
        # Among the parameters, its budget is fitted to the cap on output.
        parameters["thinking"] = body.pop("thinking")
        if claude.thinks(parameters):
            claude.remove_sampling(parameters)
        return
    messages = body.get("messages")
    last = messages[-1] if isinstance(messages, list) and messages else None
    is_forced = value_at(body, "tool_choice", "type") in ("any", "tool")
    if is_forced or value_at(last, "role") == "assistant":
        parameters.pop("thinking", None)
    if claude.thinks(parameters) or parameters.keys() & {"temperature", "top_p"}:
        claude.remove_sampling(body)
