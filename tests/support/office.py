"""Small office files made in code. `tests/files/test_libreoffice.py` has real ones."""

import io
import zipfile

_SCHEMAS = "http://schemas.openxmlformats.org"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


def zipped(parts):
    with zipfile.ZipFile(
        buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as file:
        for name, content in parts.items():
            file.writestr(name, content)
    return buffer.getvalue()


def _links(kind, target):
    return (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="a" '
        f'Type="{_SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
        "</Relationships>"
    )


def docx(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{each}</w:t></w:r></w:p>" for each in paragraphs)
    document = (
        f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">'
        f"<w:body>{body}</w:body></w:document>"
    )
    main = "word/document.xml"
    return zipped({"_rels/.rels": _links("officeDocument", main), main: document})


def xlsx(rows):
    """Make a workbook of one sheet, from rows of texts and numbers."""

    def cell(value):
        is_text = isinstance(value, str)
        return (
            f'<c t="inlineStr"><is><t>{value}</t></is></c>' if is_text else f"<c><v>{value}</v></c>"
        )

    main = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
    data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    book = (
        f'<workbook {main} xmlns:r="{_SCHEMAS}/officeDocument/2006/relationships">'
        '<sheets><sheet name="Data" sheetId="1" r:id="a"/></sheets></workbook>'
    )
    return zipped(
        {
            "_rels/.rels": _links("officeDocument", "xl/workbook.xml"),
            "xl/workbook.xml": book,
            "xl/_rels/workbook.xml.rels": _links("worksheet", "sheet.xml"),
            "xl/sheet.xml": f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>",
        }
    )
