"""Damaged requests to `useChat` and OpenAI's routes, which the OpenAPI document leaves out.

The variables of `test_any_input.py` make this search longer or different too.
"""

import asyncio
import itertools
import json
import re
from collections import Counter
from urllib.parse import quote

import pytest
from aiohttp import web
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.api.test_any_input import EXAMPLES, SEED
from tests.api.walled import ESCAPED, serve_walled
from tests.connectors.test_any_text import places
from tests.protocols.test_responses import CITY, PATH, PNG, WEATHER
from tests.protocols.test_use_chat import REGENERATE, attached, said
from tests.support import samples
from tests.support.files import upload
from tests.support.media import MediaProvider, wav
from tests.support.open_responses import SPEC, documents_in, faults_in
from tests.support.provider import calls, says
from tests.support.tool_server import offer_client_tool

pytestmark = [pytest.mark.slow, pytest.mark.timeout(60 * EXAMPLES)]

ODD_TEXT = ["", " ", "\0", "a\0b", "\ud800", "a\n", "a/b", "..", "%", "me", "字🎉", "#", "(", "{"]
ODD_TEXT += ["x" * 300, "x" * 10_000, "[]", "1e999", '{"a": "\\u0000"}', "https://a.test/a"]
ODD_TEXT += ["data:,", "data:;base64,", "data:a/b;base64,é", "data:a/b;base64,QQ==", "data:a/b,%00"]
ODD_NUMBERS = [0, -1, 0.5, 2**31, 2**63, -(2**64), 10**400, 1e308, float("nan")]
WORDS = st.sampled_from(ODD_TEXT) | st.text()
VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from(ODD_NUMBERS) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=4,
)
HEADERS = [
    {name: value}
    for name in ("idempotency-key", "backstay-user", "content-type", "accept")
    for value in (b"", b"k", b"me", b"u2", b"a/b", b"x" * 300, b"\xff")
]
HEADERS += [{}] * 3 * len(HEADERS)
EVENLY = st.randoms(use_true_random=True)  # `sampled_from` would keep to the first few


def calls_each_tool_once(body):
    names = [tool["function"]["name"] for tool in body.get("tools", [])]
    if names and body["messages"][-1]["role"] == "user":
        return calls(*((name, {"title": "A", "city": "Oslo"}) for name in names))
    return says('{"city": "Oslo"}')


# Each of these sets its scene, and returns a path with a body that would succeed there.


async def chat_message(client, id, file):
    stored = {"type": "file", "url": "", "providerMetadata": {"backstay": {"file_id": file}}}
    picture = attached(b"", "a.png") | {"url": PNG, "mediaType": "image/png"}
    message = said("Hi", "m1", stored, picture, {"type": "data-mood", "data": 1})
    body = {"id": id, "user": "u1", "model": "small", "trigger": "submit-message"}
    return "/v1/chat", body | {"messages": [message]}


async def chat_so_far(client, id, **choice):
    body = {"id": id, "user": "u1", "messages": [said("Hi")], **choice}
    assert (await client.request("POST", "/v1/chat", body)).status_code == 200
    return body, (await client.get(f"/v1/chat/{id}/messages?user=u1"))[-1]


async def chat_edit(client, id, file):
    body, answer = await chat_so_far(client, id, model="small")
    return "/v1/chat", body | {"messages": [answer, said("Hello")], "messageId": "m1"}


async def chat_regeneration(client, id, file):
    body, answer = await chat_so_far(client, id, model="small")
    return "/v1/chat", body | REGENERATE | {"messageId": answer["id"]}


async def chat_verdict_and_result(client, id, file):
    body, answer = await chat_so_far(client, id, agent="helper")
    asked, picked = (part for part in answer["parts"] if "toolCallId" in part)
    asked["approval"] |= {"approved": False, "reason": "No."}
    picked |= {"state": "output-available", "output": {"a": "b"}, "errorText": "No."}
    return "/v1/chat", body | {"messages": [answer]}


async def response_message(client, id, file):
    content = [
        {"type": "input_text", "text": "Hi"},
        {"type": "input_image", "image_url": PNG, "detail": "auto"},
        {"type": "input_file", "file_data": PNG, "filename": "a.png"},
        {"type": "input_file", "file_id": file},
    ]
    return PATH, {
        "model": "small",
        "user": "u1",
        "input": [{"type": "message", "role": "user", "content": content}],
        "stream": True,
        "background": False,
        "metadata": {"a": "b"},
        "prompt_cache_key": "a",
        "include": ["reasoning.encrypted_content"],
        "max_output_tokens": 100,
        "temperature": 0.5,
        "top_p": 0.5,
    }


async def response_with_history(client, id, file):
    history = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": "Weather?"},
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "Sunny."},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Sunny."}]},
        {"role": "user", "content": "And now?"},
    ]
    return PATH, {"model": "small", "safety_identifier": "u1", "input": history}


async def response_with_schemas(client, id, file):
    shape = {"type": "json_schema", "name": "a", "description": "A city.", "schema": CITY}
    return PATH, {
        "model": "small",
        "user": "u1",
        "input": "Hi",
        "instructions": "Be brief.",
        "tools": [WEATHER | {"description": "Looks.", "strict": True}],
        "tool_choice": {"type": "function", "name": "weather"},
        "parallel_tool_calls": False,
        "reasoning": {"effort": "low"},
        "text": {"format": shape},
    }


async def response_with_an_output(client, id, file):
    first = await client.post(PATH, body := {"agent": "picker", "user": "u1", "input": "Hi"})
    output = {"type": "function_call_output", "call_id": first["output"][-1]["call_id"]}
    input = [output | {"output": [{"type": "input_text", "text": "Teal."}]}]
    return PATH, body | {"previous_response_id": first["id"], "input": input}


async def response_with_its_history_resent(client, id, file):
    question = {"role": "user", "content": "Hi"}
    first = await client.post(PATH, (body := {"agent": "picker", "user": "u1"}) | {"input": "Hi"})
    output = {"type": "function_call_output", "call_id": first["output"][-1]["call_id"]}
    return PATH, body | {"input": [question, *first["output"], output | {"output": "Teal."}]}


async def response_with_a_reference(client, id, file):
    first = await client.post(PATH, body := {"model": "small", "user": "u1", "input": "Hi"})
    reference = {"type": "item_reference", "id": first["output"][0]["id"]}
    return PATH, body | {"input": [reference, {"role": "user", "content": "So?"}]}


async def compaction(client, id, file):
    first = await client.post(PATH, body := {"model": "small", "user": "u1", "input": "Hi"})
    return f"{PATH}/compact", body | {"previous_response_id": first["id"]}


async def response_after_a_compaction(client, id, file):
    compacted = await client.post(*await compaction(client, id, file))
    input = [*compacted["output"], {"role": "user", "content": "So?"}]
    return PATH, {"model": "small", "user": "u1", "input": input}


SCENES = [
    chat_message,
    chat_edit,
    chat_regeneration,
    chat_verdict_and_result,
    response_message,
    response_with_history,
    response_with_schemas,
    response_with_an_output,
    response_with_its_history_resent,
    response_with_a_reference,
    compaction,
    response_after_a_compaction,
]


async def chat_calls(client, file):
    """Return a path and a good body for each way to chat with nothing stored."""
    call = {"id": "c", "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    picture = {"type": "image_url", "image_url": {"url": PNG}}
    completion = {
        "user": "u1",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Hi"}, picture]},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "Sunny."},
        ],
        "tools": [{"type": "function", "function": {"name": "weather", "parameters": CITY}}],
        "tool_choice": "auto",
        "response_format": {"type": "json_schema", "json_schema": {"name": "a", "schema": CITY}},
        "max_tokens": 100,
        "n": 1,
        "stop": ["."],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    bodies = [("/openai/v1/chat/completions", completion)]
    for scene in (response_message, response_with_history, response_with_schemas):
        bodies.append((PATH, (await scene(client, "", file))[1] | {"store": False}))
    models = ("small", "openai_responses", "gemini")
    return [(path, body | {"model": model}) for path, body in bodies for model in models]


TRANSCRIPTIONS = "/openai/v1/audio/transcriptions"
MEDIA_CALLS = [
    ("/openai/v1/embeddings", {"model": "embedding", "input": ["a", "b"], "dimensions": 2}),
    ("/openai/v1/embeddings", {"model": "embedding", "input": [[1]], "encoding_format": "base64"}),
    ("/openai/v1/images/generations", {"model": "image", "prompt": "A cat.", "n": 1}),
    ("/openai/v1/audio/speech", {"model": "speech", "input": "Hi", "voice": "a", "speed": 1}),
    (TRANSCRIPTIONS, {"model": "transcription", "response_format": "json", "language": "en"}),
    (TRANSCRIPTIONS, {"model": "transcription", "prompt": "Names", "temperature": 0, "seed": 1}),
]
MEDIA_PRICES = {
    "embedding": {"input": "1"},
    "image": {"image": "0.01"},
    "speech": {"characters": "1"},
    "transcription": {"minute": "0.01"},
}


async def answers_any_media(body, request):
    if request.path.endswith("/embeddings"):
        vector = [0.5] * (body.get("dimensions") or 2)
        return {"data": [{"index": n, "embedding": vector} for n in range(len(body["input"]))]}
    if request.path.endswith("/speech"):
        return web.Response(body=wav(0.1), content_type="audio/wav")
    return {"text": "Hi", "data": [{"b64_json": PNG.partition(",")[2]}]}


def as_form(content, chance):
    """Make a form of a JSON object's fields and some audio. Now and then it is cut short."""
    try:
        fields = dict(json.loads(content))
    except (ValueError, TypeError):
        return content
    audio = chance.choice([wav(0.1)] * 6 + [wav(0.1)[: chance.randrange(60)]])
    parts = [f'name="{name}"\r\n\r\n{value}' for name, value in fields.items()]
    encoded = [part.encode(errors="surrogatepass") for part in parts]
    encoded.append(b'name="file"; filename="a.wav"\r\n\r\n' + audio)
    form = b"".join(b"--cut\r\nContent-Disposition: form-data; %b\r\n" % each for each in encoded)
    return form + b"--cut--\r\n" if chance.random() < 0.9 else form[: chance.randrange(len(form))]


def damaged(draw, body, donors):
    """With parts changed or lost, or put in from any of `donors`, and now and then not JSON."""
    body = json.loads(json.dumps(body))
    chance = draw(EVENLY)
    for _ in range(chance.choice([1, 1, 2])):
        node, key = chance.choice(list(places(body)))
        donor, name = chance.choice(list(places(donors)))
        part = json.loads(json.dumps(donor[name]))
        alike = ODD_TEXT if isinstance(node[key], str) else [*ODD_NUMBERS, [], {}]
        match chance.choice(["odd", "odd", "odd", "value", "swap", "add", "remove"]):
            case "odd":
                node[key] = chance.choice(alike)
            case "value":
                node[key] = draw(VALUES)
            case "swap":
                node[key] = part
            case "add":
                node.insert(key, part) if isinstance(node, list) else node.update({name: part})
            case "remove":
                del node[key]
    whole = json.dumps(body).encode()
    if chance.random() < 0.9:
        return whole
    cut = chance.randrange(len(whole))
    spliced = st.binary().map(lambda junk: whole[:cut] + junk + whole[cut:])
    return draw(spliced | st.binary() | VALUES.map(lambda value: json.dumps(value).encode()))


def check(response):
    """A turn that fails is a 502 to `openai`, and the fake model's one answer fits few schemas."""
    is_chat, text = response.url.path.startswith("/v1/chat"), response.text
    if response.is_success:
        assert not re.search(r'"code": ?"internal"', text)
        is_passed_through = response.headers.get("backstay-model") == "openai_responses"
        if SPEC and response.url.path.startswith(PATH) and not is_passed_through:
            assert [fault for each in documents_in(text) for fault in faults_in(each)] == []
        return
    error = response.json() if is_chat else response.json()["error"]
    assert response.status_code < 500 or error["code"] == "invalid_output"
    if is_chat:
        assert (error["type"], bool(error["errorText"]), bool(error["code"])) == ("error", 1, 1)
    else:
        assert error.keys() == {"type", "code", "message", "param"}
        assert error["message"]


async def search(examples, attempt):
    """Returns the faults. Nothing is shrunk, since a request changes what the next one finds."""
    loop, faults = asyncio.get_running_loop(), []

    @seed(SEED)
    @settings(
        max_examples=examples,
        phases=[Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data())
    def one(data):
        response = attempt(
            data.draw, lambda it: asyncio.run_coroutine_threadsafe(it, loop).result()
        )
        try:
            check(response)
        except (AssertionError, KeyError, ValueError) as fault:
            sent = re.sub("x{20,}", "x…", f"{response.url} {response.request.content}")
            faults.append(f"{sent} -> {response.status_code} {response.text:.300} {fault!r:.300}")

    await asyncio.to_thread(one)
    return faults


@pytest.fixture
async def callers(own, new_app, provider):
    server = await serve_walled(own)
    app = await new_app(own)
    await app.grant(10**9)
    provider.default = calls_each_tool_once
    await offer_client_tool(app, "ask", approval="ask_user")
    await offer_client_tool(app, "pick", input_schema={"type": "object"})
    await app.put("/v1/agents/helper", {"model": "small", "tools": ["ask", "pick"]})
    await app.put("/v1/agents/picker", {"model": "small", "tools": ["pick"]})
    yield [app, await app.as_user("u1")]
    assert (ESCAPED in server.log, " ERROR " in server.log) == (False, False), server.log


async def test_no_body_gets_a_5xx_or_an_error_of_another_shape(callers):
    file, statuses = await upload(callers[0], "a.png", "image/png", samples.PNG), Counter()
    donors, numbers = [], itertools.count()
    for scene in SCENES:
        path, body = await scene(callers[0], scene.__name__, file)
        assert (await callers[0].request("POST", path, body)).status_code == 200, scene
        donors.append(body)

    def attempt(draw, wait):
        client, scene, headers = map(draw(EVENLY).choice, (callers, SCENES, HEADERS))
        path, body = wait(scene(client, f"chat-{next(numbers)}", file))
        content = damaged(draw, body, donors)
        response = wait(client.request("POST", path, content=content, headers=headers))
        statuses[path, response.status_code] += 1
        return response

    faults = await search(60 * EXAMPLES, attempt)

    print(statuses)
    assert not faults, "\n".join(faults)
    assert all(statuses[path, 200] and statuses[path, 400] for path, _ in statuses)


async def test_no_call_gets_a_5xx_or_an_error_of_another_shape(callers, provider):
    app, statuses = callers[0], Counter()
    await app.grant(10**9, "default")  # A request that has lost its `user` is charged to them.
    capabilities = {"images": True, "structured_output": True}
    await app.add_model(capabilities=capabilities)
    for protocol in ("openai_responses", "gemini"):
        await app.add_provider(provider, protocol, protocol=protocol)
        await app.add_model(protocol, provider=protocol, capabilities=capabilities)
    provider.default = says("Hello.")
    good = await chat_calls(app, await upload(app, "a.png", "image/png", samples.PNG))
    good += [(path, body | {"user": "u1"}) for path, body in MEDIA_CALLS * 2]

    def attempt(draw, wait):
        chance = draw(EVENLY)
        (path, body), headers = chance.choice(good), chance.choice(HEADERS)
        content = damaged(draw, body, [body for _, body in good])
        if path == TRANSCRIPTIONS:
            content = as_form(content, chance)
            headers = {"content-type": "multipart/form-data; boundary=cut"} | headers
        response = wait(app.request("POST", path, content=content, headers=headers))
        statuses[path, response.status_code] += 1
        return response

    async with MediaProvider() as media:
        media.answer = answers_any_media
        await app.add_provider(media, "media")
        for kind, price in MEDIA_PRICES.items():
            model = {"provider": "media", "model": "theirs", "kind": kind, "price": price}
            await app.put(f"/v1/models/{kind}", model)
        faults = await search(100 * EXAMPLES, attempt)

    print(statuses)
    assert not faults, "\n".join(faults)
    assert all(statuses[path, 200] and statuses[path, 400] for path, _ in good)


async def test_no_path_or_query_gets_a_5xx_or_an_error_of_another_shape(callers):
    await chat_so_far(callers[0], "c1", model="small")
    background = {"model": "small", "user": "u1", "input": "Hi", "background": True}
    known = ["c1", "u1", "small", "true", (await callers[0].post(PATH, background))["id"]]
    odd = [str(each) for each in ODD_TEXT + ODD_NUMBERS if each not in ("", "..")]
    words = [quote(each, errors="surrogatepass") for each in known * 5 + odd if "/" not in each]
    lines = [
        *["GET /v1/chat/{}/stream?user={}", "GET /v1/chat/{}/messages?user={}"],
        *["POST /v1/chat/{}/cancel?user={}", "GET /openai/v1/models/{}"],
        "GET /openai/v1/models?kind={}",
        *[f"POST {PATH}/{{}}/cancel", f"GET {PATH}/{{}}?stream={{}}"],
        f"GET {PATH}/{known[-1]}?stream=true&starting_after={{}}",
    ]

    def attempt(draw, wait):
        choices = callers, HEADERS, lines, words, words
        client, headers, line, *filling = map(draw(EVENLY).choice, choices)
        return wait(client.request(*line.format(*filling).split(), headers=headers))

    faults = await search(40 * EXAMPLES, attempt)

    assert not faults, "\n".join(faults)
