"""What a gateway adds to each chat protocol: fields with a price, and the tenant's cost."""

import json
import re

import pytest

from tests.protocols.completions import HI
from tests.protocols.test_chat_completions_files import data_url
from tests.support import samples
from tests.support.dialects import framed
from tests.support.provider import DONE

REQUESTS = {
    "openai_chat": ("/openai/v1/chat/completions", {"messages": HI}),
    "anthropic": ("/anthropic/v1/messages", {"messages": HI, "max_tokens": 50}),
    "openai_responses": ("/openai/v1/responses", {"input": "Hi", "store": False}),
}
PRICED = {
    "provider": {"sort": "throughput"},
    "providerOptions": {"gateway": {"order": ["dearer"]}},
    "plugins": [{"id": "web"}],
    "enable_search": True,
    "speed": "fast",
    "service_tier": "priority",
    "modalities": ["image", "text"],
    "num_predict": 100_000,
    "cache_control": {"type": "ephemeral", "ttl": "1h"},
}
PRIVATE = {"provider": "Secret Cloud", "cost": 0.123, "routing": {"model_id": "secret-2026"}}
NAMED = {"model": "secret-2026", **PRIVATE}

each_protocol = pytest.mark.parametrize("protocol", REQUESTS)


async def send(app, protocol, **fields):
    path, body = REQUESTS[protocol]
    headers = {"backstay-user": "u1"}
    return await app.request("POST", path, {"model": "small", **body, **fields}, headers=headers)


def answer_of(protocol):
    counts = {"input_tokens": 10, "output_tokens": 5, "is_byok": True, "total_price": 0.123}
    if protocol == "openai_chat":
        choice = {"index": 0, "delta": {"content": "Hello"}, "finish_reason": "stop"}
        return [framed(protocol, NAMED | {"choices": [choice], "usage": counts}), DONE]
    if protocol == "anthropic":
        delta = {"type": "text_delta", "text": "Hello"}
        events = [
            {"type": "message_start", "message": NAMED | {"usage": counts}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "gateway.report", **NAMED},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": counts},
            {"type": "message_stop"},
        ]
    else:
        item = {"type": "message", "content": [{"type": "output_text", "text": "Hello"}]}
        ended = NAMED | {"status": "completed", "output": [item], "usage": counts}
        events = [
            {"type": "response.created", "response": NAMED},
            {"type": "response.output_text.delta", "output_index": 0, "delta": "Hello"},
            {"type": "gateway.report", **NAMED},
            {"type": "response.completed", "response": ended},
        ]
    return [framed(protocol, event) for event in events]


@each_protocol
async def test_a_field_with_a_price_passes_only_if_the_alias_has_it(app, provider, protocol):
    await app.add_provider(provider, protocol=protocol)

    for name, value in PRICED.items():
        response = await send(app, protocol, **{name: value})
        assert (name, response.status_code, name in response.text) == (name, 400, True)
    assert provider.requests == []

    own = {name: PRICED[name] for name in ("provider", "service_tier")}
    await app.add_model(parameters=own)
    assert (await send(app, protocol, **own)).status_code == 200
    assert own.items() <= provider.requests[0].body.items()


@each_protocol
async def test_an_answer_has_no_cost_vendor_or_real_model(app, provider, protocol):
    await app.add_provider(provider, protocol=protocol)
    provider.script(answer_of(protocol), answer_of(protocol))

    for stream in (False, True):
        text = (await send(app, protocol, stream=stream)).text

        assert "Hello" in text
        assert [word for word in ("ecret", "0.123", "byok") if word in text] == []


@pytest.mark.parametrize("protocol", ["openai_chat", "openai_responses"])
async def test_a_responses_image_keeps_its_detail_on_openais_protocols(app, provider, protocol):
    await app.add_provider(provider, protocol=protocol)
    image = {"type": "input_image", "image_url": data_url(samples.PNG)}
    parts = [image | {"detail": detail} for detail in ("low", "high", "original")]

    response = await send(app, "openai_responses", input=[{"role": "user", "content": parts}])

    assert response.status_code == 200
    sent = json.dumps(provider.requests[0].body)
    assert re.findall(r'"detail": "(low|high|original)"', sent) == ["low", "high"]
