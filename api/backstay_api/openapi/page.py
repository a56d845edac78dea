"""The reference page: the OpenAPI document as one HTML file that needs no script or other host."""

import json
import shlex
from importlib.resources import files
from typing import Any

from backstay_api.html import Content, Html, element, prose, whole_page
from backstay_api.openapi.fields import field, fields_of, type_of
from backstay_api.openapi.schemas import Json

_CREDENTIALS = {"secretKey": "secret key", "userToken": "user's token"}


def render(document: Json) -> str:
    title = f"{document['info']['title']} API"
    sections = {
        **{tag["name"]: _group(document, tag) for tag in document["tags"]},
        "errors": _response(document, document["components"]["responses"]["Problem"]),
        "schemas": [_schema(*each) for each in document["components"]["schemas"].items()],
    }
    links = [element("a", name.capitalize(), href=f"#{name}") for name in sections]
    main = element(
        "main",
        element("h1", title, " ", element("small", document["info"]["version"])),
        prose(document["info"]["description"]),
        element("p", "To generate a client: ", element("a", "openapi.json", href="openapi.json")),
        [
            element("section", element("h2", name.capitalize()), content, id=name)
            for name, content in sections.items()
        ],
    )
    return whole_page(title, files(__package__) / "page.css", element("nav", links), main)


def _group(document: Json, tag: Json) -> Content:
    return prose(tag["description"]) + [
        _operation(document, method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
        if tag["name"] in operation["tags"]
    ]


def _operation(document: Json, method: str, path: str, operation: Json) -> Html:
    credentials = [_CREDENTIALS[name] for each in operation["security"] for name in each]
    summary = element(
        "summary",
        element(f"b.{method}", method.upper()),
        element("code", path),
        element("span", operation["summary"]),
    )
    parts: list[Content] = [
        prose(operation.get("description", "")),
        element(
            "p.access",
            ["Name: ", element("code", operation["operationId"])],
            [" · Credential: ", " or ".join(credentials) or "none"],
        ),
    ]
    if parameters := operation.get("parameters"):
        rows = [_parameter(_resolved(document, each)) for each in parameters]
        parts += [element("h3", "Parameters"), element("dl", rows)]
    if body := operation.get("requestBody"):
        heading = element("h3", "Body" if body["required"] else "Body (optional)")
        parts += [heading, _content(document, body)]
    (status, success), *errors = operation["responses"].items()
    parts += [element("h3", f"Answer {status}"), _response(document, success)]
    parts += [element("h3", "Example"), element("pre", _curl(document, method, path, operation))]
    if (answer := _example(document, success)) is not None:
        streams = "text/event-stream" in success["content"]
        parts.append(element("pre", f"data: {json.dumps(answer)}" if streams else _json(answer)))
    if rows := [_error(document, *each) for each in errors if each[0] != "default"]:
        parts += [element("h3", "Errors"), element("dl.errors", rows)]
    return element("details", summary, element("div", parts, id=operation["operationId"]))


def _curl(document: Json, method: str, path: str, operation: Json) -> str:
    examples = {each.get("name"): each.get("example") for each in operation.get("parameters", [])}
    verb = "" if method == "get" else f" -X {method.upper()}"
    lines = [f"curl{verb} $BACKSTAY_URL{path.format_map(examples)}"]
    if operation["security"]:
        lines.append('-H "Authorization: Bearer $BACKSTAY_API_KEY"')
    if (body := _example(document, operation.get("requestBody", {}))) is not None:
        lines.append(f"-d {shlex.quote(_json(body))}".replace("\n", "\n  "))
    return " \\\n  ".join(lines)


def _example(document: Json, message: Json) -> Any:
    for content in message.get("content", {}).values():
        for example in content.get("examples", {}).values():
            return _resolved(document, example)["value"]
    return None


def _json(value: Any) -> str:
    return json.dumps(value, indent=2)


def _error(document: Json, status: str, response: Json) -> Html:
    when = prose(_resolved(document, response)["description"])
    return element("div", element("dt", element("code", status)), element("dd", when))


def _parameter(parameter: Json) -> Html:
    remark = parameter["in"] + ("" if parameter["required"] else ", optional")
    return field(parameter["name"], parameter["schema"], remark, parameter.get("description", ""))


def _response(document: Json, response: Json) -> Content:
    """A description that only repeats the status, such as "Created", is not a sentence."""
    described = response["description"].endswith(".")
    return [prose(response["description"] if described else ""), _content(document, response)]


def _content(document: Json, message: Json) -> Content:
    return [
        _shape(document, media_type, shape)
        for media_type, content in message.get("content", {}).items()
        for shape in content["schema"].get("anyOf", [content["schema"]])
    ] or element("p", "No body.")


def _shape(document: Json, media_type: str, shape: Json) -> Content:
    schema = _resolved(document, shape)
    parts: list[Content] = [
        element("p.shape", type_of(shape), " ", element("small", media_type)),
        prose(schema.get("description", "")),
        fields_of(schema),
    ]
    if item := schema.get("properties", {}).get("data", {}).get("items"):
        parts += [element("p.shape", "Each ", type_of(item)), fields_of(_resolved(document, item))]
    return parts


def _schema(name: str, schema: Json) -> Html:
    content = [prose(schema.get("description", "")), fields_of(schema)]
    return element("article", element("h3", name), content, id=name)


def _resolved(document: Json, node: Json) -> Json:
    if "$ref" not in node:
        return node
    *_, kind, name = node["$ref"].split("/")
    target: Json = document["components"][kind][name]
    return target
