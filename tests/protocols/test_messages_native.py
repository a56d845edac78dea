"""Anthropic's Messages onto an alias whose provider speaks that protocol."""

import json

import pytest

from tests.protocols.anthropic_client import (
    HI,
    PATH,
    WEATHER,
    asking,
    block,
    body,
    calls_in,
    create,
    events_of,
    inline,
    refused,
    stream_of,
    text_in,
    whole_and_streamed,
)
from tests.support import samples
from tests.support.dialects import reply

MARK = {"cache_control": {"type": "ephemeral"}}
HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 3}
WITH_FEE = {"input": "1", "output": "2", "fees": {"web_search": "0.01"}}
CITATION = {"type": "char_location", "cited_text": "Moons", "document_index": 0}
COUNTS = {"input_tokens": 10, "cache_creation_input_tokens": 3, "output_tokens": 1}
START = {
    "type": "message_start",
    "message": {"id": "msg_1", "model": "claude-real", "usage": COUNTS, "mood": "calm"},
}
STOP = {"type": "message_stop"}


@pytest.fixture(autouse=True)
async def claude(app, provider):
    await app.add_provider(provider, protocol="anthropic")


def ending(**usage):
    delta = {"stop_reason": "stop_sequence", "stop_sequence": "END"}
    return {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 5, **usage}}


async def test_the_body_goes_as_it_is(app, provider):
    pdf = samples.pdf("Tides turn twice.")
    cited = inline("document", pdf, "application/pdf", citations={"enabled": True}, **MARK)
    lookalike = {"file_id": "mine", **HOUR}
    fields = body(
        system=[{"type": "text", "text": "Be kind", **MARK}],
        messages=[
            *asking(cited, {"type": "hologram", "depth": 3}),
            {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "input": lookalike}]},
        ],
        tools=[WEATHER, {"type": "bash_20250124", "name": "bash"}],
        context_management={"edits": [{"type": "clear_tool_uses_20250919"}]},
        service_tier="standard_only",
        novelty={"level": 3},
    )

    await app.post(PATH, fields)

    (sent,) = provider.requests
    assert sent.body == fields | {"model": "small-v1", "stream": True}
    assert sent.headers["x-api-key"] == "sk-test"


async def test_unknown_events_and_fields_come_back_without_the_real_name_or_cost(app, provider):
    words = [{"type": "text_delta", "text": half} for half in ("Hi \ud83c", "\udf89")]
    cites = {"type": "citations_delta", "citation": CITATION}
    events = [
        START,
        *block(0, {"type": "hologram", "depth": "1"}, {"type": "hologram_delta", "depth": "2"}),
        *block(1, {"type": "text", "text": ""}, cites, *words),
        {"type": "weather_report", "served_by": "claude-real"},
        ending(cost=0.5, novel_count=2) | {"context_management": {"applied_edits": []}},
        STOP,
    ]
    steps = [b"data: %b\n\n" % json.dumps(event).encode() for event in events]
    provider.script(steps, steps)

    whole, streamed = await app.post(PATH, body()), await events_of(app)

    counts = COUNTS | {"cache_read_input_tokens": 0, "output_tokens": 5, "novel_count": 2}
    assert whole == {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "small",
        "mood": "calm",
        "content": [
            {"type": "hologram", "depth": "12"},
            {"type": "text", "text": "Hi 🎉", "citations": [CITATION]},
        ],
        "stop_reason": "stop_sequence",
        "stop_sequence": "END",
        "context_management": {"applied_edits": []},
        "usage": counts,
    }
    words[0]["text"], words[1]["text"] = "Hi ", "🎉"
    assert streamed[1:-3] == events[1:-3]
    assert streamed[-3:] == [
        events[-3] | {"served_by": "small"},
        events[-2] | {"usage": counts},
        STOP,
    ]
    assert (streamed[0]["message"]["model"], streamed[0]["message"]["mood"]) == ("small", "calm")


@whole_and_streamed
async def test_a_provider_that_ignores_stream_is_understood(app, provider, streams):
    content = [
        {"type": "thinking", "thinking": "Hm.", "signature": "sig"},
        {"type": "text", "text": "Looking."},
        {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {"city": "Oslo"}},
    ]
    whole = START["message"] | {"type": "message", "content": content, "stop_reason": "tool_use"}
    provider.script([json.dumps(whole).encode()])

    message = await create(app, streams=streams)

    assert (message.content[0].thinking, text_in(message)) == ("Hm.", "Looking.")
    assert (calls_in(message), message.stop_reason) == ([("weather", {"city": "Oslo"})], "tool_use")


async def test_an_overload_after_the_first_event_is_retried_unseen(app, provider):
    await app.add_model("spare")
    await app.add_model(fallbacks=["spare"])
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    provider.script(stream_of(START, {"type": "ping"}, overloaded), reply("anthropic", text="Hi"))

    events = await events_of(app)

    assert [each["message"]["model"] for each in events if "message" in each] == ["spare"]
    assert (events[-1], await app.charges()) == (STOP, [20])


async def test_what_would_change_the_price_unseen_is_refused_by_name(app, provider):
    def result(*content):
        return asking({"type": "tool_result", "tool_use_id": "a", "content": list(content)})

    theirs = {
        "type": "document",
        "source": {"type": "file", "file_id": "file_011CNha8iCJcU1wXNR6q4V8w"},
    }
    linked = {"type": "document", "source": {"type": "url", "url": "https://a.test/a.pdf"}}
    added = {"type": "tool_addition", "tool": {"definition": {"type": "code_execution_20250825"}}}
    first = "messages[0].content[0]"
    cases = {
        "speed": {"speed": "fast"},
        "service_tier": {"service_tier": "priority"},
        "inference_geo": {"inference_geo": "us"},
        "fallbacks": {"fallbacks": "default"},
        "container": {"container": "container_1"},
        "thread": {"thread": {"type": "continue", "previous_message_id": "msg_1"}},
        "mcp_servers": {"mcp_servers": [{"type": "url"}]},
        "compaction": {"compaction": {"type": "summarize"}},
        "context_management.edits[0].type": {
            "context_management": {"edits": [{"type": "compact_20260112"}]}
        },
        "cache_control.ttl": HOUR,
        "system[0].cache_control.ttl": {"system": [{"type": "text", "text": "A", **HOUR}]},
        "tools[0].cache_control.ttl": {"tools": [WEATHER | HOUR]},
        f"{first}.content[0].cache_control.ttl": {
            "messages": result(inline("image", samples.PNG, "image/png", **HOUR))
        },
        "tools[0].type": {"tools": [SEARCH]},
        "tools[1].type": {"tools": [WEATHER, {"type": "web_fetch_20250910", "max_uses": 1}]},
        f"{first}.tool.definition.type": {
            "messages": [{"role": "system", "content": [added]}, *HI]
        },
        f"{first}.content[0].source.file_id": {"messages": result(theirs)},
        f"{first}.file_id": {"messages": asking({"type": "container_upload", "file_id": "file_1"})},
        f"{first}.content.source": {"messages": asking({"type": "novel", "content": linked})},
    }
    assert [await refused(app, **fields) for fields in cases.values()] == [*cases]
    assert provider.requests == []


async def test_a_rate_that_the_alias_sets_and_so_has_priced_is_accepted(app, provider):
    await app.add_model(parameters={"inference_geo": "us"})

    await app.post(PATH, body(inference_geo="us"))

    assert provider.requests[0].body["inference_geo"] == "us"


async def test_each_web_search_is_held_for_and_charged(app, provider):
    await app.add_model(price=WITH_FEE)
    await app.grant(25_000, "u2")
    searched = ending(server_tool_use={"web_search_requests": 2})
    provider.script(stream_of(START, *block(0, {"type": "text", "text": "Found."}), searched, STOP))

    assert await refused(app, tools=[SEARCH | {"max_uses": None}]) == "tools[0].max_uses"
    newer = SEARCH | {"type": "web_search_20260209"}
    assert await refused(app, tools=[newer]) == "tools[0].allowed_callers"
    await app.post(PATH, body(tools=[SEARCH], metadata={"user_id": "u2"}), expect=402)
    message = await create(app, tools=[SEARCH])

    assert message.usage.server_tool_use.web_search_requests == 2
    assert await app.charges() == [13 + 2 * 5 + 2 * 10_000]


async def test_betas_pass_unless_they_could_raise_the_price(app, provider):
    betas = ["interleaved-thinking-2025-05-14", "context-1m-2025-08-07", "fast-mode-2026-02-01"]
    tier = {"above_input_tokens": 200_000, "input": "2", "output": "3"}

    await create(app, betas=betas)
    await app.add_model(price={"input": "1", "output": "2", "tiers": [tier]})
    await create(app, betas=betas)

    sent = [each.headers["anthropic-beta"].split(",") for each in provider.requests]
    assert sent == [betas[:1], betas[:2]]


async def test_a_thinking_budget_shrinks_with_the_cap(app, provider):
    await app.add_model(max_output_tokens=4000)

    await create(app, max_tokens=9000, thinking={"type": "enabled", "budget_tokens": 8000})

    sent = provider.requests[0].body
    assert 1024 <= sent["thinking"]["budget_tokens"] < sent["max_tokens"] == 4000
