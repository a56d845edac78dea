"""Reading the log: resuming, long polling, and cursors of every age."""

import asyncio
from itertools import groupby
from operator import itemgetter

from tests.support.client import streamed_text, types
from tests.support.provider import Gate, reasoning, says, text


async def test_a_stream_resumes_from_its_last_event_id_with_nothing_lost(app, provider):
    provider.script([text("Hel"), gate := Gate(), says("lo")])
    session = await app.new_session()
    await app.send(session)
    path = f"/v1/sessions/{session}/stream"
    async with app.sse("GET", path) as before:
        last = await before.until("message.delta")

    async with app.sse(
        "GET", f"{path}?after=0", headers={"last-event-id": str(last["id"])}
    ) as after:
        gate.open()
        await after.to_end()

    assert before.seen + after.seen == await app.events(session)
    assert streamed_text(before.seen + after.seen) == "Hello"


async def test_a_sessions_stream_goes_on_through_its_queue_and_then_closes(app, provider):
    provider.script([gate := Gate(), says("One.")], says("Two."))
    session = await app.new_session()
    await app.send(session)
    await app.send(session)

    async with app.sse("GET", f"/v1/sessions/{session}/stream") as stream:
        gate.open()
        events = await stream.to_end()

    assert (streamed_text(events), types(events).count("turn.completed")) == ("One.Two.", 2)


async def test_following_from_event_cursor_misses_nothing_and_repeats_no_message(app, provider):
    provider.script([text("Hel"), gate := Gate(), says("lo")])
    session = await app.new_session()
    turn = await app.send(session)
    await app.until_event(session, "message.delta")

    page = await app.get(f"/v1/sessions/{session}/messages")
    gate.open()
    await app.settled(turn)

    rest = await app.events(session, after=page["event_cursor"])
    later = [event["message"] for event in rest if event["type"] == "message.completed"]
    assert page["data"] + later == await app.messages(session)
    assert (rest[0]["type"], streamed_text(rest)) == ("message.started", "Hello")


async def test_a_long_poll_answers_with_the_next_event_or_empty_when_its_time_is_up(app):
    session = await app.new_session()
    path = f"/v1/sessions/{session}/events?after=0"

    assert await app.get(f"{path}&wait=0.1") == {"data": [], "event_cursor": 0}
    page, _ = await asyncio.gather(
        app.get(f"{path}&wait=25"), app.patch(f"/v1/sessions/{session}", {"title": "Sums"})
    )

    assert (page["event_cursor"], page["data"][0]["session"]["title"]) == (1, "Sums")


async def test_a_cursor_from_the_future_gets_resync(app):
    session = await app.new_session()

    page = await app.get(f"/v1/sessions/{session}/events?after=99")

    assert (types(page["data"]), page["event_cursor"]) == (["resync"], 0)


async def test_after_a_restart_and_a_day_deltas_are_gone_and_an_old_cursor_is_told(own, new_app):
    first = await own.serve()
    app = await new_app(own)
    session = await app.new_session()
    async with app.stream(session, key="k") as stream:
        await stream.to_end()
    whole = await app.events(session)
    await first.kill()

    app = app.via(second := await own.serve())
    async with app.sse("GET", f"/v1/sessions/{session}/stream?after=3") as stream:
        assert await stream.to_end() == whole[3:]
    await second.kill()

    await own.move_clock(hours=25)
    app = app.via(await own.serve())
    await own.until("SELECT NOT EXISTS (SELECT FROM events WHERE type = 'message.delta')")
    assert types(await app.events(session, after=4)) == ["resync", *types(whole[-2:])]
    assert await app.events(session, after=whole[-3]["id"]) == whole[-2:]
    assert (await app.messages(session))[-1]["parts"][0]["text"] == "Hello there."
    async with app.stream(session, key="k") as stream:
        replayed = types(await stream.to_end())
    assert (replayed[0], replayed[-1]) == ("resync", "turn.completed")


async def test_words_that_come_fast_are_joined_in_order_and_none_waits_for_the_next(app, provider):
    def one_by_one(kind, words):
        return [[kind(word), lambda _: asyncio.sleep(0.001)] for word in words]

    thoughts, words, gate = ["a", "b", "c"], [f"{number} " for number in range(50)], Gate()
    provider.script([one_by_one(reasoning, thoughts), one_by_one(text, words), gate, says("End.")])

    async with app.stream(await app.new_session()) as stream:
        await stream.until(lambda event: event.get("text", "").endswith("49 "))
        gate.open()
        events = await stream.to_end()

    deltas = [event for event in events if event["type"] == "message.delta"]
    runs = groupby(deltas, itemgetter("part"))
    assert [(part, "".join(each["text"] for each in run)) for part, run in runs] == [
        ("reasoning", "abc"),
        ("text", "".join(words) + "End."),
    ]
    assert [each["index"] for each in deltas] == list(range(len(deltas)))
