"""Judges a request body by its vendor's own types. A key that they do not name is an error."""

import json
from collections import abc
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035


class Invalid(Exception):
    pass


def validate(protocol, body):
    _VALIDATORS[protocol](body)


def _openai_chat(body):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    _check(body, CompletionCreateParamsStreaming, "body")


def _openai_responses(body):
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    _check(body, ResponseCreateParamsStreaming, "body")


def _anthropic(body):
    from anthropic.types.message_create_params import MessageCreateParamsStreaming

    _check(body, MessageCreateParamsStreaming, "body")


def _gemini(body):
    from pydantic import ValidationError

    try:
        _gemini_request().model_validate_json(json.dumps(body))
    except ValidationError as error:
        raise Invalid(str(error)) from None


@cache
def _gemini_request():
    """The SDK types every part of the body, but not the body itself."""
    from google.genai import types
    from pydantic import create_model

    return create_model(
        "Request",
        __config__={"extra": "forbid"},
        contents=list[types.Content],
        systemInstruction=(types.Content, None),
        tools=(list[types.Tool], None),
        toolConfig=(types.ToolConfig, None),
        generationConfig=types.GenerationConfig,
    )


def _bedrock(body):
    from botocore.validate import ParamValidator

    report = ParamValidator().validate({"modelId": "model", **body}, _converse_stream())
    if report.has_errors():
        raise Invalid(report.generate_report())


@cache
def _converse_stream():
    from botocore.session import Session

    service = Session().get_service_model("bedrock-runtime")
    return service.operation_model("ConverseStream").input_shape


def _check(value, expected, path):
    """Pydantic would check an `Iterable` lazily, which is to say never."""
    origin, arguments = get_origin(expected), get_args(expected)
    if origin in (Required, NotRequired, Annotated):
        _check(value, arguments[0], path)
    elif origin in (Union, UnionType):
        _check_any(value, arguments, path)
    elif origin is Literal:
        _require(value in arguments, path, "is not one of its values")
    elif is_typeddict(expected):
        _check_fields(value, _fields(expected), path)
    elif origin in (dict, abc.Mapping):
        _require(isinstance(value, dict), path, "is not an object")
        for key, item in value.items():
            _check(item, arguments[1], f"{path}.{key}")
    elif origin:
        _require(isinstance(value, list), path, "is not a list")
        for index, item in enumerate(value):
            _check(item, arguments[0], f"{path}[{index}]")
    elif expected not in (object, Any):
        is_number = expected is float and type(value) is int
        _require(is_number or type(value) is expected, path, "has the wrong type")


def _check_any(value, options, path):
    errors = []
    for option in options:
        try:
            return _check(value, option, path)
        except Invalid as error:
            errors.append(str(error))
    raise Invalid(max(errors, key=len))


def _check_fields(value, fields, path):
    types, required = fields
    _require(isinstance(value, dict), path, "is not an object")
    _require(value.keys() <= types.keys(), path, "has an unknown key")
    _require(value.keys() >= required, path, "lacks a key")
    for key, item in value.items():
        _check(item, types[key], f"{path}.{key}")


@cache
def _fields(typed_dict):
    types = get_type_hints(typed_dict, include_extras=True)
    return types, {key for key, hint in types.items() if get_origin(hint) is Required}


def _require(condition, path, problem):
    if not condition:
        raise Invalid(f"{path} {problem}")


_VALIDATORS = {
    "openai_chat": _openai_chat,
    "openai_responses": _openai_responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock": _bedrock,
}
