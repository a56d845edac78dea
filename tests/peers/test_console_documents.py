"""Collections, documents, the search tester and citations in the console."""

import pytest
from playwright.async_api import expect

from tests.peers.chromium import lose_the_answer
from tests.peers.console import MARKUP
from tests.support.knowledge import Embedder, add, new_collection, sections
from tests.support.provider import calls, says
from tests.support.samples import pdf

pytestmark = pytest.mark.peers

MANUAL = pdf("Fill the jug with water.", "The warranty lasts for seven years.")


async def choose_files(console, files):
    await console.press("Upload files")
    chosen = [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    await console.dialog.get_by_label("Files").set_input_files(chosen)


async def test_a_collection_is_created_filled_searched_and_deleted(console, app):
    await console.open("/collections")
    await console.press("New collection")
    await console.confirm("Create", name="Help centre")
    await console.shows("No documents yet", "The tenant")

    await choose_files(console, {"manual.pdf": MANUAL, "locked.pdf": pdf("No", password="x")})
    await console.press("Upload", console.dialog)
    await expect(console.rows.filter(has_text="manual.pdf")).to_contain_text("ready")
    await expect(console.rows.filter(has_text="locked.pdf")).to_contain_text("password")
    await console.press("Add text")
    await console.confirm("Add", title="Returns", text="# Refunds\n\nWithin thirty days.")
    await expect(console.rows.filter(has_text="Returns")).to_contain_text("ready")
    await console.press("Add a URL")
    console.expected = ["4\\d\\d"]
    await console.confirm("Add", url="javascript:alert(1)")
    await expect(console.dialog.get_by_role("alert")).to_contain_text("url is not valid")
    await console.press("Cancel")

    await console.follow("Test a search")
    await console.enter("Query", "warranty")
    await console.shows("Page 2", "seven years", "Score")
    await console.enter("Metadata, as JSON", "product")
    await console.shows("Give the metadata as JSON")
    await console.enter("Metadata, as JSON", '{"product": "toaster"}')
    await console.shows("Nothing matches")
    await console.enter("Metadata, as JSON", "")
    await console.follow("manual.pdf")
    passages = console.page.get_by_role("list", name="Passages").get_by_role("listitem")
    await expect(passages).to_have_text(["Page 2The warranty lasts for seven years."])

    await console.press("Delete")
    await console.confirm("Delete")
    await expect(console.rows).to_have_count(2)
    await console.press("Delete collection")
    await console.confirm("Delete")
    await console.shows("No collections yet")


async def test_trying_an_upload_again_adds_each_file_once(console, app):
    collection = await new_collection(app, user="u1")
    await console.open(f"/collections/{collection}")
    await choose_files(console, {"one.txt": b"One", "two.txt": b"Two"})
    await console.page.route("**/documents", lose_the_answer, times=1)
    console.expected = ["ERR_FAILED"]

    await console.press("Upload", console.dialog)
    await expect(console.dialog.get_by_role("alert")).to_contain_text("Added 1 of 2 files")
    await console.press("Upload", console.dialog)

    await expect(console.dialog).to_have_count(0)
    documents = (await app.get(f"/v1/collections/{collection}/documents"))["data"]
    assert sorted(each["title"] for each in documents) == ["one.txt", "two.txt"]
    assert len((await app.get("/v1/files?user=u1"))["data"]) == 2


async def test_progress_is_shown_until_a_document_is_ready(console, app):
    async with Embedder() as embedder:
        await embedder.offer(app)
        embedder.hold()
        collection = await new_collection(app, user="u1", embedding_model="embed")
        await add(app, collection, sections(30), title="Guide", wait=0)
        await embedder.holding()
        await console.open(f"/collections/{collection}", status="queued")
        await console.shows("Embedding, 0 of 30")
        embedder.release()
        await expect(console.rows).to_contain_text("ready")

    await console.open("/users/u1")
    await console.follow("Document")
    await console.shows("number 0.")
    await console.follow("Next")
    await console.shows("number 29.")


async def test_citations_lead_to_their_document_and_markup_stays_text(console, app, provider):
    collection = await new_collection(app, name=MARKUP)
    text = f"Kettle `{MARKUP}`"
    document = await add(app, collection, text, title=MARKUP, external_id=MARKUP)
    provider.script(
        calls(("search_knowledge", {"query": "kettle"})), says("So [1], not [9] or `a[1]`.")
    )
    await console.open("/collections")
    await console.keeps_markup_as_text()
    await console.follow(MARKUP)
    await console.shows("ready")
    await console.keeps_markup_as_text()
    await console.follow("Test a search")
    await console.enter("Query", "kettle")
    await console.shows("Score")
    await console.keeps_markup_as_text()

    await console.follow("Chat")
    await console.page.get_by_label("User who pays").fill("u1")
    await console.enter("Message", "Tell me about the kettle")
    answer = console.main.locator("p.said").last
    await expect(answer.get_by_role("link")).to_have_text(["[1]"])
    await expect(answer).to_have_text("So [1], not [9] or `a[1]`.")
    await console.follow("Turn 1")
    await console.shows("Your cost", collection)
    await console.keeps_markup_as_text()
    await expect(console.main.locator(".sources blockquote")).to_contain_text(MARKUP)

    await console.follow("[1]")
    await console.shows(document["id"], "Kettle")
    await console.keeps_markup_as_text()


async def test_a_url_is_a_link_only_if_it_is_a_web_address(console, app):
    document = await add(app, await new_collection(app), "Text")
    for url, links in (("https://example.com/a", 1), ("javascript:alert(1)", 0)):
        sent = document | {"url": url}  # Backstay itself refuses the second.
        await console.page.route(
            f"**/v1/documents/{document['id']}",
            lambda route, _, sent=sent: route.fulfill(json=sent),
        )
        await console.open(f"/documents/{document['id']}")
        await console.shows(url)
        await expect(console.page.get_by_role("link", name=url)).to_have_count(links)
