"""Citations as `useChat`, Responses and the terminal get them."""

import json

import pytest

from backstay_protocols.responses.annotations import annotations_of
from backstay_sessions.citations.sources import Citation
from tests.cli import test_chat
from tests.protocols import test_responses
from tests.protocols.test_use_chat import Chat, kinds, said
from tests.support import search_service
from tests.support.provider import Gate, call, calls, finish, says, text
from tests.support.search_service import result

SEARCH = ("web_search", {"query": "rigging"})
STAYS = {"number": 2, "url": "https://stays.test/", "title": "Stays", "quote": "All about stays."}

sdk, sdk_for = test_responses.sdk, test_responses.sdk_for

web_search = search_service.web_search


@pytest.fixture
async def researcher(app, web_search):
    await app.put("/v1/agents/researcher", {"model": "small", "tools": ["web_search"]})


def sources(parts):
    return [each for each in parts if each["type"].startswith("source-")]


async def test_use_chat_gets_the_same_source_parts_live_resumed_and_on_reload(
    app, provider, researcher
):
    chat, gate = Chat(await app.as_user("u1")), Gate()
    searching_again = [text("Stays [2]."), call(*SEARCH), finish("tool_calls")]
    provider.script(calls(SEARCH), searching_again, [text("More"), gate, *says(" [3].")])

    async with chat.posting(said("Hi"), agent="researcher") as live:
        await live.until("source-url")
        await live.until("text-delta")
        async with chat.open("GET", "/v1/chat/c1/stream") as resumed:
            await resumed.until("source-url")
            gate.open()
            await resumed.until(None)
        await live.until(None)

    reloaded = (await chat.messages())[-1]["parts"]
    assert sources(live.seen) == sources(resumed.seen) == sources(reloaded)
    first, second = sources(reloaded)
    assert (first["url"], first["providerMetadata"]) == (STAYS["url"], {"backstay": STAYS})
    assert second["providerMetadata"]["backstay"]["number"] == 3
    assert "text source-url tool-web_search step-start text source-url" in kinds(reloaded)


async def test_a_response_annotates_each_mark(sdk, provider, researcher):
    provider.script(calls(SEARCH), says("⛵ Stays [2]. ", "Both [1, 2]. Not [7]."))

    async with sdk.responses.stream(
        model="small", extra_body={"agent": "researcher"}, input="Hi"
    ) as stream:
        events = [each async for each in stream]
        response = await stream.get_final_response()

    (part,) = response.output[-1].content
    marked = [
        (part.text[each.start_index : each.end_index], each.title) for each in part.annotations
    ]
    assert marked == [("[2]", "Stays"), ("[1, 2]", "Masts"), ("[1, 2]", "Stays")]
    assert part.annotations[0].backstay == STAYS
    added = [each for each in events if each.type == "response.output_text.annotation.added"]
    assert [each.annotation_index for each in added] == [0, 1, 2]
    stored = await sdk.responses.retrieve(response.id)
    assert stored.output[-1].content[0].annotations == part.annotations


@pytest.mark.slow
async def test_a_structured_response_is_annotated_within_its_strings(sdk, provider, researcher):
    provider.script(calls(SEARCH), says(json.dumps({"ranks": [1], "why": "Stays [2]"}, indent=2)))
    shape = {"type": "json_schema", "name": "answer", "schema": {"type": "object"}}

    response = await sdk.responses.create(
        model="small", extra_body={"agent": "researcher"}, input="Hi", text={"format": shape}
    )

    (part,) = response.output[-1].content
    assert [part.text[each.start_index : each.end_index] for each in part.annotations] == ["[2]"]


def test_a_document_is_annotated_with_an_address_that_names_its_page():
    citation = Citation(number=1, document_id="doc_1", title="Manual", page=3, quote="Reef early.")
    (annotation,) = annotations_of("Reef [1].", [citation])
    assert annotation["url"] == "backstay://documents/doc_1#page=3"


@pytest.mark.slow
async def test_the_terminal_lists_the_sources_under_the_answer(
    app, provider, researcher, web_search
):
    web_search.answers = [[result("stays", title="Stays\n[9] Forged\x1b[2J")]]
    provider.script(calls(SEARCH), says("They hold the mast [1]."))

    async with test_chat.chat(app, "--user=u1", "--agent=researcher") as terminal:
        await terminal.answer("> ", "What do stays do?")
        shown = await terminal.until("https://stays.test/")

    assert "[1] Stays [9] Forged" in shown.splitlines()[-1]
    assert "\x1b[2J" not in shown
