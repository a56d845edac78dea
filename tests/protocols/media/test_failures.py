"""A call for embeddings, images or audio that fails or is repeated: what arrives, and who pays."""

import asyncio

import openai
import pytest
from aiohttp import web

from backstay_features.calls.answers import MAX_KEPT_BYTES
from tests.support.media import refusal, wav

SAY = {"model": "speech", "voice": "alloy", "input": "Hello"}
# Each has a price at which its request costs over half of the user's credit, and an answer.
KINDS = {
    "image": ({"image": "0.6"}, lambda: {"data": [{"b64_json": "AA=="}]}),
    "speech": ({"characters": "60000"}, lambda: web.Response(body=b"sound")),
    "transcription": ({"minute": "3.6"}, lambda: {"text": "OK"}),
}


def ask(sdk, kind):
    if kind == "image":
        return sdk.images.generate(model=kind, prompt="poison")
    if kind == "speech":
        return sdk.audio.speech.create(**SAY | {"input": "poison pen"})
    return sdk.audio.transcriptions.create(model=kind, file=("a.wav", wav(10)), prompt="poison")


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize("kind", KINDS)
async def test_a_user_whose_requests_keep_failing_pays_unless_the_provider_is_down(
    app, media, sdk, kind, is_down
):
    price, good_answer = KINDS[kind]
    await media.offer(kind, price)

    async def answer(body, request):
        if "poison" in str(body):
            return web.Response(text="{", content_type="application/json")
        return refusal(500, "Down.") if is_down else good_answer()

    media.answer = answer

    with pytest.raises(openai.APIStatusError, match="Error code: 502"):
        await ask(sdk, kind)

    assert await app.charges() == ([] if is_down else [600_000])
    assert (await app.balance())["held_micros"] == 0


@pytest.mark.parametrize("is_down", [False, True])
async def test_embeddings_that_fail_half_way_are_charged_unless_the_provider_is_down(
    app, media, sdk, is_down
):
    await media.offer("embedding", {"input": "1"})

    async def answer(body, request):
        if "poison" in str(body) or (is_down and "fine" not in str(body)):
            return refusal(400, "No.") if "poison" in str(body) else refusal(500, "Down.")
        data = [{"index": n, "embedding": [1.0]} for n in range(len(body["input"]))]
        tokens = 1_000_000 if "fine" in str(body) else 1
        return {"data": data, "usage": {"prompt_tokens": tokens}}

    media.answer = answer

    with pytest.raises(openai.BadRequestError):
        await sdk.embeddings.create(model="embedding", input=["fine" * 500] * 400 + ["poison"])

    assert bool(await app.charges()) != is_down


async def test_audio_that_breaks_off_is_cut_and_free_and_its_key_gets_all_of_it(app, media, sdk):
    await media.offer("speech", {"characters": "15"})
    heard, keyed = asyncio.Event(), SAY | {"extra_headers": {"Idempotency-Key": "k"}}

    async def breaks_off(body, request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(b"first")
        await heard.wait()
        request.transport.abort()
        return response

    media.answer = breaks_off
    async with sdk.audio.speech.with_streaming_response.create(**keyed) as response:
        with pytest.raises(Exception, match="without sending complete message body"):
            async for _ in response.iter_bytes():
                heard.set()
    assert await app.charges() == []

    media.answer = web.Response(body=b"whole", content_type="audio/mpeg")
    answers = [(await sdk.audio.speech.create(**keyed)).response for _ in range(2)]

    seen = {(each.content, each.headers["content-type"]) for each in answers}
    assert (seen, len(media.bodies), await app.charges()) == ({(b"whole", "audio/mpeg")}, 2, [75])


@pytest.mark.slow
@pytest.mark.parametrize("excess", [0, 1])
async def test_an_answer_too_large_to_keep_is_delivered_and_never_made_again(
    app, media, sdk, excess
):
    await media.offer("speech", {"characters": "15"})
    media.answer = web.Response(body=bytes(MAX_KEPT_BYTES + excess))

    async def speak():
        return await app.request("POST", "/openai/v1/audio/speech", SAY | {"user": "u1"}, key="k")

    first, repeat = await speak(), await speak()

    assert len(first.content) == MAX_KEPT_BYTES + excess
    assert repeat.status_code == 409 if excess else len(repeat.content) == MAX_KEPT_BYTES
    assert (len(media.bodies), await app.charges()) == (1, [75])
