"""Images, PDFs and text in a call: inline, by URL, or by the id of an upload."""

import base64

import pytest
from aiohttp import web

from tests.api.embedded import embedded
from tests.features.fetch.test_fetch_url import Internet
from tests.protocols.completions import complete, refused
from tests.support import samples
from tests.support.dialects import PROTOCOLS
from tests.support.files import upload
from tests.support.loopback import serving

PDF = samples.pdf("Tides turn twice.")


def data_url(data, media_type="image/png"):
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def image(url, **fields):
    return {"type": "image_url", "image_url": {"url": url, **fields}}


def file(**fields):
    return {"type": "file", "file": fields}


def asking(*parts):
    return [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, *parts]}]


async def test_an_image_a_pdf_and_a_text_reach_every_protocol(app, provider):
    parts = [
        image(data_url(samples.PNG), detail="auto"),
        file(file_data=data_url(PDF, "application/pdf"), filename="tides.pdf"),
        file(file_data=base64.encodebytes(b"a,b\n" * 40).decode(), filename="table.csv"),
    ]
    for protocol in PROTOCOLS:
        await app.add_provider(provider, protocol=protocol)
        await complete(app, messages=asking(*parts))

        sent = provider.requests[-1].body
        assert samples.files_in(sent) == [("image/png", samples.PNG), ("application/pdf", PDF)]
        assert "a,b\n" * 40 in samples.text_in(sent)
    assert (await app.get("/v1/files"))["data"] == []


@pytest.mark.slow
async def test_a_file_is_converted_to_what_the_model_takes_each_time_that_it_comes(app, provider):
    await app.add_model(capabilities={"pdfs": False})
    bitmap = data_url(samples.saved(samples.flag(), "BMP"), "image/bmp")
    parts = [image(bitmap, detail="low"), file(file_data=data_url(PDF, "application/pdf"))]

    for _ in range(2):
        await complete(app, messages=asking(*parts))

    first, second = (each.body for each in provider.requests)
    assert first == second
    assert [each.format for each in samples.images_in(first)] == ["PNG"]
    assert first["messages"][0]["content"][1]["image_url"]["detail"] == "low"
    assert "Tides turn twice." in samples.text_in(first)


async def test_an_image_is_held_for_by_its_pixels_and_not_its_bytes(app, provider):
    await app.add_model(price={"input": "1", "output": "0"})
    noise = samples.saved(samples.noise((320, 320)), "PNG")
    await app.grant(2000, user="enough")
    await app.grant(250, user="short")

    await complete(app, user="enough", messages=asking(image(data_url(noise))))
    await refused(app, 402, user="short", messages=asking(image(data_url(noise))))

    assert samples.files_in(provider.requests[0].body) == [("image/png", noise)]


async def test_a_file_comes_by_url_or_by_the_id_of_the_users_own_upload(app, provider):
    async def site(request):
        return web.Response(body=samples.PNG, status=200 if request.path == "/flag" else 404)

    mine = await upload(app, "tides.pdf", "application/pdf", PDF)
    theirs = await upload(app, "tides.pdf", "application/pdf", PDF, user="u2")
    async with serving(site) as origin:
        await complete(app, messages=asking(image(f"{origin}/flag"), file(file_id=mine)))
        missing = await refused(app, messages=asking(image(f"{origin}/gone")))
    foreign = await refused(app, messages=asking(file(file_id=theirs)))

    (sent,) = provider.requests
    assert samples.files_in(sent.body) == [("image/png", samples.PNG), ("application/pdf", PDF)]
    assert missing["param"] == "messages[0].content[1].image_url.url"
    assert "HTTP 404" in missing["message"]
    assert foreign["param"] == "messages[0].content[1].file.file_id"


async def test_a_url_at_a_private_address_is_refused_undialled(app, shared):
    internet = Internet(samples.PNG, "image/png")
    async with embedded(shared, app.credential) as client:
        client.asgi.state.runtime.public_egress = internet.guard()
        error = await refused(client, messages=asking(image("https://wiki.corp.test/a.png")))

    assert (internet.dialled, "public" in error["message"]) == ([], True)


@pytest.mark.parametrize(
    "protocol", ["openai_chat", pytest.param("bedrock", marks=pytest.mark.slow)]
)
async def test_a_file_that_the_model_cannot_be_shown_is_refused_and_never_left_out(
    app, provider, protocol
):
    await app.add_provider(provider, protocol=protocol)
    flag = image(data_url(samples.PNG))
    bad = [
        image("data:text/plain;base64,SGVs_-_-bG8h"),
        image(data_url(samples.PNG[:60])),
        image("data:,"),
    ]

    errors = [await refused(app, messages=asking(part)) for part in bad]
    await app.add_model(context_window=1000, model="claude-sonnet-4-5")
    too_many = await refused(app, messages=asking(*[flag] * 400))
    await app.add_model(capabilities={"images": False})
    errors += [await refused(app, messages=asking(flag))]

    assert {each["param"] for each in errors} == {"messages[0].content[1].image_url.url"}
    assert "takes no images" in errors[-1]["message"]
    assert "Send fewer" in too_many["message"]
    assert provider.requests == []


async def test_no_file_is_read_for_a_request_that_is_sure_to_be_refused(app, provider):
    # Reading any of these would give an error about that file.
    broken = [data_url(b"no image %d" % number) for number in range(21)]
    blocks = [{"type": "image", "source": {"type": "url", "url": url}} for url in broken]
    counted = {"model": "small", "messages": [{"role": "user", "content": blocks}]}

    await refused(app, 402, user="penniless", messages=asking(image(broken[0])))
    await app.post("/anthropic/v1/messages/count_tokens", counted, expect=402)
    await app.add_provider(provider, protocol="bedrock")
    too_many = await refused(app, messages=asking(*map(image, broken)))

    assert "takes 20 images" in too_many["message"]
