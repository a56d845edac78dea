"""How providers that share a protocol differ."""

from functools import lru_cache
from urllib.parse import urlsplit

from msgspec import Struct


class Quirks(Struct, frozen=True):
    output_cap: str = "max_tokens"
    key_header: str | None = None  # None sends the key as a bearer token
    takes_stream_options: bool = True
    needs_reasoning_back: bool = False
    needs_short_call_ids: bool = False
    needs_assistant_after_results: bool = False


_AZURE = Quirks(output_cap="max_completion_tokens", key_header="api-key")
_REASONER = Quirks(needs_reasoning_back=True)

_BY_DOMAIN = {
    "openai.com": Quirks(output_cap="max_completion_tokens"),
    "openai.azure.com": _AZURE,
    "openai.azure.us": _AZURE,
    "cognitiveservices.azure.com": _AZURE,
    "services.ai.azure.com": _AZURE,
    "api.cognitive.microsoft.com": _AZURE,
    # Mistral reports usage without being asked, and refuses fields it does not know.
    "mistral.ai": Quirks(
        takes_stream_options=False, needs_short_call_ids=True, needs_assistant_after_results=True
    ),
    "deepseek.com": _REASONER,
    "moonshot.ai": _REASONER,
    "moonshot.cn": _REASONER,
}


@lru_cache(maxsize=1024)
def quirks_of(base_url: str) -> Quirks:
    host = f".{urlsplit(base_url).hostname}"
    matches = (quirks for domain, quirks in _BY_DOMAIN.items() if host.endswith(f".{domain}"))
    return next(matches, Quirks())
