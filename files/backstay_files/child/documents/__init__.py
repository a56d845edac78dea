"""Reads a document's text, for a collection, an attachment and `fetch_url` alike.

`formats` chooses a reader, which gives `blocks`. `dividing` packs those into passages, and
`outlines` writes them out.

| Reader | Reads |
|---|---|
| `texts` | Plain text, Markdown and CSV |
| `web_pages` | HTML |
| `pdf_layout` | PDF |
| `workbooks` | Excel's XML format |
| `office` | The other office formats, with what `office_markup` and `office_binary` add to them |

`tables` gives rows their column names, and `packages` opens the formats that are zip files.
"""
