"""Text goes to speech and back through real models, and a real embedding model compares the two."""

import io
import re
import wave
from fractions import Fraction
from math import ceil

import pytest
from openai import AsyncOpenAI

pytestmark = [pytest.mark.models, pytest.mark.timeout(900)]

SAID = "The weather will be sunny tomorrow, so we can walk to the beach."
UNRELATED = "Please reset the password of my bank account."
PRICES = {
    "speech": {"characters": "15"},
    "transcription": {"minute": "0.006"},
    "embedding": {"input": "2"},
}


def words_of(text):
    return re.findall(r"\w+", text.lower())


async def test_text_survives_the_round_trip_and_each_call_is_charged_for_what_it_used(
    app, media_models
):
    provider = {"protocol": "openai_chat", "base_url": media_models, "timeout_seconds": 600}
    await app.put("/v1/providers/local", provider)
    for kind, price in PRICES.items():
        model = {"provider": "local", "model": kind, "kind": kind, "price": price}
        await app.put(f"/v1/models/{kind}", model)

    async with AsyncOpenAI(
        base_url=f"{app.url}/openai/v1",
        api_key=app.credential,
        default_headers={"Backstay-User": "u1"},
    ) as client:
        speech = await client.audio.speech.create(
            model="speech", voice="ljspeech", input=SAID, response_format="wav"
        )
        heard = await client.audio.transcriptions.create(
            model="transcription", file=("said.wav", speech.content)
        )
        texts = [SAID, heard.text, UNRELATED]
        embedded = await client.embeddings.create(model="embedding", input=texts)

    assert words_of(heard.text) == words_of(SAID)
    said, *others = (each.embedding for each in embedded.data)
    alike, unlike = (sum(a * b for a, b in zip(said, other, strict=True)) for other in others)
    assert (len(said), alike > 0.9, unlike < 0.2) == (384, True, True)
    with wave.open(io.BytesIO(speech.content)) as audio:
        seconds = Fraction(audio.getnframes(), audio.getframerate())
    # Audio is counted in whole milliseconds, and a minute is 6,000 micros.
    expected = [
        15 * len(SAID),
        ceil(Fraction(ceil(1000 * seconds), 10)),
        2 * embedded.usage.prompt_tokens,
    ]
    assert await app.charges() == expected
