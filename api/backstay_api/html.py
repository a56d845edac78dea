"""HTML in which a plain string is always text, so that nothing can go unescaped by mistake."""

from collections.abc import Iterable
from html import escape
from importlib.resources.abc import Traversable
from typing import TypeAlias


class Html(str):
    """Markup that is safe as it stands."""


Content: TypeAlias = str | Iterable["Content"]


def element(name: str, /, *content: Content, **attributes: str) -> Html:
    """`name` may carry a class, as in `span.badge`."""
    name, _, style = name.partition(".")
    attributes |= {"class": style} if style else {}
    written = "".join(f' {key}="{escape(value)}"' for key, value in attributes.items())
    if name in ("input", "meta", "link"):
        return Html(f"<{name}{written}>")
    return Html(f"<{name}{written}>{join(content)}</{name}>")


def whole_page(title: str, style: Traversable, *body: Content, script: str = "") -> str:
    """It asks for no other file, not even an icon."""
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("link", rel="icon", href="data:,"),
        element("title", title),
        element("style", Html(style.read_text("utf-8"))),
        script and element("script", script),
    )
    return "<!doctype html>" + element("html", head, element("body", body), lang="en")


def join(content: Content, separator: str = "") -> Html:
    if isinstance(content, str):
        return content if isinstance(content, Html) else Html(escape(content))
    return Html(escape(separator).join(map(join, content)))


def prose(text: str) -> list[Html]:
    """Paragraphs, with `code` between backticks: all the Markdown that our descriptions use."""
    return [element("p", _with_code(paragraph)) for paragraph in text.split("\n\n") if paragraph]


def _with_code(text: str) -> list[str]:
    pieces = enumerate(text.split("`"))
    return [element("code", piece) if place % 2 else piece for place, piece in pieces]
