"""Images through the `openai` SDK, priced by the image or by tokens."""

import openai
import pytest

from tests.support.media import events

USAGE = {"input_tokens": 10, "output_tokens": 4000, "total_tokens": 4010}
BY_TOKENS = {"input": "5", "output": "40"}


async def test_a_flat_price_is_held_for_n_images_and_charged_for_those_made(app, media, sdk):
    await media.offer("image", {"image": "0.3"}, parameters={"quality": "low"})
    media.answer = {"created": 1, "data": [{"b64_json": "AA=="}] * 2, "usage": USAGE, "seed": 7}

    with pytest.raises(openai.APIStatusError) as refused:
        await sdk.images.generate(model="image", prompt="A fox", n=4)
    answer = await sdk.images.generate(model="image", prompt="A fox", n=3, quality="high")

    assert refused.value.status_code == 402
    assert media.bodies == [{"model": "theirs", "prompt": "A fox", "n": 3, "quality": "low"}]
    assert (len(answer.data), answer.seed) == (2, 7)
    (entry,) = await app.ledger("charge")
    assert (entry["amount_micros"], entry["usage"]["images"]) == (-600_000, 2)


async def test_tokens_are_held_by_size_and_quality_and_charged_as_reported(app, media, sdk):
    await media.offer("image", BY_TOKENS)
    media.answer = {"data": [{"b64_json": "AA=="}], "usage": USAGE}

    for dear in ({"size": "3840x2160"}, {"quality": "max"}):
        with pytest.raises(openai.APIStatusError, match="Error code: 402"):
            await sdk.images.generate(model="image", prompt="A fox", **dear)
    await sdk.images.generate(model="image", prompt="A fox")

    assert await app.charges() == [160_050]


async def test_an_image_priced_by_tokens_is_not_free_when_none_are_reported(app, media, sdk):
    await media.offer("image", BY_TOKENS, max_output_tokens=1000)
    media.answer = {"data": [{"url": "https://example.com/fox.png"}]}

    await sdk.images.generate(model="image", prompt="A fox")

    (entry,) = await app.ledger("charge")
    assert (entry["amount_micros"], entry["estimated"]) == (-20_010, True)


async def test_a_stream_brings_partial_images_and_is_charged_by_its_last_event(app, media, sdk):
    await media.offer("image", BY_TOKENS)
    partial = {"type": "image_generation.partial_image", "b64_json": "AA=="}
    done = {"type": "image_generation.completed", "b64_json": "AQ==", "usage": USAGE}

    async def received():
        stream = await sdk.images.generate(model="image", prompt="A fox", stream=True)
        return [event.b64_json async for event in stream]

    media.answer = events(partial, done)
    assert await received() == ["AA==", "AQ=="]
    media.answer = {"data": [{"b64_json": "Ag=="}], "usage": USAGE}  # This model cannot stream.
    assert await received() == ["Ag=="]
    media.answer = events(partial)
    with pytest.raises(openai.APIError, match="before an image was finished"):
        await received()
    assert await app.charges() == [160_050, 160_050]


async def test_a_field_that_changes_the_price_unseen_is_refused(app, media):
    await media.offer("image", {"image": "0.01"})

    for field, value in {"n": 11, "output_format": "gif", "svg": {"model": "dear"}}.items():
        body = {"model": "image", "prompt": "A fox", "user": "u1", field: value}
        answer = await app.post("/openai/v1/images/generations", body, expect=400)
        assert answer["error"]["param"] == field
    assert media.bodies == []
