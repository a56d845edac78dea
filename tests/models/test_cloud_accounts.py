"""Bedrock and Vertex AI with a tenant's own cloud account."""

import asyncio
import json
from base64 import b64encode
from io import BytesIO

import httpx
import pytest
from aiohttp import web
from PIL import Image

from backstay_core.egress.guard import Egress, EgressRefused
from backstay_models.clouds.google import access_token, read_key_file
from tests.support.clouds import AWS, FakeBedrock, FakeVertex, key_file
from tests.support.files import attached, upload

PATH = "/v1/providers/cloud"
UNUSED_TOKEN_URL = "https://tokens.test/token"


@pytest.fixture
async def bedrock():
    async with FakeBedrock() as fake:
        yield fake


@pytest.fixture
async def vertex():
    async with FakeVertex() as fake:
        yield fake


async def ask(app, model="us.anthropic.claude-opus-4-6-v1:0", input="Hi"):
    await app.add_model("cloudy", provider="cloud", model=model)
    return await app.ask(await app.new_session(model="cloudy"), input)


def google(account=None, location="us-east5", **changes):
    account = account or key_file(UNUSED_TOKEN_URL, **changes)
    place = {"project": "my-project", "location": location}
    return {"protocol": "gemini", "google": place | {"service_account": account}}


@pytest.mark.parametrize(
    "model",
    ["us.anthropic.claude-opus-4-6-v1:0", "arn:aws:bedrock:eu-west-1:1:inference-profile/a"],
)
async def test_a_request_to_bedrock_is_signed_with_the_tenants_key(app, bedrock, model):
    await app.put(PATH, bedrock.settings() | {"headers": {"x-amzn-bedrock-trace": "ENABLED"}})

    assert (await ask(app, model))["output_text"] == "Signed."


async def test_the_signature_covers_a_files_bytes(app, bedrock):
    await app.put(PATH, bedrock.settings())
    id = await upload(app, "notes.txt", "text/plain", "Grüße\n".encode() * 2000)

    assert (await ask(app, input=attached(id)))["output_text"] == "Signed."
    assert json.dumps(bedrock.bodies[0], ensure_ascii=False).count("Grüße") == 2000


async def test_a_wrong_aws_key_fails_the_turn_without_being_shown(app, bedrock):
    await app.put(PATH, bedrock.settings(secret_access_key="wrong"))

    turn = await ask(app)

    assert turn["error"]["code"] == "provider_auth_failed"
    assert AWS["access_key_id"] not in json.dumps(turn)


async def test_an_account_is_write_only_and_is_kept_until_the_url_changes(app, bedrock):
    shown = await app.put(PATH, bedrock.settings())
    assert (shown["aws"], shown["has_aws"]) == ({"region": "eu-west-1"}, True)

    for kept in ({}, {"aws": shown["aws"]}):
        await app.put(PATH, {"protocol": "bedrock", "base_url": bedrock.url} | kept)
        assert (await ask(app))["output_text"] == "Signed."

    elsewhere = {"protocol": "bedrock", "base_url": f"{bedrock.url}/other"}
    await app.put(PATH, elsewhere | {"aws": shown["aws"]}, expect=400)
    moved = await app.put(PATH, elsewhere)
    assert (moved["aws"], moved["has_aws"]) == (None, False)
    await app.put(PATH, bedrock.settings())
    assert not (await app.put(PATH, bedrock.settings() | {"aws": None}))["has_aws"]


async def test_the_default_url_follows_the_region_or_the_location(app):
    project = "googleapis.com/v1/projects/my-project/locations"
    for settings, url in [
        ({"protocol": "bedrock", "aws": AWS}, "bedrock-runtime.eu-west-1.amazonaws.com"),
        (google(), f"us-east5-aiplatform.{project}/us-east5/publishers/google"),
        (google(location="global"), f"aiplatform.{project}/global/publishers/google"),
    ]:
        first = await app.put(PATH, settings)
        assert first["base_url"] == f"https://{url}"
        assert await app.put(PATH, {"protocol": settings["protocol"]}) == first
        shown = {name: first[name] for name in ("protocol", "base_url", "aws", "google")}
        assert await app.put(PATH, shown) == first
        assert "PRIVATE" not in json.dumps(first)


async def test_an_account_that_cannot_work_is_refused_with_its_cause(app):
    bedrock = {"protocol": "bedrock", "aws": AWS}
    for settings, cause in [
        (bedrock | {"protocol": "gemini"}, "protocol `bedrock`"),
        (bedrock | {"api_key": "both"}, "either `api_key` or `aws`"),
        (bedrock | {"aws": {"region": "eu-west-1"}}, "secret_access_key"),
        (bedrock | {"aws": AWS | {"region": "other.test/"}}, "region"),
        (bedrock | {"base_url": "https://bedrock-runtime.us-east-1.amazonaws.com"}, "us-east-1"),
        (google() | {"protocol": "bedrock"}, "protocols `gemini`"),
        (google() | {"base_url": "https://a.test/v1/projects/other"}, "must end in"),
        (google(type="external_account"), "`type`"),
        (google("key.json"), "not JSON"),
        (google("[]"), "`type`"),
        (google(private_key="hush"), "private_key"),
        (google(client_email=None), "client_email"),
    ]:
        detail = (await app.put(PATH, settings, expect=400))["detail"]
        assert cause in detail
        assert "hush" not in detail


async def test_vertex_serves_three_protocols_with_one_token(app, vertex):
    for protocol, model in [
        ("gemini", "gemini-2.5-flash"),
        ("anthropic", "claude-sonnet-4-5@20250929"),
        ("openai_chat", "meta/llama"),
    ]:
        await app.put(PATH, vertex.settings(protocol))
        assert (await ask(app, model))["output_text"] == "Signed."

    path, body = vertex.requests[1]
    assert path == "publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict"
    assert (body["anthropic_version"], "model" in body) == ("vertex-2023-10-16", False)
    assert vertex.issued == 1


async def test_a_key_file_can_be_given_as_the_text_that_an_editor_saved(app, vertex):
    text = "\ufeff" + json.dumps(key_file(f"{vertex.url}/token"), indent=2).replace("\n", "\r\n")
    await app.put(PATH, vertex.settings(service_account=text))

    assert (await ask(app, "gemini-2.5-flash"))["output_text"] == "Signed."


async def test_a_token_is_replaced_once_it_is_refused_or_about_to_expire(app, vertex):
    await app.put(PATH, vertex.settings())
    await ask(app)
    vertex.valid.clear()
    vertex.expires_in = 60

    assert (await ask(app))["error"]["code"] == "provider_auth_failed"
    assert [(await ask(app))["output_text"] for _ in range(2)] == ["Signed."] * 2
    assert vertex.issued == 3


async def test_a_revoked_service_account_fails_the_turn_with_googles_code(app, vertex):
    await app.put(PATH, vertex.settings())
    vertex.token_failures.append(web.json_response({"error": "invalid_grant"}, status=400))

    error = (await ask(app))["error"]

    assert (error["code"], "invalid_grant" in error["detail"]) == ("provider_auth_failed", True)


def egress_to(address, asked):
    async def resolve(host):
        return [address]

    async def token():
        yield b'{"access_token": "ya29.shared"}'

    def answer(request):
        asked.append(request)
        return httpx.Response(200, content=token())

    return Egress(resolver=resolve, transport=httpx.MockTransport(answer))


async def test_a_token_request_goes_through_the_egress_guard():
    egress = egress_to("10.0.0.1", asked := [])
    key = await read_key_file(key_file("https://inside.test/token"), egress)

    with pytest.raises(EgressRefused):
        await access_token(egress, key)
    with pytest.raises(EgressRefused):
        await read_key_file(key_file("https://10.0.0.1/token"), egress)
    assert not asked


async def test_calls_that_come_together_share_one_request_for_a_token():
    egress = egress_to("93.184.216.34", asked := [])
    key = await read_key_file(key_file("https://together.test/token"), egress)

    tokens = await asyncio.gather(*(access_token(egress, key) for _ in range(5)))

    assert (set(tokens), len(asked)) == ({"ya29.shared"}, 1)
    assert "PRIVATE" not in repr(key)


async def test_a_provider_keeps_a_protocol_that_its_models_can_use(app, provider):
    await app.add_model("vectors", kind="embedding", price={"input": "1"})

    problem = await app.put("/v1/providers/fake", {"protocol": "anthropic"}, expect=400)

    assert "'embedding'" in problem["detail"]


async def test_a_call_with_an_inline_image_is_signed(app, bedrock):
    await app.put(PATH, bedrock.settings())
    await app.add_model("cloudy", provider="cloud")
    Image.new("RGB", (40, 40), "teal").save(png := BytesIO(), "PNG")
    url = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    message = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}

    body = {"model": "cloudy", "user": "u1", "messages": [message]}
    answer = await app.post("/openai/v1/chat/completions", body)

    assert answer["choices"][0]["message"]["content"] == "Signed."
    assert "image" in bedrock.bodies[0]["messages"][0]["content"][0]


async def test_a_messages_call_passes_through_to_claude_on_vertex(app, vertex):
    await app.put(PATH, vertex.settings("anthropic"))
    await app.add_model("cloudy", provider="cloud")
    body = {"model": "cloudy", "max_tokens": 50, "metadata": {"user_id": "u1"}, "novel": 1}

    hello = [{"role": "user", "content": "Hi"}]
    answer = await app.post("/anthropic/v1/messages", body | {"messages": hello})

    assert answer["content"][0]["text"] == "Signed."
    assert vertex.requests[0][1].keys() & {"novel", "model"} == {"novel"}
