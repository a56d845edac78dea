"""The form of a conversation between the transcript and a provider's wire format.

`requests.render` builds a `Conversation` that obeys one provider's rules, and a protocol then only
has to encode it. Each `kept` field holds JSON that the provider sent with a block, such as a
signature, and that must be sent back unchanged.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from backstay_models.transcript import Attachment, Options, ToolSpec


class Thought(Struct, frozen=True):
    """A block of reasoning, exactly as the provider sent it."""

    kept: dict[str, Any]


class TextBlock(Struct, frozen=True):
    text: str
    kept: dict[str, Any] = {}


class Exchange(Struct, frozen=True):
    """A tool call together with its result, so that neither can be sent without the other."""

    id: str
    name: str
    input: dict[str, Any]
    output: str
    is_error: bool
    kept: dict[str, Any] = {}


Block = Thought | TextBlock | Exchange


class MessageFile(Struct, frozen=True):
    """An image, PDF or text file in a user's message."""

    id: str
    attachment: Attachment
    # Only a text file has a heading. The heading and the file are moved into the message's text
    # before a protocol sees the message.
    heading: str = ""


class OriginalReply(Struct, frozen=True):
    """An assistant message's blocks as the model wrote them, with its reasoning and signatures.

    They are sent only to the model that wrote them. See `prompts.reasoning`.
    """

    blocks: list[Block]
    # This is the fingerprint of the conversation that the reasoning is bound to, if any.
    prefix: str | None
    thoughts: int  # This many parts of reasoning are lost if these blocks are not sent.


class ModelMessage(Struct, frozen=True, gc=False):
    """One message as a model is sent it.

    It always has text, an exchange or a file. Only a user's message has files.
    """

    role: str
    text: str
    exchanges: Sequence[Exchange] = ()
    files: Sequence[MessageFile] = ()
    reasoning: str = ""  # This is set only for a provider that wants it back as plain text.
    original: OriginalReply | None = None

    @property
    def attachments(self) -> list[Attachment]:
        return [file.attachment for file in self.files]

    @property
    def blocks(self) -> Sequence[Block]:
        """The message's content in the order in which it is sent, without its files."""
        if self.original:
            return self.original.blocks
        return [TextBlock(self.text), *self.exchanges] if self.text else self.exchanges


class Conversation(Struct, frozen=True):
    instructions: str | None
    messages: list[ModelMessage]
    tools: list[ToolSpec]
    output_schema: dict[str, Any] | None  # This is set only if the provider enforces it.
    options: Options = Options()  # These have been fitted to the model. See `options`.
    verbatim: bool = False  # See `Prompt.verbatim`.

    @property
    def is_cached(self) -> bool:
        """Whether to mark the prompt for caching. Writing a cache costs more than plain input."""
        return self.options.cache or not self.verbatim

    @property
    def is_prefilled(self) -> bool:
        """Whether the model is to continue the last message, and not to answer it."""
        last = self.messages[-1] if self.messages else None
        return last is not None and last.role == "assistant" and not last.exchanges
