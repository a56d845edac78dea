"""Files that LibreOffice writes from the flat sources in `office/`, in each of its formats."""

import re
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from tests.files.reading import failure, read

pytestmark = [pytest.mark.peers, pytest.mark.timeout(300)]

FILTERS = {
    "handbook.fodt": {
        "docx": "MS Word 2007 XML",
        "doc": "MS Word 97",
        "odt": "writer8",
        "rtf": "Rich Text Format",
        "epub": "EPUB",
        "pdf": "writer_pdf_Export",
        "html": "HTML (StarWriter)",
    },
    "accounts.fods": {"xlsx": "Calc MS Excel 2007 XML", "xls": "MS Excel 97", "ods": "calc8"},
    "briefing.fodp": {
        "pptx": "Impress MS PowerPoint 2007 XML",
        "ppt": "MS PowerPoint 97",
        "odp": "impress8",
    },
}
LOCKED = ["docx", "doc", "odt", "xlsx", "xls", "ods", "pptx"]

# `--convert-to` writes one format for each start of the program, so a macro writes them all.
MACRO = """
Function Setting(key, value)
    Dim made As New com.sun.star.beans.PropertyValue
    made.Name = key : made.Value = value : Setting = made
End Function
Function XmlPassword()
    Dim entries(1) As New com.sun.star.beans.NamedValue
    entries(0).Name = "OOXPassword" : entries(0).Value = "a"
    entries(1).Name = "CryptoType" : entries(1).Value = "Standard"
    XmlPassword = Setting("EncryptionData", entries)
End Function
Sub Main
    On Error Goto Finish
    {steps}
Finish:
    StarDesktop.terminate()
End Sub
"""
LIBRARY = 'xmlns:library="http://openoffice.org/2000/library"'
PROFILE = {
    "registrymodifications.xcu": """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
        <item oor:path="/org.openoffice.Setup/Office">
        <prop oor:name="ooSetupInstCompleted"><value>true</value></prop></item></oor:items>""",
    "basic/script.xlc": f"""<library:libraries {LIBRARY}>
        <library:library library:name="Standard" library:link="false"/></library:libraries>""",
    "basic/Standard/script.xlb": f"""<library:library {LIBRARY} library:name="Standard">
        <library:element library:name="Save"/></library:library>""",
}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder, steps = tmp_path_factory.mktemp("office"), []
    for source, filters in FILTERS.items():
        url = (Path(__file__).with_name("office") / source).as_uri()
        hidden = 'Array(Setting("Hidden", True), Setting("AsTemplate", True))'
        steps.append(f'file = StarDesktop.loadComponentFromURL("{url}", "_blank", 0, {hidden})')
        for suffix, name in filters.items():
            ways = {"open": ""}
            if suffix in LOCKED:
                ways["locked"] = (
                    ", XmlPassword()" if "XML" in name else ', Setting("Password", "a")'
                )
            for stem, more in ways.items():
                target = (folder / f"{stem}.{suffix}").as_uri()
                settings = f'Array(Setting("FilterName", "{name}"){more})'
                steps.append(f'file.storeToURL("{target}", {settings})')
        steps.append("file.close(True)")
    module = (
        '<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Save" '
        f'script:language="StarBasic">{escape(MACRO.format(steps=chr(10).join(steps)))}'
        "</script:module>"
    )
    for name, content in (PROFILE | {"basic/Standard/Save.xba": module}).items():
        (path := folder / "profile/user" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", "--headless", "--norestore", profile, "macro:///Standard.Save.Main"]
    subprocess.run(command, check=True, timeout=240, capture_output=True)
    return lambda suffix, stem="open": (folder / f"{stem}.{suffix}").read_bytes()


def assert_in_order(passages, *texts):
    whole = "\n".join(each.text for each in passages)
    assert re.search(".*".join(map(re.escape, texts)), whole, re.DOTALL), whole
    assert [text for text in texts if whole.count(text) != 1] == []


def holding(passages, text):
    (found,) = (each for each in passages if text in each.text)
    return found


@pytest.mark.parametrize("suffix", FILTERS["handbook.fodt"])
async def test_a_text_gives_all_its_words_in_reading_order(written, suffix):
    outline, passages = await read(written(suffix))

    assert outline.title == "Harbour handbook"
    assert_in_order(
        passages,
        *("Moorings", "Visitors moor at the east quay.", "Pay before noon.", "Fees"),
        *("Berth: A1 | Length: 8 m | Price: 20 €", "Berth: B2 | Length: 12 m | Price: 35 €"),
        *("Call the office.", "Rig the fenders.", "Приветствие", "Добро пожаловать в гавань."),
        *("港へようこそ。", "مرحبا بكم في الميناء", "बंदरगाह में स्वागत है", "Fair winds."),
        "And following seas.",
    )
    assert_in_order(passages, "east quay.", "Except during the regatta.")
    if suffix != "html":  # LibreOffice draws a text box there as a picture.
        assert_in_order(passages, "स्वागत", "No swimming in the basin.")
    if suffix != "epub":  # It writes no headings, headers or footers there.
        assert holding(passages, "A1").headings == ("Moorings", "Fees")
        assert_in_order(passages, "Issued by the harbour office", "Valid until winter")


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt", "rtf"])
async def test_a_footnote_and_a_comment_stay_with_their_paragraphs(written, suffix):
    _, passages = await read(written(suffix))

    assert "east quay.[^1]\n[^1]: Except during the regatta." in passages[0].text
    comment = "[Comment: Check this with the treasurer.]"
    assert holding(passages, comment if suffix == "doc" else f"before noon. {comment}")


@pytest.mark.parametrize("suffix", FILTERS["accounts.fods"])
async def test_a_workbook_gives_each_sheets_rows_as_people_see_them(written, suffix):
    outline, (orders, stock) = await read(written(suffix))

    when = "05.03.2024 | Time: 14:30" if suffix == "ods" else "2024-03-05 | Time: 14:30:00"
    assert (outline.title, outline.pages) == ("Harbour accounts", 3)
    assert_in_order(
        [orders],
        "Orders of the spring",
        f"Order: 400638133393145 | Day: {when} | Postcode: 01067 | Discount: 12.5% | ",
        "Net: 1,234.50 € | Gross: 2,469.00 €\nOrder: 7 | Net: 0.3 | Gross: refunded",
        "[Comment: Ask about this refund.]",
    )
    assert_in_order([stock], "Товар: Якорь | 数量: 三", "Товар: مرساة | 数量: दो")
    assert [(each.page, *each.headings) for each in (orders, stock)] == [
        (1, "Orders"),
        (3, "Склад"),
    ]


@pytest.mark.parametrize("suffix", FILTERS["briefing.fodp"])
async def test_a_presentation_gives_each_slide_with_its_notes(written, suffix):
    outline, passages = await read(written(suffix))

    assert outline.title == "Race briefing"
    assert_in_order(
        passages,
        *("The course", "Leave the buoy to port.", "Speaker notes: Mention the ferry."),
        *("A slide with no title.", "Старт", "Dinghy", "赤旗", "Keelboat", "علم أزرق"),
        *("Protests close at six.", "Speaker notes: Ждите вопросов."),
    )
    commented = holding(passages, "[Comment: Add a chart here.]")
    if suffix != "ppt":
        places = [(each.page, *each.headings) for each in passages]
        assert (places, commented.page) == ([(1, "The course"), (3,), (4, "Старт")], 3)
        assert "Class: Dinghy | Signal: 赤旗" in passages[2].text


async def test_a_pdf_keeps_the_letters_of_an_arabic_ligature_in_order(written):
    _, passages = await read(written("pdf"))

    for word in ("الميناء", "السلام", "دولار", "للأطفال"):
        assert_in_order(passages, word)


@pytest.mark.parametrize("suffix", ["docx", "odt", "pptx", "odp"])
async def test_a_power_stays_apart_from_its_base(written, suffix):
    _, passages = await read(written(suffix))

    assert_in_order(passages, "Sail 10^3 miles.")


@pytest.mark.parametrize("suffix", LOCKED)
async def test_a_file_with_a_password_says_so(written, suffix):
    assert (await failure(written(suffix, "locked"))).code == "encrypted"


@pytest.mark.parametrize(
    "suffix", ["docx", "doc", "odt", "rtf", "epub", "xlsx", "xls", "pptx", "ppt"]
)
async def test_a_file_that_was_cut_short_is_damaged(written, suffix):
    data = written(suffix)

    assert (await failure(data[: len(data) * 2 // 3], f"a.{suffix}")).code == "damaged"
