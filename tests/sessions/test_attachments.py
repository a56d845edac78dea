"""Files in a conversation."""

from base64 import b64encode

from tests.support.files import upload
from tests.support.provider import http_error, says

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def with_file(id):
    return [{"type": "text", "text": "What is this?"}, {"type": "file", "file_id": id}]


async def test_an_image_reaches_the_model_and_is_left_out_for_one_that_cannot_see(app, provider):
    await app.add_model("blind", capabilities={"images": False})
    image = await upload(app, "chart.png", "image/png", PNG)
    session = await app.new_session()

    await app.ask(session, with_file(image))
    report = await app.put(f"/v1/sessions/{session}/model", {"model": "blind"})
    assert (await app.ask(session))["status"] == "completed"

    assert [b64encode(PNG).decode() in str(each.body) for each in provider.requests] == [
        True,
        False,
    ]
    assert report["dropped"] == [{"kind": "image", "count": 1}]
    assert (await app.messages(session))[0]["parts"] == with_file(image)
    refusal = await app.send(session, with_file(image), expect=400)
    assert "'blind' cannot take" in refusal["detail"]


async def test_a_session_goes_on_after_its_file_is_deleted(app, provider):
    image = await upload(app, "chart.png", "image/png", PNG)
    await app.ask(session := await app.new_session(), with_file(image))

    await app.delete(f"/v1/files/{image}")

    assert (await app.ask(session))["status"] == "completed"
    assert b64encode(PNG).decode() not in str(provider.requests[1].body)


async def test_the_error_for_a_damaged_image_tells_how_the_session_can_go_on(app, provider):
    refusal = http_error(400, "Could not process image")
    provider.default = lambda body: refusal if "image_url" in str(body) else says("Hello.")
    image, user = await upload(app, "cut.png", "image/png", PNG), await app.as_user("u1")
    session = await app.new_session()

    for_the_app = (await app.ask(session, with_file(image)))["error"]["detail"]
    for_the_user = (await user.ask(session))["error"]["detail"]
    await user.delete(f"/v1/files/{image}")

    assert "delete it" in for_the_app
    assert image in for_the_app
    assert "delete it" in for_the_user
    assert "process image" not in for_the_user
    assert (await user.ask(session))["status"] == "completed"


async def test_a_file_that_is_pending_unreadable_or_another_users_is_refused(app, provider):
    declared = {"user": "u1", "name": "a.png", "media_type": "image/png", "size": 10}
    ids = [
        (await app.post("/v1/files", declared))["id"],
        await upload(app, "a.zip", "application/zip", b"PK"),
        await upload(app, "theirs.png", "image/png", PNG, user="u2"),
    ]
    session = await app.new_session()

    for id in ids:
        assert id in (await app.send(session, with_file(id), expect=400))["detail"]
    assert provider.requests == []
