"""Embeddings through the `openai` SDK, on each provider's format."""

import openai
import pytest
from aiohttp import web

from tests.support.media import refusal

PRICE = {"input": "1"}


def numbers(count):
    return [str(number) for number in range(count)]


def vector(text):
    return [float(text), 0.5]


async def as_openai(body, request):
    items = [{"index": at, "embedding": vector(text)} for at, text in enumerate(body["input"])]
    return {"data": items[::-1], "model": "theirs", "usage": {"prompt_tokens": 3 * len(items)}}


async def as_google(body, request):
    if request.path.endswith(":predict"):
        found = [{"values": vector(each["content"])} for each in body["instances"]]
        counted = {"statistics": {"token_count": 3}}
        return {"predictions": [{"embeddings": each | counted} for each in found]}
    requests = body.get("requests", [body])
    if len(requests) > 100:
        return refusal(400, "Invalid.")
    found = [{"values": vector(each["content"]["parts"][0]["text"])} for each in requests]
    answer = {"embeddings": found} if "requests" in body else {"embedding": found[0]}
    return answer | {"usageMetadata": {"promptTokenCount": 3 * len(found)}}


async def as_bedrock(body, request):
    if "inputText" in body:
        return {"embedding": vector(body["inputText"]), "inputTextTokenCount": 3}
    if len(body["texts"]) > 96:
        return refusal(400, "Invalid.")
    headers = {"x-amzn-bedrock-input-token-count": str(3 * len(body["texts"]))}
    return web.json_response({"embeddings": list(map(vector, body["texts"]))}, headers=headers)


VERTEX = "/v1/projects/p/locations/l/publishers/google"


@pytest.mark.parametrize(
    ("protocol", "base", "model", "count", "path", "sent"),
    [
        ("openai_responses", "", "e", 2048, "/embeddings", "'dimensions': 2"),
        ("gemini", "", "e", 2048, "/models/e:batchEmbedContents", "'outputDimensionality': 2"),
        ("gemini", VERTEX, "e", 101, "/models/e:predict", "'outputDimensionality': 2"),
        ("gemini", VERTEX, "gemini-2", 3, "/models/gemini-2:embedContent", "ionality': 2"),
        ("bedrock", "", "amazon.titan:0", 20, "/model/amazon.titan:0/invoke", "'dimensions': 2"),
        ("bedrock", "", "cohere.e", 200, "/model/cohere.e/invoke", "'output_dimension': 2"),
    ],
)
async def test_many_texts_on_a_provider_that_takes_few_give_one_answer_in_order(
    app, media, sdk, protocol, base, model, count, path, sent
):
    await app.add_provider(media, "media", protocol=protocol, base_url=media.url + base)
    await media.offer("embedding", PRICE, model=model)
    media.answer = {"gemini": as_google, "bedrock": as_bedrock}.get(protocol, as_openai)

    answer = await sdk.embeddings.create(model="embedding", input=numbers(count), dimensions=2)

    assert [(x.index, x.embedding) for x in answer.data] == [(n, [n, 0.5]) for n in range(count)]
    assert (answer.model, answer.usage.prompt_tokens) == ("embedding", 3 * count)
    assert set(media.paths) == {base + path}
    assert sent in str(media.bodies[0])
    assert await app.charges() == [3 * count]


async def test_a_batch_that_is_too_large_for_its_server_is_split(app, media, sdk):
    async def takes_ten(body, request):
        if len(body["input"]) > 10:
            return refusal(413, "batch size 40 > maximum allowed batch size 10")
        return await as_openai(body, request)

    await media.offer("embedding", PRICE)
    media.answer = takes_ten

    answer = await sdk.embeddings.create(model="embedding", input=numbers(40))

    assert [each.embedding[0] for each in answer.data] == list(range(40))
    assert await app.charges() == [120]


async def test_tokens_floats_and_unknown_fields_pass_through(app, media, sdk):
    await media.offer("embedding", PRICE)
    media.answer = {"data": [{"embedding": [0.1], "sparse": [7]}], "region": "eu"}

    answer = await sdk.embeddings.create(
        model="embedding", input=[5, 6, 7], encoding_format="float", user="x", extra_body={"a": 1}
    )

    assert media.bodies == [{"model": "theirs", "input": [[5, 6, 7]], "a": 1}]
    assert (answer.data[0].embedding, answer.data[0].sparse, answer.region) == ([0.1], [7], "eu")
    (entry,) = await app.ledger("charge")
    assert (entry["amount_micros"], entry["estimated"]) == (-3, True)


async def test_a_passing_failure_repeats_only_its_own_batch(app, media, sdk):
    async def fails_once(body, request):
        return refusal(503, "Busy.") if len(media.bodies) == 2 else await as_openai(body, request)

    await media.offer("embedding", PRICE)
    media.answer = fails_once

    assert len((await sdk.embeddings.create(model="embedding", input=numbers(300))).data) == 300
    assert (len(media.bodies), await app.charges()) == (4, [900])


async def test_a_call_that_fails_halfway_costs_the_tenant_what_was_done_and_the_user_nothing(
    app, media, sdk
):
    async def refuses_one(body, request):
        return refusal(400, "No.") if "150" in body["input"] else await as_openai(body, request)

    await media.offer("embedding", PRICE)
    media.answer = refuses_one

    with pytest.raises(openai.BadRequestError):
        await sdk.embeddings.create(model="embedding", input=numbers(300))

    assert await app.charges() == []
    assert [entry["cost_micros"] for entry in await app.ledger("absorbed")] == [600]


async def test_a_fallback_answers_only_while_it_is_the_same_model(app, media, sdk):
    async def only_the_spare(body, request):
        return await as_openai(body, request) if "spare" in request.path else refusal(401, "No.")

    await app.add_provider(media, "spare", base_url=f"{media.url}/spare")
    await media.offer("embedding", PRICE, "twin", provider="spare", model="maker/theirs")
    await media.offer("embedding", PRICE, fallbacks=["twin"])
    media.answer = only_the_spare
    assert (await sdk.embeddings.create(model="embedding", input="1")).model == "twin"

    await media.offer("embedding", PRICE, "twin", provider="spare", model="another")

    with pytest.raises(openai.InternalServerError):
        await sdk.embeddings.create(model="embedding", input="1")
    assert "another" not in [body["model"] for body in media.bodies]


async def test_a_wrong_answer_is_never_passed_on_or_charged(app, media, sdk):
    await media.offer("embedding", PRICE)
    media.answer = as_openai

    with pytest.raises(openai.BadRequestError, match="ignored `dimensions`"):
        await sdk.embeddings.create(model="embedding", input="1", dimensions=64)

    assert await app.charges() == []


async def test_what_cannot_be_sent_is_refused_by_name(app, media):
    await app.add_provider(media, "media", protocol="gemini")
    await media.offer("embedding", PRICE)

    for fields, param in [
        ({"input": []}, "input"),
        ({"input": ["a", ""]}, "input[1]"),
        ({"input": numbers(2049)}, "input"),
        ({"input": [[1, 2]]}, "input"),
        ({"encoding_format": "int8"}, "encoding_format"),
        ({"late_chunking": True}, "late_chunking"),
        ({"input_type": ["a"]}, "input_type"),
        ({"model": "small"}, "model"),
    ]:
        body = {"model": "embedding", "input": "a", "user": "u1"} | fields
        assert (await app.post("/openai/v1/embeddings", body, expect=400))["error"][
            "param"
        ] == param
    assert media.bodies == []
