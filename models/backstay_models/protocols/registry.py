"""The protocols that a provider can speak, by the name that tenants use."""

from backstay_models.protocols import openai_chat
from backstay_models.protocols.wire import WireProtocol

PROTOCOLS: dict[str, WireProtocol] = {"openai_chat": openai_chat}
DEFAULT_URLS: dict[str, str] = {
    "openai_chat": "https://api.openai.com/v1",
    "openai_responses": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com/v1",
    "gemini": "https://generativelanguage.googleapis.com/v1beta",
    "bedrock": "https://bedrock-runtime.us-east-1.amazonaws.com",
}
