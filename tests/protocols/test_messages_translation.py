"""Anthropic's Messages onto an alias whose provider speaks another protocol."""

from tests.protocols.anthropic_client import (
    CITY,
    HI,
    PATH,
    WEATHER,
    after_its_calls,
    asking,
    body,
    calls_in,
    create,
    events_of,
    inline,
    refused,
    text_in,
    whole_and_streamed,
)
from tests.support import samples
from tests.support.dialects import PROTOCOLS, reply
from tests.support.provider import DONE, call, calls, finish, reasoning, says, text, usage

PDF = samples.pdf("Tides turn twice.")
MARK = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


async def test_settings_become_the_providers_own(app, provider):
    settings = {
        "temperature": 0.5,
        "stop_sequences": ["END"],
        "tools": [WEATHER],
        "tool_choice": {"type": "tool", "name": "weather", "disable_parallel_tool_use": True},
        "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": CITY}},
    }

    await app.post(PATH, body(**settings))

    sent = provider.requests[0].body
    assert (sent["temperature"], sent["stop"], sent["max_tokens"]) == (0.5, ["END"], 500)
    assert sent["tool_choice"] == {"type": "function", "function": {"name": "weather"}}
    assert (sent["parallel_tool_calls"], sent["reasoning_effort"]) == (False, "low")
    assert sent["response_format"]["json_schema"]["schema"]["required"] == ["city"]


async def test_hints_and_the_defaults_of_real_clients_are_accepted(app, provider):
    use = {"type": "tool_use", "id": "a", "name": "weather", "input": {}, "toolset_name": None}
    said = [{"type": "text", "text": "So", "citations": None}, use | {"caller": {"type": "direct"}}]
    fields = {
        "system": [{"type": "text", "text": "Be kind", **MARK}],
        "tools": [
            WEATHER | {"eager_input_streaming": True, "strict": True, "type": "custom"} | MARK
        ],
        "tool_choice": {"type": "auto", "disable_parallel_tool_use": False},
        "thinking": {"type": "disabled"},
        "service_tier": "auto",
        "stop_sequences": [],
        "top_k": None,
        "max_tokens": 64_000,
        "messages": [
            *HI,
            {"role": "assistant", "content": said},
            *asking({"type": "tool_result", "tool_use_id": "a", "is_error": None, **MARK}),
        ],
    }
    for protocol in ("openai_chat", "openai_responses", "gemini", "bedrock"):
        await app.add_provider(provider, protocol=protocol)
        headers = {"anthropic-beta": "structured-outputs-2025-11-13"}

        await app.post(f"{PATH}?beta=true", body(**fields), headers=headers)

        assert "ephemeral" not in str(provider.requests[-1].body)
        assert "anthropic-beta" not in provider.requests[-1].headers


async def test_what_cannot_be_translated_is_refused_by_name(app, provider):
    cited = inline("document", PDF, "application/pdf", citations={"enabled": True})
    cases = {
        "novelty": {"novelty": True},
        "speed": {"speed": "fast"},
        "mcp_servers": {"mcp_servers": [{"type": "url"}]},
        "output_config.task_budget": {"output_config": {"task_budget": {"total": 1}}},
        "tools[0].type": {"tools": [{"type": "bash_20250124", "name": "bash"}]},
        "tools[0].defer_loading": {"tools": [WEATHER | {"defer_loading": True}]},
        "messages[0].content[0].type": {"messages": asking({"type": "hologram"})},
        "messages[0].content[0].citations": {"messages": asking(cited)},
    }
    assert [await refused(app, **fields) for fields in cases.values()] == [*cases]
    await app.add_provider(provider, protocol="openai_responses")
    assert await refused(app, top_k=5) == "top_k"
    assert provider.requests == []


@whole_and_streamed
async def test_a_stop_sequence_ends_the_answer_of_a_provider_that_has_none(app, provider, streams):
    await app.add_provider(provider, protocol="openai_responses")
    provider.script(reply("openai_responses", text="One. END Two."))

    message = await create(app, streams=streams, stop_sequences=["END"])

    assert text_in(message) == "One. "
    assert (message.stop_reason, message.stop_sequence) == ("stop_sequence", "END")


async def test_text_in_the_middle_of_a_call_does_not_break_its_input(app, provider):
    steps = [call("weather", '{"city":'), text("Wait."), call(None, '"Oslo"}', id=None)]
    provider.script([steps, finish("tool_calls"), usage(10, 5), DONE])

    message = await create(app, streams=True, tools=[WEATHER])

    assert (text_in(message), calls_in(message)) == ("Wait.", [("weather", {"city": "Oslo"})])


async def test_images_and_documents_reach_every_protocol_also_from_a_tool(app, provider):
    note = {"type": "content", "content": [{"type": "text", "text": "Moons pull."}]}
    messages = asking(
        inline("document", PDF, "application/pdf", title="Tides"),
        {"type": "document", "source": note, "title": "Notes"},
        {"type": "text", "text": "Draw it."},
    )
    use = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {"city": "Oslo"}}
    drawn = [{"type": "text", "text": "Drawn."}, inline("image", samples.PNG, "image/png")]
    messages.append({"role": "assistant", "content": [use]})
    messages += asking({"type": "tool_result", "tool_use_id": "toolu_1", "content": drawn})
    for protocol in PROTOCOLS:
        await app.add_provider(provider, protocol=protocol)

        await create(app, messages=messages, tools=[WEATHER])

        sent = provider.requests[-1].body
        assert samples.files_in(sent) == [("application/pdf", PDF), ("image/png", samples.PNG)]
        assert all(words in str(sent) for words in ("Moons pull.", "Notes", "Drawn."))


async def test_a_text_document_and_a_search_result_become_text(app, provider):
    note = {"type": "text", "media_type": "text/plain", "data": "Moons pull."}
    found = {"source": "wiki", "title": "Tides", "content": [{"type": "text", "text": "Twice."}]}
    blocks = [
        {"type": "document", "source": note, "title": "Notes"},
        {"type": "search_result"} | found,
    ]

    await create(app, messages=asking(*blocks))

    assert provider.requests[0].body["messages"][0]["content"] == (
        "[Document: Notes]\n\nMoons pull.\n\n[Search result: Tides, from wiki]\nTwice."
    )


async def test_a_long_tool_result_is_sent_whole(app, provider):
    provider.script(calls(("weather", {})))
    first = await create(app, tools=[WEATHER])

    await create(app, tools=[WEATHER], messages=after_its_calls(first, "x" * 50_000))

    assert provider.requests[-1].body["messages"][-1]["content"] == "x" * 50_000


@whole_and_streamed
async def test_a_prefill_is_continued_on_every_protocol(app, provider, streams):
    messages = [*HI, {"role": "assistant", "content": "The city is"}]
    for protocol in PROTOCOLS:
        await app.add_provider(provider, protocol=protocol)
        provider.script(reply(protocol, text=" Oslo."))

        assert text_in(await create(app, streams=streams, messages=messages)) == " Oslo."
        assert "The city is" in str(provider.requests[-1].body)


@whole_and_streamed
async def test_a_model_that_repeats_the_prefill_is_not_heard_to(app, provider, streams):
    messages = [*HI, {"role": "assistant", "content": "The city is"}]
    provider.script(says("The ci", "ty is Os", "lo."), says("The ", "end."), says("The"))

    answers = [text_in(await create(app, streams=streams, messages=messages)) for _ in range(3)]

    assert answers == [" Oslo.", "The end.", "The"]


async def test_a_stream_writes_one_block_at_a_time(app, provider):
    fragments = [call("weather", '{"city":'), call(None, '"Oslo"}', id=None)]
    provider.script([text("Look"), fragments, finish("tool_calls"), usage(10, 5), DONE])

    events = await events_of(app, tools=[WEATHER])

    steps = [(each["type"].removeprefix("content_block_"), each.get("index")) for each in events]
    assert list(dict.fromkeys(steps)) == [
        ("message_start", None),
        *[(step, index) for index in (0, 1) for step in ("start", "delta", "stop")],
        ("message_delta", None),
        ("message_stop", None),
    ]
    assert events[-2]["usage"]["input_tokens"] == 10


@whole_and_streamed
async def test_a_call_that_is_cut_off_is_not_taken_for_one_without_input(app, provider, streams):
    provider.script([reasoning("Hm"), call("weather", '{"ci'), finish("length"), usage(9, 9), DONE])

    message = await create(app, streams=streams, tools=[WEATHER])

    assert message.stop_reason == "max_tokens"
    assert calls_in(message) == [("weather", {"INVALID_JSON": '{"ci'})]


async def test_claude_on_bedrock_caches_only_if_asked_and_takes_a_true_prefill(app, provider):
    await app.add_provider(provider, protocol="bedrock")
    await app.add_model(model="anthropic.claude-sonnet-4-5-20250929-v1:0")
    provider.script(reply("bedrock", text="[1]]"))

    message = await create(app, messages=[*HI, {"role": "assistant", "content": "["}])
    await create(app, system=[{"type": "text", "text": "Be kind", **MARK}])

    prefilled, marked = (each.body for each in provider.requests)
    assert text_in(message) == "[1]]"
    assert prefilled["messages"][-1] == {"role": "assistant", "content": [{"text": "["}]}
    assert ("cachePoint" in str(prefilled), "cachePoint" in str(marked)) == (False, True)
