"""Speech and transcription through the `openai` SDK."""

import asyncio
from base64 import b64encode

import openai
import pytest
from aiohttp import web

from backstay_protocols.media import uploads
from tests.support.media import events, recorded_webm, wav

BY_MINUTE = {"minute": "0.06"}  # A millisecond costs one micro.
BY_TOKENS = {"input": "1", "output": "2"}
TOKENS = {"input_tokens": 30, "output_tokens": 5, "total_tokens": 35}
SAY = {"model": "speech", "voice": "alloy", "input": "Héllo 👋"}


async def test_speech_streams_its_bytes_and_is_charged_by_the_character(app, media, sdk):
    heard_the_start = asyncio.Event()

    async def in_two_parts(body, request):
        response = web.StreamResponse(headers={"content-type": "audio/mpeg"})
        await response.prepare(request)
        await response.write(b"one")
        await heard_the_start.wait()
        await response.write(b"two")
        return response

    await media.offer("speech", {"characters": "15"}, markup_percent=100)
    media.answer, pieces = in_two_parts, []

    async with sdk.audio.speech.with_streaming_response.create(**SAY) as response:
        async for piece in response.iter_bytes():
            pieces.append(piece)
            heard_the_start.set()

    assert (pieces, response.headers["content-type"]) == ([b"one", b"two"], "audio/mpeg")
    assert await app.charges() == [7 * 30]


@pytest.mark.parametrize(
    ("price", "encoding", "audio", "charge"),
    [
        (BY_MINUTE, "wav", wav(2), 2000),
        (BY_MINUTE, "pcm", bytes(48_000), 1000),
        (BY_TOKENS, "wav", wav(2), 3 + 2 * 42),
    ],
    ids=["minutes", "raw", "tokens"],
)
async def test_speech_that_reports_nothing_is_charged_by_its_length(
    app, media, sdk, price, encoding, audio, charge
):
    await media.offer("speech", price)
    media.answer = web.Response(body=audio)

    assert (await sdk.audio.speech.create(**SAY, response_format=encoding)).content == audio
    assert await app.charges() == [charge]


async def test_speech_as_events_is_charged_by_the_providers_count(app, media, sdk):
    await media.offer("speech", BY_TOKENS)
    delta = {"type": "speech.audio.delta", "audio": b64encode(b"sound").decode()}
    media.answer = events(delta, {"type": "speech.audio.done", "usage": TOKENS})

    text = (await sdk.audio.speech.create(**SAY, stream_format="sse")).text

    assert text.index(delta["audio"]) < text.index("event: speech.audio.done")
    assert await app.charges() == [40]


async def test_an_error_that_comes_with_status_200_is_not_played_or_charged(app, media, sdk):
    await media.offer("speech", {"characters": "15"})
    media.answer = {"error": {"message": "No such voice.", "code": "invalid_voice"}}

    with pytest.raises(openai.BadRequestError, match="No such voice"):
        await sdk.audio.speech.create(**SAY)
    assert await app.charges() == []


@pytest.mark.parametrize(
    ("price", "reported", "charge", "estimated"),
    [
        (BY_MINUTE, {"usage": {"type": "duration", "seconds": 3}}, 3000, False),
        (BY_MINUTE, {"duration": 2.47}, 2470, False),
        (BY_MINUTE, {"usage": TOKENS}, 2500, True),
        (BY_TOKENS, {"usage": TOKENS}, 40, False),
        (BY_TOKENS, {}, 43 + 2, True),
    ],
)
async def test_a_transcript_is_charged_by_the_providers_count_or_else_by_the_audio(
    app, media, sdk, price, reported, charge, estimated
):
    await media.offer("transcription", price)
    media.answer = {"text": "Hi", "mood": "calm"} | reported

    answer = await sdk.audio.transcriptions.create(
        model="transcription", file=("blob", wav(2.5)), prompt="Zoë", include=["logprobs"]
    )

    assert (answer.text, answer.mood) == ("Hi", "calm")
    sent = {"model": "theirs", "prompt": "Zoë", "include[]": ["logprobs"]}
    assert media.bodies == [sent | {"file": ("blob.wav", wav(2.5))}]
    (entry,) = await app.ledger("charge")
    assert (-entry["amount_micros"], entry["estimated"]) == (charge, estimated)


async def test_text_and_subtitles_are_charged_though_they_report_nothing(app, media, sdk):
    subtitles = "1\n00:00:00,000 --> 00:00:01,000\nHi\n"
    await media.offer("transcription", BY_MINUTE)

    async def transcript(wanted):
        file = recorded_webm(3)
        return await sdk.audio.transcriptions.create(
            model="transcription", file=file, response_format=wanted
        )

    media.answer = web.Response(text=subtitles)
    assert await transcript("srt") == subtitles
    media.answer = {"text": "Hi", "usage": {"seconds": 4}}
    assert await transcript("text") == "Hi\n"
    assert await app.charges() == [3000, 4000]


async def test_a_transcript_streams_even_from_a_model_that_cannot(app, media, sdk):
    await media.offer("transcription", BY_TOKENS)
    delta = {"type": "transcript.text.delta", "delta": "Hi"}
    whole = {"text": "Hi", "usage": TOKENS}

    for media.answer in (events(delta, whole | {"type": "transcript.text.done"}), whole):
        stream = await sdk.audio.transcriptions.create(
            model="transcription", file=wav(1), stream=True
        )
        first, last = [event async for event in stream]
        assert (first.delta, last.type, last.text) == ("Hi", "transcript.text.done", "Hi")

    assert media.bodies[0]["stream"] == "true"
    assert await app.charges() == [40, 40]


async def test_a_running_count_in_every_event_is_charged_once(app, media, sdk):
    await media.offer("transcription", BY_TOKENS)
    await media.offer("speech", BY_TOKENS)
    so_far = {"delta": "Hi", "audio": "AA==", "usage": TOKENS | {"output_tokens": 1}}
    last = {"text": "Hi", "usage": TOKENS}

    media.answer = events(
        so_far | {"type": "transcript.text.delta"}, last | {"type": "transcript.text.done"}
    )
    stream = await sdk.audio.transcriptions.create(model="transcription", file=wav(1), stream=True)
    assert len([event async for event in stream]) == 2
    media.answer = events(
        so_far | {"type": "speech.audio.delta"}, last | {"type": "speech.audio.done"}
    )
    await sdk.audio.speech.create(**SAY, stream_format="sse")

    assert await app.charges() == [40, 40]


async def test_an_error_that_comes_with_status_200_is_not_sold_as_subtitles(app, media, sdk):
    await media.offer("transcription", BY_MINUTE)
    media.answer = {"error": {"message": "No such language.", "code": "invalid_language"}}

    with pytest.raises(openai.BadRequestError, match="No such language"):
        await sdk.audio.transcriptions.create(
            model="transcription", file=wav(1), response_format="srt"
        )
    assert await app.charges() == []


async def test_a_small_but_long_file_needs_credit_for_all_of_its_minutes(app, media, sdk):
    await media.offer("transcription", BY_MINUTE)

    with pytest.raises(openai.APIStatusError, match=r"402 .* at least 1032000"):
        await sdk.audio.transcriptions.create(model="transcription", file=recorded_webm(1020))
    assert media.bodies == []


async def test_a_key_replays_a_transcript_only_for_the_same_audio(app, media, sdk):
    await media.offer("transcription", BY_MINUTE)
    media.answer = {"text": "Hi"}
    keyed = {"model": "transcription", "extra_headers": {"Idempotency-Key": "k"}}

    for _ in range(2):
        assert (await sdk.audio.transcriptions.create(file=wav(1), **keyed)).text == "Hi"
    with pytest.raises(openai.APIStatusError, match="used for another request"):
        await sdk.audio.transcriptions.create(file=wav(2), **keyed)

    assert (len(media.bodies), await app.charges()) == (1, [1000])


async def test_one_users_slow_files_take_one_thread_and_delay_nobody_else(monkeypatch):
    started, other_was_served = [], asyncio.Event()

    async def read_audio(data, name):
        started.append(name)
        if name == "quick":
            other_was_served.set()
        await other_was_served.wait()

    monkeypatch.setattr(uploads, "read_audio", read_audio)
    slow, quick = (uploads.Upload(name, b"", {}) for name in ("slow", "quick"))

    await asyncio.gather(*(slow.measure("t", "u1") for _ in range(3)), quick.measure("t", "u2"))

    assert started == ["slow", "quick", "slow", "slow"]


async def test_bad_audio_is_refused_before_any_call(app, media, sdk):
    await media.offer("transcription", BY_MINUTE)

    for file, status in [(b"", 400), (b"Not audio", 400), (wav(0), 400), (wav(1640), 413)]:
        with pytest.raises(openai.APIStatusError) as refused:
            await sdk.audio.transcriptions.create(model="transcription", file=("a.mp3", file))
        assert (refused.value.status_code, refused.value.param) == (status, "file")
    not_a_form = await app.post("/openai/v1/audio/transcriptions", {"model": "m"}, expect=400)

    assert "multipart/form-data" in not_a_form["error"]["message"]
    assert (media.bodies, await app.charges()) == ([], [])


async def test_a_listener_who_hangs_up_stops_the_provider_and_pays_for_the_text(
    shared, app, media, sdk
):
    stopped = asyncio.Event()

    async def never_ends(body, request):
        response = web.StreamResponse(headers={"content-type": "audio/mpeg"})
        await response.prepare(request)
        await response.write(b"one")
        try:
            await asyncio.Future()
        finally:
            stopped.set()

    await media.offer("speech", {"characters": "15"})
    media.answer = never_ends

    async with sdk.audio.speech.with_streaming_response.create(**SAY) as response:
        assert await anext(response.iter_bytes()) == b"one"
    await stopped.wait()

    ended = "SELECT count(*) > 0 FROM calls WHERE tenant_id = $1 AND status = 'cancelled'"
    await shared.until(ended, app.tenant_id)
    assert await app.charges() == [7 * 15]
