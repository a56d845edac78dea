"""The program that `parser` starts for each file.

The server imports only its `limits`, and the reader of Markdown for short texts.

`main` applies the `limits` and runs one of `tasks`. `images` and `pdfs` read those formats, and
`documents` the text of every format. `pictures` scales and encodes images for models, and `faults`
reports a file that cannot be read.
"""
