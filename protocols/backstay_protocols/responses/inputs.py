"""Turns the items of a request's `input` into messages, instructions, tool results and files."""

import base64
import mimetypes
import re

from backstay_core.errors import TooLarge
from backstay_core.ids import new_id
from backstay_core.json_input import MAX_TOOL_OUTPUT_BYTES, parse_json
from backstay_files.records import NewFile
from backstay_models.transcript import (
    FilePart,
    Part,
    PromptMessage,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from backstay_protocols.common.errors import FieldError, convert_field, for_field, invalid
from backstay_protocols.responses.items import (
    Call,
    CallOutput,
    Compaction,
    Content,
    Item,
    Message,
    listed_input,
    parts_of,
    read_item,
    text_of,
)
from backstay_protocols.responses.output import Json

_DATA_URL = re.compile(r"data:([\w.+-]{1,100}/[\w.+-]{1,100})(?:;[^,]*)?;base64,(.*)", re.S | re.A)
_RUN_ID = re.compile(r"run_[0-9a-f]{30}")
_MAX_FILES = 100


class ParsedInput:
    """A request's `input`, sorted by kind. The constructor raises `FieldError` for a bad item.

    The input may end with an assistant's message only if `may_end_anywhere` is set. The first
    `already_stored` items are in the session, so only their instructions are read.
    """

    def __init__(
        self, given: str | list[Json] | None, *, may_end_anywhere: bool, already_stored: int
    ) -> None:
        self.compaction_id: str | None = None
        # These are the texts of `system` and `developer` messages.
        self.directions: list[str] = []
        # These are the outputs for calls that an earlier response made.
        self.results: list[ToolResultPart] = []
        self.messages: list[PromptMessage] = []
        # The history answers these calls of ours, and so takes the place of their turn.
        self.answered_runs: list[str] = []
        # These files came inline, and each has a placeholder id until it is stored.
        self.files: dict[str, tuple[NewFile, bytes]] = {}
        # This maps the caller's ids, which may be reused, to ours, until each call has its output.
        self._open_calls: dict[str, str] = {}
        items = listed_input(given)
        for index, item in enumerate(items):
            if index >= already_stored or item.get("role") in ("system", "developer"):
                at = "input" if isinstance(given, str) else f"input[{index}]"
                self._add(read_item(item, at), at)
        if (
            self.messages
            and self.messages[-1].role == "assistant"
            and not (self._open_calls or may_end_anywhere)
        ):
            detail = "An answer cannot be begun for the model. End with the user's message."
            raise invalid(f"input[{len(items) - 1}]", detail)
        if self._open_calls:
            missing = min(self._open_calls)
            raise invalid("input", f"Add a `function_call_output` with `call_id` {missing!r}.")

    def set_file_id(self, placeholder: str, id: str) -> None:
        """Replace the placeholder of one of `files` with the id under which it was stored."""
        for each in self.messages:
            if FilePart(placeholder) in each.parts:
                each.parts[each.parts.index(FilePart(placeholder))] = FilePart(id)

    def _add(self, item: Item, at: str) -> None:
        # Reasoning is left out. A provider takes back only reasoning that it signed, and a stored
        # response omits the signature.
        match item:
            case Message():
                self._add_message(item, at)
            case Call():
                self._add_call(item, at)
            case CallOutput():
                self._add_output(item, at)
            case Compaction():
                if self.messages or self.compaction_id:
                    raise invalid(at, "A `compaction` replaces all before it. Send it first.")
                self.compaction_id = item.encrypted_content

    def _add_message(self, message: Message, at: str) -> None:
        if message.is_direction:
            self.directions.append(text_of(message.content, f"{at}.content"))
        elif message.role == "assistant":
            text = text_of(message.content, f"{at}.content")
            self.messages.append(PromptMessage("assistant", [TextPart(text)]))
        else:
            parts: list[Part] = [
                self._file(each, f"{at}.content[{index}]")
                if each.is_file
                else TextPart(each.text_at(f"{at}.content[{index}]"))
                for index, each in enumerate(parts_of(message.content))
            ]
            if not any(not isinstance(part, TextPart) or part.text.strip() for part in parts):
                raise invalid(at, "The user's message is empty. Give it text or a file.")
            self.messages.append(PromptMessage("user", parts))

    def _add_call(self, call: Call, at: str) -> None:
        with for_field(f"{at}.arguments"):
            arguments = convert_field(parse_json(call.arguments or "{}"), dict, f"{at}.arguments")
        if call.call_id in self._open_calls:
            raise invalid(f"{at}.call_id", "Two open calls have this `call_id`. Give each its own.")
        self._open_calls[call.call_id] = id = new_id("run")
        if not self.messages or self.messages[-1].role != "assistant":
            self.messages.append(PromptMessage("assistant", []))
        self.messages[-1].parts.append(ToolCallPart(id, call.name, arguments))

    def _add_output(self, output: CallOutput, at: str) -> None:
        text = text_of(output.output, f"{at}.output")
        if len(text.encode()) > MAX_TOOL_OUTPUT_BYTES:
            raise FieldError(f"{at}.output", TooLarge("An output is at most 1 MiB. Send less."))
        if id := self._open_calls.pop(output.call_id, None):
            if _RUN_ID.fullmatch(output.call_id):
                self.answered_runs.append(output.call_id)
            self.messages.append(PromptMessage("tool", [ToolResultPart(id, text, is_error=False)]))
        elif any(result.tool_run_id == output.call_id for result in self.results):
            raise invalid(f"{at}.call_id", "This call has an output already. Send one.")
        else:
            self.results.append(ToolResultPart(output.call_id, text, is_error=False))

    def _file(self, content: Content, at: str) -> FilePart:
        if content.file_id:
            return FilePart(content.file_id)
        field = "image_url" if content.type == "input_image" else "file_data"
        try:
            found = _DATA_URL.fullmatch(getattr(content, field) or "")
            data = base64.b64decode(found[2], validate=True) if found else b""
        except ValueError:
            data = b""
        if not (found and data):
            detail = f"Give `{field}` as a base64 data URL, or `file_id` from POST /v1/files."
            raise invalid(f"{at}.{field}", detail)
        if len(self.files) == _MAX_FILES:
            raise invalid(at, f"A request takes {_MAX_FILES} files. Send fewer.")
        name = content.filename or f"attachment{mimetypes.guess_extension(found[1]) or ''}"
        id = new_id("file")
        self.files[id] = NewFile(name=name, media_type=found[1], size=len(data)), data
        return FilePart(id)
