"""The tools of a request, with names and schemas that one provider accepts."""

from collections import OrderedDict
from hashlib import sha256

from msgspec import Struct, structs

from backstay_models.portable_names import portable_name
from backstay_models.quirks import Quirks
from backstay_models.schemas.argument_names import Aliases, choose_aliases
from backstay_models.schemas.dialects import Schema, write_schema
from backstay_models.schemas.parser import SchemaParser
from backstay_models.schemas.recursion import as_written, is_closed, with_references
from backstay_models.schemas.shapes import Shape, all_of, json_note
from backstay_models.transcript import ToolSpec
from backstay_models.unicode import encode_json

# This code runs on the event loop, so all the tools of a request share a limit on nested schemas.
# That many would fill most context windows.
MAX_STEPS = 10_000
# For the same reason, only this many bytes of schemas are examined to be sent as they are.
_MAX_UNCHANGED_BYTES = 256 * 1024
# This counts encoded JSON. The objects take several times as much memory.
_CACHE_BYTES = 8 * 1024 * 1024


class FittedTools(Struct, frozen=True):
    """Tools as a provider accepts them. Requests share cached instances, so do not change one."""

    specs: list[ToolSpec]
    aliases: Aliases


def fit_tools(tools: list[ToolSpec], quirks: Quirks, *, verbatim: bool = False) -> FittedTools:
    """Return each tool with a name and a schema that the provider accepts, in the same order.

    With `verbatim`, a name changes only if this provider would refuse it.
    """
    if not tools:
        return FittedTools([], {})
    key = sha256(encode_json((quirks, verbatim, tools))).digest()
    return _CACHE.get(key) or _CACHE.put(key, _fit_tools(tools, quirks, verbatim))


def fit_output(schema: Schema, quirks: Quirks) -> Schema:
    """Fit the schema of an answer that is an object.

    Its properties get no aliases, because the answer is text that is passed on unchanged.
    """
    parser = SchemaParser(schema, len(encode_json(schema)), MAX_STEPS)
    return write_schema(_as_object(parser.read(schema)), narrow=quirks.needs_narrow_schemas)


def _fit_tools(tools: list[ToolSpec], quirks: Quirks, verbatim: bool) -> FittedTools:
    sizes = [len(encode_json(tool.input_schema)) for tool in tools]
    specs, aliases, steps_left = list(tools), {}, MAX_STEPS
    bytes_left = _MAX_UNCHANGED_BYTES
    # The smallest go first, and leave what they do not need of their share to the larger ones.
    for done, index in enumerate(sorted(range(len(tools)), key=sizes.__getitem__)):
        tool, share = tools[index], steps_left // (len(tools) - done)
        name = portable_name(tool.name, quirks.tool_names if verbatim else None)
        bytes_left -= sizes[index]
        if (
            (verbatim or tool.strict)
            and bytes_left >= 0
            and (unchanged := _unchanged(tool, quirks))
        ):
            specs[index] = structs.replace(unchanged, name=name)
            continue
        parser = SchemaParser(tool.input_schema, sizes[index], share)
        shape = _as_object(parser.read(tool.input_schema))
        steps_left -= share - parser.steps_left
        needs_aliases = quirks.needs_portable_arguments or not verbatim
        if needs_aliases and (renamed := _rename_arguments(shape)):
            aliases[tool.name] = renamed
        specs[index] = _spec_of(name, tool, shape, quirks)
    return FittedTools(specs, aliases)


def _unchanged(tool: ToolSpec, quirks: Quirks) -> ToolSpec | None:
    """Return the tool with its own schema, if that is strict or recursive and the provider agrees.

    Fitting such a schema would loosen it.
    """
    is_rewritten = quirks.needs_narrow_schemas or quirks.needs_bare_tool_schemas
    is_like_openai = quirks.takes_references and not (is_rewritten or quirks.needs_closed_schema)
    if tool.strict and quirks.takes_strict_tools and is_like_openai:
        schema = as_written(tool.input_schema)
        if schema and is_closed(schema):
            return structs.replace(tool, input_schema=schema)
    schema = with_references(tool.input_schema, quirks)
    if not schema or not isinstance(names := schema.get("properties", {}), dict):
        return None
    if quirks.needs_portable_arguments and choose_aliases(names):
        return None
    return ToolSpec(tool.name, tool.description, schema)


def _as_object(shape: Shape) -> Shape:
    """Make the shape a plain object. No provider takes a choice or an `enum` at the top."""
    shape = all_of([shape], as_object=True)
    shape.types, shape.enum = ["object"], []
    return shape


def _rename_arguments(shape: Shape) -> dict[str, str]:
    aliases = choose_aliases([*shape.properties, *shape.required])
    for name in aliases:
        shape.properties.setdefault(name, Shape()).notes.append(json_note({"name": name}))
    shape.properties = {aliases.get(name, name): s for name, s in shape.properties.items()}
    shape.required = [aliases.get(name, name) for name in shape.required]
    return aliases


def _spec_of(name: str, tool: ToolSpec, shape: Shape, quirks: Quirks) -> ToolSpec:
    schema, description = write_schema(shape, narrow=quirks.needs_narrow_schemas), tool.description
    if shape.additional is None:  # A tool that names no arguments most likely takes none.
        schema.pop("additionalProperties", None)
    if quirks.needs_bare_tool_schemas:
        description = "\n\n".join(filter(None, [description, schema.get("description")]))
        schema = {key: schema[key] for key in ("type", "properties", "required") if key in schema}
    # Claude's strict mode takes optional arguments. See `strict_tools`.
    is_strict = tool.strict and quirks.takes_strict_tools and quirks.needs_closed_schema
    return ToolSpec(name, description, schema, is_strict)


class _Cache:
    """Holds the most recently used sets of tools, up to a total size."""

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[FittedTools, int]] = OrderedDict()
        self._size = 0

    def get(self, key: bytes) -> FittedTools | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: bytes, fitted: FittedTools) -> FittedTools:
        size = len(encode_json(fitted))
        self._entries[key] = (fitted, size)
        self._size += size
        while self._size > _CACHE_BYTES and len(self._entries) > 1:
            _, (_, freed) = self._entries.popitem(last=False)
            self._size -= freed
        return fitted


_CACHE = _Cache()
