"""The scripted models of `dev` give an app something that it can use."""

import json
import wave
from base64 import b64decode
from io import BytesIO

import openai
import pytest
from PIL import Image

from tests.support.commands import dev

pytestmark = pytest.mark.slow

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"type": "function", "function": {"name": "get_weather", "parameters": CITY}}


@pytest.fixture(scope="module")
async def sdk(tmp_path_factory, http):
    async with dev(tmp_path_factory.mktemp("scripted") / "data") as server:
        app = await server.ready(http)
        async with openai.AsyncOpenAI(
            base_url=f"{app.url}/openai/v1",
            api_key=app.credential,
            default_headers={"Backstay-User": "demo-user"},
        ) as sdk:
            yield sdk


async def test_like_texts_have_near_embeddings(sdk):
    texts = ["A red fox runs", "Red foxes run", "Quarterly tax returns"]

    answer = await sdk.embeddings.create(model="demo-embedding", input=texts)

    first, *others = (each.embedding for each in answer.data)
    like, unlike = (sum(a * b for a, b in zip(first, each, strict=True)) for each in others)
    assert like > 0.5 > unlike


async def test_images_are_real_and_differ(sdk):
    answer = await sdk.images.generate(model="demo-image", prompt="Zoë 🦊", n=2, size="256x128")

    one, two = (Image.open(BytesIO(b64decode(each.b64_json))) for each in answer.data)
    assert (one.format, one.size) == ("PNG", (256, 128))
    assert one.tobytes() != two.tobytes()


async def test_speech_is_playable_and_makes_a_round_trip(sdk):
    said = "Grüße aus 東京!"

    audio = (await sdk.audio.speech.create(model="demo-speech", voice="alloy", input=said)).content
    heard = await sdk.audio.transcriptions.create(
        model="demo-transcription", file=audio, response_format="vtt"
    )

    with wave.open(BytesIO(audio)) as reader:
        assert reader.getnframes() / reader.getframerate() == 0.6
    assert heard == f"WEBVTT\n\n00:00:00.000 --> 00:00:00.600\n{said}\n\n"


async def test_the_chat_model_uses_an_apps_own_tools(sdk):
    async def answer(*messages, **options):
        create = sdk.chat.completions.create
        return (await create(model="demo", messages=messages, tools=[WEATHER], **options)).choices[
            0
        ]

    question = {"role": "user", "content": "What is the weather in Oslo?"}
    asking = (await answer(question)).message
    (call,) = asking.tool_calls
    result = {"role": "tool", "tool_call_id": call.id, "content": "Sunny"}

    assert json.loads(call.function.arguments) == {"city": "Oslo"}
    assert "get_weather answered: Sunny" in (await answer(question, asking, result)).message.content
    assert not (await answer(question, tool_choice="none")).message.tool_calls
    greeting = {"role": "user", "content": "Hi"}
    assert (await answer(greeting, tool_choice="required")).finish_reason == "tool_calls"
    assert (await answer(greeting, max_tokens=3)).finish_reason == "length"
    three = await sdk.chat.completions.create(model="demo", messages=[greeting], n=3, max_tokens=3)
    assert [each.index for each in three.choices] == [0, 1, 2]
    shape = {"type": "json_schema", "json_schema": {"name": "place", "schema": CITY}}
    assert "city" in json.loads((await answer(greeting, response_format=shape)).message.content)
