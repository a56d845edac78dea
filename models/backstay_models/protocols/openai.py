"""What OpenAI's two protocols have in common."""

from base64 import b64encode
from typing import Any

from backstay_models.prompts.attachments import MB, FileLimits
from backstay_models.protocols.wire import Json
from backstay_models.schemas.outputs import is_strict
from backstay_models.schemas.recursion import has_only_strict_keywords, is_closed, nested
from backstay_models.streams.readers import token_count
from backstay_models.transcript import Attachment, Effort, Options
from backstay_models.usage import Usage

URL = "https://api.openai.com/v1"
LIMITS = FileLimits(image_bytes=20 * MB, pdf_bytes=32 * MB, request_bytes=35 * MB, images=500)
NEED_TOOLS = {"tool_choice", "parallel_tool_calls"}  # A request without tools may not have these.


def data_url(attachment: Attachment) -> str:
    return f"data:{attachment.media_type};base64,{b64encode(attachment.data).decode()}"


def schema_format(schema: Json, *, verbatim: bool) -> Json:
    """Return the fields that describe an output schema, in strict mode if OpenAI allows it.

    Not every model can enforce bounds such as `minimum`. A turn's answer is checked afterwards, so
    it does without. A call's answer is not, so its schema stays strict.
    """
    if verbatim or any("$ref" in each for each in nested(schema)):
        strict = is_closed(schema) and has_only_strict_keywords(schema)
    else:
        strict = is_strict(schema)
    return {"name": "answer", "schema": schema, "strict": strict}


def tool_fields(options: Options, named: Json) -> Json:
    """Return the fields that say how tools may be used. `named` is the choice of one tool."""
    fields: Json = {} if options.parallel_tool_calls else {"parallel_tool_calls": False}
    if options.tool_choice != "auto":
        fields["tool_choice"] = named if options.tool_name else options.tool_choice
    return fields


def effort_of(options: Options) -> Effort | None:
    """Return the effort to ask for. Some models do not reason unless they are given one."""
    return options.effort or ("medium" if options.thinking else None)


def read_usage(reported: Any, input_name: str, output_name: str) -> Usage:
    """Convert reported usage, whose input count includes cached tokens, to disjoint counts."""
    prompt, output = token_count(reported, input_name), token_count(reported, output_name)
    details = f"{input_name}_details"
    cached = (
        token_count(reported, details, "cached_tokens")
        or token_count(reported, "prompt_cache_hit_tokens")
        or token_count(reported, "cached_tokens")
    )
    read = min(cached, prompt)
    written = min(token_count(reported, details, "cache_write_tokens"), prompt - read)
    if prompt:  # xAI leaves reasoning out of its output count, so only the total shows it.
        output = max(output, token_count(reported, "total_tokens") - prompt)
    reasoning = token_count(reported, f"{output_name}_details", "reasoning_tokens")
    return Usage(prompt - read - written, read, written, output, min(reasoning, output))
