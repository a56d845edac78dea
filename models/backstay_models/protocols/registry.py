"""The protocols that a provider can speak, by the name that tenants use."""

from backstay_models.protocols import openai_chat
from backstay_models.protocols.wire import WireProtocol

PROTOCOLS: dict[str, WireProtocol] = {"openai_chat": openai_chat}
