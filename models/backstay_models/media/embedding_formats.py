"""How each provider is asked for a batch of embeddings, and how it answers. None does I/O."""

from array import array
from base64 import b64decode
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Protocol
from urllib.parse import quote

from msgspec import Struct

from backstay_core.errors import InvalidRequest
from backstay_models.media.exchanges import (
    Document,
    FieldRefused,
    Json,
    decode,
    fields_for,
    unreadable,
    value_of,
)
from backstay_models.streams.charges import read_cost
from backstay_models.streams.readers import token_count, value_at
from backstay_models.targets import Target

Input = str | list[int]  # This is a text, or its tokens.

# Cohere's names for what a text is embedded for, each with Google's.
_TASK_TYPES = {
    "search_document": "RETRIEVAL_DOCUMENT",
    "search_query": "RETRIEVAL_QUERY",
    "classification": "CLASSIFICATION",
    "clustering": "CLUSTERING",
}


class Embedding(Struct, frozen=True):
    vector: "array[float]"
    more: Document = {}  # These are the provider's other fields of this item.


class Batch(Struct, frozen=True):
    """The answer to one request, in the order of its inputs. `tokens` is 0 if none are stated."""

    embeddings: list[Embedding]
    tokens: int
    cost: Decimal | None = None
    more: Document = {}  # These are the provider's other fields of the answer.


class Format(Protocol):
    """One provider's format, with the options of one call."""

    most_inputs: int  # One request takes this many inputs, with this many bytes among them.
    most_bytes: int

    def request(self, inputs: list[Input]) -> tuple[str, Json]:
        """Return the URL and the body."""

    def read(self, answer: Document, headers: Mapping[str, str]) -> Batch:
        """Read the answer, or raise `ProviderError`."""


def format_for(target: Target, inputs: list[Input], options: Json) -> Format:
    """Return the format of the target's provider. Raise `FieldRefused` for what it cannot take.

    `options` are the other fields of OpenAI's request, such as `dimensions`.
    """
    if target.protocol not in ("gemini", "bedrock"):
        return _OpenAi(target, fields_for(target, options))
    if not all(isinstance(each, str) for each in inputs):
        raise FieldRefused(
            "input",
            "This model has its own tokens, so `input` must be text. In LangChain, set "
            "`check_embedding_ctx_length=False`.",
        )
    given = {name for name, value in options.items() if value is not None}
    if unknown := given - {"dimensions", "input_type"}:
        field = min(unknown)
        raise FieldRefused(field, f"`{field}` cannot be translated for this model. Leave it out.")
    if options.get("input_type") not in (None, *_TASK_TYPES):
        raise FieldRefused("input_type", f"`input_type` must be one of {', '.join(_TASK_TYPES)}.")
    parameters = options | target.parameters
    dimensions, purpose = parameters.pop("dimensions", None), parameters.pop("input_type", None)
    return translation_for(target.protocol, target.model)(target, dimensions, purpose, parameters)


def translation_for(protocol: str, model: str) -> type["_Google | _Titan | _Cohere"]:
    """Return the format of a model at Google or Bedrock, where each family has its own."""
    if protocol == "gemini":
        return _Google
    if "titan" in model:
        return _Titan
    if "cohere" in model:
        return _Cohere
    raise InvalidRequest(
        "On Bedrock, the `model` of an embedding model must be the id of one of Amazon Titan's or "
        "Cohere's, such as `amazon.titan-embed-text-v2:0`."
    )


class _OpenAi(Struct):
    target: Target
    fields: Json

    # OpenAI takes 2,048 inputs, but many compatible servers do not, and the answer to so many would
    # take too long to decode at one go. The bytes keep within OpenAI's 300,000 tokens.
    most_inputs: int = 100
    most_bytes: int = 280_000

    def request(self, inputs: list[Input]) -> tuple[str, Json]:
        return self.target.url("/embeddings"), self.fields | {"input": inputs}

    def read(self, answer: Document, headers: Mapping[str, str]) -> Batch:
        items = decode(answer.pop("data", b""), list[Document])
        places = [decode(item.pop("index", b"0"), int) for item in items]
        ordered = sorted(zip(places, items, strict=True), key=lambda pair: pair[0])
        vectors = [_vector(decode(item.pop("embedding", b""), object)) for _, item in ordered]
        usage = value_of(answer, "usage")
        return Batch(
            [
                Embedding(each, _copy(item))
                for each, (_, item) in zip(vectors, ordered, strict=True)
            ],
            token_count(usage, "prompt_tokens") or token_count(usage, "total_tokens"),
            read_cost(usage),
            _copy(answer),
        )


class _Translation:
    most_inputs = 1
    most_bytes = 280_000

    def __init__(
        self, target: Target, dimensions: int | None, purpose: str | None, parameters: Json
    ) -> None:
        self.target, self.parameters = target, parameters
        self.dimensions, self.purpose = dimensions, purpose


class _Google(_Translation):
    """Gemini's API has one method for a batch. Vertex has two others, and the model decides."""

    def __init__(
        self, target: Target, dimensions: int | None, purpose: str | None, parameters: Json
    ) -> None:
        super().__init__(target, dimensions, purpose, parameters)
        self.name = target.model.removeprefix("models/")
        if not target.is_vertex:
            self.method, self.most_inputs = "batchEmbedContents", 100
        elif self.name == "gemini-embedding-001":
            self.method = "predict"
        elif "gemini" in self.name or "maas" in self.name:
            self.method = "embedContent"
        else:  # These models take 20,000 tokens in one request.
            self.method, self.most_inputs, self.most_bytes = "predict", 100, 20_000

    def request(self, inputs: list[Input]) -> tuple[str, Json]:
        url = self.target.url(f"/models/{quote(self.name, safe='@')}:{self.method}")
        task = _TASK_TYPES.get(self.purpose or "")
        config = _present(outputDimensionality=self.dimensions, taskType=task) | self.parameters
        if self.method == "predict":
            shared = _present(task_type=config.pop("taskType", None))
            instances = [{"content": text} | shared for text in inputs]
            return url, {"instances": instances, "parameters": config}
        contents = [{"content": {"parts": [{"text": text}]}} for text in inputs]
        if self.method == "embedContent":
            return url, contents[0] | {"embedContentConfig": config}
        shared = config | {"model": f"models/{self.name}"}
        return url, {"requests": [shared | content for content in contents]}

    def read(self, answer: Document, headers: Mapping[str, str]) -> Batch:
        tokens = token_count(value_of(answer, "usageMetadata"), "promptTokenCount")
        if self.method == "predict":
            predictions = decode(answer.get("predictions", b""), list[Json])
            items = [each.get("embeddings") for each in predictions]
            tokens = sum(token_count(item, "statistics", "token_count") for item in items)
        elif self.method == "embedContent":
            items = [value_of(answer, "embedding")]
        else:
            items = decode(answer.get("embeddings", b""), list[Any])
        return Batch([Embedding(_vector(value_at(item, "values"))) for item in items], tokens)


class _Titan(_Translation):
    """Titan embeds a query and a document alike, so it needs no purpose."""

    def request(self, inputs: list[Input]) -> tuple[str, Json]:
        body = _present(dimensions=self.dimensions) | self.parameters | {"inputText": inputs[0]}
        return _invoke_url(self.target), body

    def read(self, answer: Document, headers: Mapping[str, str]) -> Batch:
        tokens = token_count(value_of(answer, "inputTextTokenCount")) or _bedrock_tokens(headers)
        return Batch([Embedding(_vector(value_of(answer, "embedding")))], tokens)


class _Cohere(_Translation):
    most_inputs = 96

    def request(self, inputs: list[Input]) -> tuple[str, Json]:
        body = _present(
            input_type=self.purpose or "search_document", output_dimension=self.dimensions
        )
        return _invoke_url(self.target), body | self.parameters | {"texts": inputs}

    def read(self, answer: Document, headers: Mapping[str, str]) -> Batch:
        vectors = value_of(answer, "embeddings")
        if isinstance(vectors, dict):  # The fourth version may list them by their type.
            vectors = vectors.get("float")
        if not isinstance(vectors, list):
            raise unreadable("had no embeddings")
        return Batch([Embedding(_vector(each)) for each in vectors], _bedrock_tokens(headers))


def _invoke_url(target: Target) -> str:
    return target.url(f"/model/{quote(target.model, safe='')}/invoke")


def _bedrock_tokens(headers: Mapping[str, str]) -> int:
    count = headers.get("x-amzn-bedrock-input-token-count", "")
    return int(count) if count.isdecimal() and len(count) < 10 else 0


def _vector(values: Any) -> "array[float]":
    """Read a list of numbers, or the base64 of 32-bit floats."""
    try:
        vector = array("f", b64decode(values)) if isinstance(values, str) else array("d", values)
    except (TypeError, ValueError, OverflowError):
        raise unreadable("held an embedding that is no list of numbers") from None
    if not vector:
        raise unreadable("held an empty embedding")
    return vector


def _copy(document: Document) -> Document:
    """Copy the values, each of which would otherwise keep the whole answer in memory."""
    return {name: value.copy() for name, value in document.items()}


def _present(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
