"""The sampling that a model really gets, after the tenant's parameters and the vendor's rules."""

from typing import Any

from backstay_models.conversations import Conversation
from backstay_models.protocols.registry import PROTOCOLS
from backstay_models.protocols.wire import RequestSpec
from backstay_models.quirks import quirks_of
from backstay_models.targets import Target
from backstay_models.transcript import Sampling

_SECTIONS = ("generationConfig", "inferenceConfig", "additionalModelRequestFields")


def applied_sampling(target: Target, asked: Sampling, *, verbatim: bool = False) -> Sampling:
    """Return the sampling that would be sent. A value of None is left to the provider.

    The values are read from a request that the protocol builds, so that its rules are not repeated
    here.
    """
    conversation = Conversation(None, [], [], None, verbatim=verbatim)
    spec = RequestSpec(target, quirks_of(target), conversation, {}, 1, asked)
    _, body = PROTOCOLS[target.protocol].request(spec)
    sent = dict(body)
    for name in _SECTIONS:
        sent |= body[name] if isinstance(body.get(name), dict) else {}
    return Sampling(_number(sent.get("temperature")), _number(sent.get("top_p", sent.get("topP"))))


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) else None
