"""Text files, as editors and spreadsheets save them."""

import io
import re
import zipfile

import pytest

from tests.files.chats import PROTOCOLS, chat_on, refusal, show
from tests.support.samples import files_in, text_in

TABLE = 'BMI,city\n21.5,"Zürich ""Süd"""\n19,€ \\ \t\n'


def fenced_in(body):
    return re.search(r"<(data-\w+)>\n(.*)\n</\1>", text_in(body), re.DOTALL)[2]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_any_model_reads_a_text_file_whatever_it_is_declared_as(app, provider, protocol):
    session = await chat_on(app, provider, protocol, capabilities={"images": False, "pdfs": False})

    file, body = await show(app, provider, TABLE.encode(), "a.csv", session=session)

    assert (fenced_in(body), files_in(body)) == (TABLE, [])
    assert f"'a.csv' (application/octet-stream, id {file['id']})" in text_in(body)
    assert file["detected_media_type"] == "text/plain"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
async def test_what_windows_saves_reads_the_same(app, provider, encoding):
    data = TABLE.replace("\n", "\r\n").encode(encoding)

    file, body = await show(app, provider, data, "a.csv", "application/vnd.ms-excel")

    assert fenced_in(body) == TABLE
    assert (await app.http.get(file["download_url"])).content == data


async def test_a_text_that_mentions_a_pdfs_header_is_a_text(app, provider):
    note = "Each file begins with %PDF-1.7."

    assert fenced_in((await show(app, provider, note.encode(), "a.md", "text/markdown"))[1]) == note


@pytest.mark.slow
async def test_what_cannot_be_read_says_why_or_goes_to_the_sandbox(app, provider):
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("notes.bin", "?")
    session = await app.new_session(tools=["run_python"])

    for data, cause in [
        (TABLE.encode("cp1252"), "not in UTF-8, from line 2 on"),
        (zipped.getvalue(), "Save a document as PDF"),
        (b"a\nb\nc\0", "NUL on line 3"),
        (b" \r\n", "empty"),
        (b"word " * 70_000, "too long for this model"),
    ]:
        assert cause in await refusal(app, data, "report", "text/csv")
        _, body = await show(app, provider, data, session=session)
        assert "not shown" in (note := body["messages"][-1]["content"]) and "run_python" in note
