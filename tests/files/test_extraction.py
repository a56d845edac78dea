"""Documents as passages, and the cause where there can be none."""

import asyncio
import datetime
import io
import re
import zipfile

import openpyxl
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from backstay_files import extraction, sources
from backstay_files.child.documents import dividing, formats
from backstay_files.child.documents.blocks import Heading, Row, Text
from backstay_files.passages import MAX_CHARACTERS, MAX_PASSAGE_CHARACTERS, Passage
from tests.files.reading import failure, read
from tests.support.office import DOCX, docx, xlsx, zipped
from tests.support.samples import BLUE, PNG, RED, colour_at, pdf, scan


def passages(data, name, **hints):
    """Read in this process, which spares the many small cases the start of a child."""
    data = data.encode() if isinstance(data, str) else data
    document = formats.read(data, formats.Hints("", name, **hints))
    return list(dividing.passages_of(document.blocks))


def lines(data, name, **hints):
    return [
        line for each in passages(data, name, **hints) for line in each.text.split("\n") if line
    ]


async def test_markdown_follows_its_headings_and_keeps_users_text():
    text = (
        "---\ntitle: 'Rules'\n---\n# Harbour\n## Fees ##\n\n| Berth | Price |\n|--|--:|\n"
        "| A\\|1 | 20 |\n\n```sh\n# no heading\n```\nC#\n===\nNUL \0 and \ud800."
    )
    async with sources.from_text(text) as source, extraction.extract(source, "t", None) as document:
        (later,) = [batch async for batch in document.batches(5, start=1)]

    fees = "Harbour\n\nFees\nBerth | Price\nBerth: A|1 | Price: 20\n\n```sh\n# no heading\n```"
    assert document.outline.title == "Rules"
    assert later == [
        Passage(fees, ("Harbour", "Fees")),
        Passage("C#\n\nNUL \0 and \ufffd.", ("C#",)),
    ]


@pytest.mark.parametrize("padding", [0, 20_000])
async def test_a_text_of_any_length_is_text_whatever_it_starts_with(padding):
    text = "%PDF-1.4 starts a PDF.\r\n\0" + "\n" * padding

    async with sources.from_text(text) as source, extraction.extract(source, "t", None) as document:
        found = [batch async for batch in document.batches(5)]

    assert found == [[Passage("%PDF-1.4 starts a PDF.\n\0")]]


WORDS = st.sampled_from(["word ", "End. ", "\n", " ", "字", "。", "ไทย", "x"])
TEXTS = st.lists(st.tuples(WORDS, st.integers(1, 900)), max_size=4).map(
    lambda runs: "".join(word * times for word, times in runs)
)
BLOCKS = st.builds(Text, TEXTS) | st.builds(Heading, st.integers(1, 3), TEXTS)


@given(st.lists(BLOCKS | st.builds(Row, st.lists(TEXTS, max_size=3), st.just("ab")), max_size=5))
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
def test_no_passage_is_blank_or_too_long_and_no_text_is_lost(blocks):
    found = [each.text for each in dividing.passages_of(blocks)]

    written = "".join("".join(b.values) if isinstance(b, Row) else b.text for b in blocks)
    rest = iter("".join(found))
    assert all(each.strip() and len(each) <= MAX_PASSAGE_CHARACTERS for each in found)
    assert all(character in rest for character in "".join(written.split()))


def test_a_long_paragraph_is_cut_between_sentences_and_a_long_table_between_rows():
    prose = passages(" ".join(f"Sentence {n} ends here." for n in range(400)), "a.txt")
    table = passages("id,name\n" + "".join(f"{n},boat {n}\n" for n in range(400)), "a.csv")

    assert min(len(prose), len(table)) > 3
    assert all(re.fullmatch(r"(Sentence \d+ ends here\. ?)+", each.text) for each in prose)
    assert all(re.fullmatch(r"(id: (\d+) \| name: boat \2\n?)+", each.text) for each in table[1:])


TABLE = 'Name;Price;Note\nCafé;1,50;"two\nlines; ""quoted"""\nTea;2,25;plain\n'
ROWS = [
    'Name: Café | Price: 1,50 | Note: two lines; "quoted"',
    "Name: Tea | Price: 2,25 | Note: plain",
]


@pytest.mark.parametrize(
    "data",
    [
        TABLE.encode(),
        TABLE.encode("utf-8-sig"),
        TABLE.replace("\n", "\r\n").encode("utf-16"),
        TABLE.replace("\n", "\r").encode("utf-16-le"),
        re.sub(";(?! )", "\t", TABLE).encode("utf-16"),
        re.sub(";(?! )", ",", re.sub(r"\d,\d+", r'"\g<0>"', TABLE)).encode(),
        f"sep=;\n{TABLE}".encode("utf-8-sig"),
        f"Prices, in euros;;\n\n{TABLE}".encode(),
        f"Drinks;;Other\n{TABLE}".encode(),
        TABLE.replace("\nTea", "\n;;\nTea").encode(),
    ],
)
def test_a_csv_gives_the_same_rows_however_it_was_saved(data):
    found = lines(data, "PRICES.CSV")[-2:]

    assert [re.sub("Drinks |Other ", "", line) for line in found] == ROWS


def test_a_csv_never_gets_names_that_may_be_wrong():
    assert lines("Ann,31\nBob,42\n", "a.csv") == ["Ann,31", "Bob,42"]
    assert lines("Price\n1,5\n2,5\n", "a.csv") == ["Price", "1,5", "2,5"]
    assert lines("a,b\nx,1\ny,1,500\nz,2\n", "a.csv")[1:] == [
        "a: x | b: 1",
        "y,1,500",
        "a: z | b: 2",
    ]


def test_html_gives_its_headings_lists_and_spanned_cells_but_no_script():
    page = """<meta charset="ISO-8859-1"><title>T</title><script>no()</script><h1>Caf\xe9</h1>
        <ol start=3><li><p>One <b>bo</b>ld<li>Two<br>lines</ol>
        <table><caption>Fees</caption><tr><th rowspan=2>Berth<th colspan=2>Price
        <tr><th>Day<th>Week<tr><td rowspan=2>A<td>1 \x80<td>5<tr><td>2<td>9</table>
        </html>After &amp; all"""

    assert lines(page.encode("latin-1"), "a.html") == [
        *("Café", "3. One bold", "4. Two", "lines", "Fees"),
        "Berth | Price",
        "Berth | Day | Week",
        "Berth: A | Price Day: 1 € | Price Week: 5",
        "Berth: A | Price Day: 2 | Price Week: 9",
        "After & all",
    ]


@pytest.mark.slow
def test_a_page_from_the_web_keeps_its_headings_and_rows_but_not_its_menu():
    prose = "<p>" + "Visitors moor at the east quay and pay before noon. " * 8
    page = f"""<html><body><nav><a href="/">Home</a></nav><article><h1>Harbour</h1>{prose}
        <h2>Fees</h2><table><tr><th>Berth<th>Price<tr><td>A1<td>20</table>
        <ul><li>Call first</li></ul></article>"""

    first, fees = passages(page, "a.html", is_web_page=True)

    assert (first.headings, fees.headings) == (("Harbour",), ("Harbour", "Fees"))
    assert "Home" not in first.text
    assert "Berth: A1 | Price: 20\n- Call first" in fees.text


@pytest.mark.slow
def test_a_sheet_with_merged_hidden_and_stacked_parts_keeps_each_value_under_its_name():
    book = openpyxl.Workbook()
    sheet = book.active
    rows = [
        ["Sales"],
        ["Region", "Q1", None, "Margin"],
        [None, "Net", "Gross"],
        ["North", 1, "=B4*2", 0.4],
        [None, 3, True, 0.5],
        [],
        ["Staff"],
        ["Name", "Since"],
        ["Ann", datetime.date(2024, 3, 5)],
    ]
    for row in rows:
        sheet.append(row)
    for area in ("A1:C1", "A2:A3", "B2:C2", "A4:A5"):
        sheet.merge_cells(area)
    sheet.column_dimensions["D"].hidden = sheet.row_dimensions[5].hidden = True
    hidden = book.create_sheet("Secret")
    hidden["A1"], hidden.sheet_state = "unseen", "hidden"
    book.save(buffer := io.BytesIO())

    assert lines(buffer.getvalue(), "") == [
        *("Sheet", "Sales", "Region | Q1", "Region | Net | Gross"),
        "Region: North | Q1 Net: 1 | Q1 Gross: =B4*2",
        "Region: North | Q1 Net: 3 | Q1 Gross: TRUE",
        *("Staff", "Name | Since", "Name: Ann | Since: 2024-03-05"),
    ]


def joined(*documents):
    whole = pypdfium2.PdfDocument.new()
    for each in documents:
        whole.import_pages(pypdfium2.PdfDocument(each))
    whole.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.slow
async def test_a_partly_scanned_pdf_gives_its_text_and_its_scans_as_images():
    data = joined(pdf("First."), scan(1), pdf("", "Last."))

    outline, found = await read(data)
    async with sources.from_bytes(data, "application/pdf") as source:
        (image,) = await extraction.page_images(source, outline.scanned_pages, "t", None)
    transcribed = await extraction.passages_of_page("# Flag\nRed.", image.page, "t", None)

    picture = Image.open(io.BytesIO(image.data))
    assert found == [Passage("First.", page=1), Passage("Last.", page=4)]
    assert (colour_at(picture, 0.5, 0.2), colour_at(picture, 0.5, 0.8)) == (RED, BLUE)
    assert transcribed == [Passage("Flag\n\nRed.", ("Flag",), 2)]


@pytest.mark.slow
async def test_a_photo_is_a_scan_of_one_page():
    outline, _ = await read(PNG, reads_scans=True)
    async with sources.from_bytes(PNG, "image/png") as source:
        (image,) = await extraction.page_images(source, outline.scanned_pages, "t", None)

    assert (image.page, image.media_type, image.width) == (1, "image/jpeg", 64)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "name", "code", "cause"),
    [
        (lambda: pdf("Text")[:-200], "", "damaged", "incomplete"),
        (lambda: docx("Text")[:-30], "a.docx", "damaged", "incomplete"),
        (lambda: b'a,b\n1,2\n"3,4\n5,6\n', "a.csv", "damaged", "line 3"),
        (lambda: pdf("Text", password="a"), "", "encrypted", "password"),
        (lambda: b"", "a.pdf", "empty", "no text"),
        (lambda: pdf("", ""), "", "empty", "no text"),
        (lambda: scan(2), "", "scanned", "OCR"),
        (lambda: pdf(*["a"] * 2001), "", "too_large", "2,001 pages"),
        (lambda: b"a" * (MAX_CHARACTERS + 1), "", "too_large", "20,000,000 characters"),
        (lambda: TABLE.encode("cp1252"), "a.csv", "unknown_encoding", "from line 2"),
        (lambda: zipped({"a.bin": "a"}), "a.zip", "unsupported_type", "office file"),
    ],
)
async def test_what_cannot_be_read_has_a_code_and_a_cause(make, name, code, cause):
    error = await failure(make(), name)

    assert (error.code, cause in error.detail) == (code, True), error.detail


@pytest.mark.slow
async def test_a_zip_bomb_fails_by_itself():
    bomb = io.BytesIO(docx("a"))
    with zipfile.ZipFile(bomb, "a", 8, compresslevel=1) as file, file.open("a.xml", "w") as part:
        for _ in range(513):
            part.write(bytes(2**20))

    error, (_, found) = await asyncio.gather(
        failure(bomb.getvalue(), "", DOCX), read(docx("Fine."))
    )

    assert (error.code, found) == ("too_large", [Passage("Fine.")])


@pytest.mark.slow
async def test_a_sheet_of_many_batches_gives_the_same_passages_each_time():
    data = xlsx([["Id", "Double"], *([n, 2 * n + 0.5] for n in range(20_000))])

    (_, first), (_, again) = await asyncio.gather(read(data), read(data))

    rows = [line for each in first for line in each.text.split("\n")][2:]
    assert rows == [f"Id: {n} | Double: {2 * n + 0.5}" for n in range(20_000)]
    assert again == first
