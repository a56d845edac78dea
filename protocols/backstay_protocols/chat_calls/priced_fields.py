"""Refuses the fields of a client's own body that would change its price in any of the protocols.

Gateways and local servers take the same fields of their own, whichever protocol they are called in.
"""

from typing import Any

from backstay_models.aliases import Route
from backstay_models.streams.readers import value_at
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.common.errors import invalid

_ON_AN_ALIAS = "Make an alias with that price, and set it in the alias's `parameters`."
_USE_THE_CAP = "Use the protocol's own fields for the length and the number of answers."
_LEAVE_OUT = "Leave it out."
# The text says what to do instead.
_PRICED = {
    **dict.fromkeys(("service_tier", "speed", "inference_geo"), _ON_AN_ALIAS),
    **dict.fromkeys(("provider", "providerOptions", "route", "preset", "plugins"), _ON_AN_ALIAS),
    **dict.fromkeys(("web_search_options", "search_parameters", "enable_search"), _ON_AN_ALIAS),
    **dict.fromkeys(("models", "fallbacks"), "Set the alias's `fallbacks`."),
    **dict.fromkeys(("max_new_tokens", "n_predict", "num_predict"), _USE_THE_CAP),
    **dict.fromkeys(("best_of", "n_cmpl", "num_return_sequences", "use_beam_search"), _USE_THE_CAP),
    **dict.fromkeys(("audio", "modalities", "image_config", "prediction"), _LEAVE_OUT),
    **dict.fromkeys(("mcp_servers", "compound_custom", "enable_code_interpreter"), _LEAVE_OUT),
}
# With these values, the fields above ask for nothing.
_HARMLESS: dict[str, tuple[Any, ...]] = {
    "service_tier": ("auto", "default", "standard_only"),
    "speed": ("standard",),
    "provider": ({},),
    "providerOptions": ({},),
    "inference_geo": ("global",),
    "fallbacks": ({"type": "disabled"},),
    "modalities": (["text"],),
    "best_of": (1,),
    "search_parameters": ({"mode": "off"},),
}
_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint", "prompt_cache_options")
_DEFAULT_LIFETIMES = (None, "5m", "30m")  # A cache that is kept for longer costs more to write.


def asks_for_something(name: str, value: object) -> bool:
    return value not in (None, False, [], *_HARMLESS.get(name, ()))


def refuse_priced_fields(fields: Json, route: Route) -> None:
    """Raise `FieldError` for the first such field, unless the alias sets the same value itself."""
    for name, remedy in _PRICED.items():
        value = fields.get(name)
        if asks_for_something(name, value) and value != route.model.parameters.get(name):
            raise invalid(name, f"`{name}` would change the call's price. {remedy}")
    if value_at(fields, "extra_body", "google", "cached_content"):
        raise invalid("extra_body", f"Cached content is input that cannot be counted. {_LEAVE_OUT}")
    refuse_long_cache(fields, "")


def refuse_long_cache(fields: Json, within: str) -> None:
    for name in _CACHE_MARKS:
        if name in fields and value_at(fields, name, "ttl") not in _DEFAULT_LIFETIMES:
            raise invalid(within + name, f"This `ttl` would change the call's price. {_LEAVE_OUT}")
