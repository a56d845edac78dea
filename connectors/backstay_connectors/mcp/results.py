"""A tool's result, as what a model can use: its structured content, or else its text."""

import string
from typing import Any

import msgspec
from mcp_types import (
    AudioContent,
    CallToolResult,
    ContentBlock,
    ImageContent,
    ResourceLink,
    TextContent,
    TextResourceContents,
)

from backstay_connectors.remote import Answer
from backstay_tenancy.documents import MAX_TOOL_OUTPUT_BYTES

_CUT = "\n[The rest was left out: the answer is too large.]"
_TOKEN_CHARACTERS = string.ascii_letters + string.digits + "-._~+/="
_LONGEST_TOKEN = 8192


def to_answer(result: CallToolResult) -> Answer:
    text = "\n".join(map(_as_text, result.content))
    structured = result.structured_content
    if result.is_error:
        return failed(text or structured)
    # Python servers wrap a bare string like this, beside the same text.
    return Answer(_fitted(text if structured in (None, {"result": text}) else structured))


def failed(said: Any) -> Answer:
    """The server's words are output, which is fenced and redacted. The error is in ours."""
    return Answer(_fitted(said), error="The tool reported an error.")


def _as_text(block: ContentBlock) -> str:
    if isinstance(block, TextContent):
        return block.text
    if isinstance(block, ImageContent | AudioContent):
        return _left_out(block.type, block.mime_type, block.data)
    if isinstance(block, ResourceLink):
        return f"[{block.name}]({block.uri}) {block.description or ''}".rstrip()
    resource = block.resource
    if isinstance(resource, TextResourceContents):
        return f"[{resource.uri}]\n{resource.text}"
    return _left_out(resource.uri, resource.mime_type, resource.blob)


def _left_out(what: str, media_type: str | None, base64: str) -> str:
    size = len(base64.rstrip("=")) * 3 // 4
    return f"[{what}: {size} bytes of {media_type or 'binary data'}, not shown]"


def _fitted(output: Any) -> Any:
    encoded = msgspec.json.encode(output)
    if len(encoded) <= MAX_TOOL_OUTPUT_BYTES:
        return output
    text = output if isinstance(output, str) else encoded.decode()
    room = MAX_TOOL_OUTPUT_BYTES - 2 * len(_CUT)
    while (size := len(msgspec.json.encode(text))) > room:
        text = text[: min(len(text) * room // size, len(text) * 99 // 100)]
    # Half a credential would not be recognised, and so not redacted.
    return text[:-_LONGEST_TOKEN] + text[-_LONGEST_TOKEN:].rstrip(_TOKEN_CHARACTERS) + _CUT
