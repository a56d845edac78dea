"""The signatures of thinking blocks, which say which model may be sent the thinking again.

Every signature that Backstay gives out is a token of `chat_calls.reasoning`. A provider's own
signature is put inside one too, since the next request may go to another model, which would refuse
it. A signature that is no token came from Anthropic directly, before the app moved.
"""

from backstay_protocols.chat_calls.reasoning import ReasoningTokens, is_token
from backstay_protocols.chat_calls.requests import Json

# This names the field that holds the signature, for each type of block that has one.
SIGNED_FIELD = {"thinking": "signature", "redacted_thinking": "data"}

_OWN = "own_signature"


def wrapped(signature: object, origin: str, tokens: ReasoningTokens) -> str:
    """Return the token for a signature that a provider of this protocol wrote."""
    return tokens.write(origin, {_OWN: signature})


def unwrapped(block: Json, origin: str, tokens: ReasoningTokens) -> Json | None:
    """Return a thinking block as the model at `origin` takes it, or None if it would refuse it."""
    field = SIGNED_FIELD[block["type"]]
    signature = block.get(field)
    if not is_token(signature):
        return block if signature else None
    carried = tokens.read(signature)
    if carried and carried.origin == origin and _OWN in (carried.opaque or {}):
        return block | {field: carried.opaque[_OWN]}
    return None
