"""Damaged bodies, sent to Anthropic's Messages on both of its paths to a provider."""

import copy
import json
import random

import pytest

from tests.protocols.anthropic_client import CITY, PATH, WEATHER, asking, body, inline
from tests.support import samples

MARK = {"cache_control": {"type": "ephemeral", "ttl": "5m"}}
WORDS = {"type": "text", "text": "Hi", **MARK}
PARTS = [
    WORDS,
    inline("image", samples.PNG, "image/png"),
    {"type": "document", "source": {"type": "text", "data": "A"}, "title": "T", "context": "C"},
    {"type": "document", "source": {"type": "content", "content": [WORDS]}},
    {"type": "search_result", "source": "S", "title": "T", "content": [WORDS]},
]
ANSWER = [
    {"type": "thinking", "thinking": "Hm.", "signature": "sig"},
    {"type": "redacted_thinking", "data": "backstay1_AAAA"},
    {"type": "tool_use", "id": "a", "name": "weather", "input": {"city": "Oslo"}},
]
SOUND = body(
    stream=False,
    system=[WORDS],
    messages=[
        *asking(*PARTS),
        {"role": "system", "content": [WORDS]},
        {"role": "assistant", "content": ANSWER},
        *asking({"type": "tool_result", "tool_use_id": "a", "is_error": False, "content": PARTS}),
    ],
    tools=[WEATHER | {"type": "custom", "strict": True, "input_examples": [{"city": "Oslo"}]}],
    tool_choice={"type": "auto", "disable_parallel_tool_use": False},
    thinking={"type": "adaptive", "display": "summarized"},
    output_config={"effort": "low", "format": {"type": "json_schema", "schema": CITY}},
    context_management={"edits": [{"type": "clear_thinking_20251015"}]},
    stop_sequences=["END"],
    temperature=1,
    service_tier="auto",
    **MARK,
)
# None of these is a URL, so the server is never asked to fetch anything.
ODD = [None, True, 0, -1, 0.5, 2**63, 1e308, "", " ", "\0", "\ud800", "字🎉", "x" * 5000, [], {}]
ODD += [
    [None],
    [[]],
    [{}],
    {"type": []},
    [{"type": {}}],
    {"type": "image"},
    WORDS,
    [WORDS],
    *ANSWER,
]
ODD += ["text", "image", "document", "tool_use", "tool_result", "thinking", "content", "file"]
ODD += ["user", "assistant", "system", "enabled", "tool", "web_search_20250305", "backstay1_é"]


def places(value):
    """Yield each container in a document, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def damaged(chance):
    document = json.loads(json.dumps(SOUND))
    for _ in range(chance.randint(1, 2)):
        holder, key = chance.choice([*places(document)])
        if chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(chance.choice(ODD))
    return document


@pytest.mark.parametrize("protocol", ["anthropic", "openai_chat"])
@pytest.mark.parametrize("count", [40, pytest.param(1500, marks=pytest.mark.slow)])
async def test_a_damaged_body_is_answered_or_gets_a_clean_400(app, provider, protocol, count):
    await app.add_provider(provider, protocol=protocol)
    await app.post(PATH, SOUND)
    chance, statuses = random.Random(count), set()

    for document in [None, [], "Hi", {}, *(damaged(chance) for _ in range(count))]:
        path = chance.choice([PATH, f"{PATH}/count_tokens"])
        headers = {"Backstay-User": "u1", "content-type": "application/json"}
        answer = await app.request("POST", path, headers=headers, content=json.dumps(document))

        statuses.add(answer.status_code)
        assert answer.status_code in (200, 400), (document, answer.text)
        if answer.status_code == 400:
            assert answer.json()["error"]["type"] == "invalid_request_error"
    assert statuses == {200, 400}
