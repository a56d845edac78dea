"""Schemas that refer to themselves are checked exactly, and never without a bound."""

import pytest

from backstay_core.errors import InvalidRequest
from backstay_core.json_schemas import check_schema, find_violation


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def widget(kind):
    properties = {"children": {"items": ref("Widget")}, "kind": {"const": kind}}
    return {"type": "object", "properties": properties, "required": ["kind"]}


TREE = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "children": {"items": {"$ref": "#"}}},
}
WIDGETS = ref("Widget") | {
    "$defs": {f"W{n}": widget(n) for n in range(20)}
    | {"Widget": {"anyOf": [ref(f"W{n}") for n in range(20)]}}
}


def nested(depth, leaf, **fields):
    for _ in range(depth):
        leaf = {"children": [leaf], **fields}
    return leaf


@pytest.mark.parametrize(
    "head",
    [{}, {"$id": "https://a.test/tree", "$schema": "http://json-schema.org/draft-07/schema#"}],
)
def test_a_fault_deep_in_a_tree_is_found_and_placed(head):
    check_schema("schema", head | TREE)

    assert find_violation(nested(20, {"name": "a"}), head | TREE) is None
    fault = find_violation(nested(3, {"name": 1}), head | TREE)
    assert fault.endswith(" at /children/0/children/0/children/0/name")


def test_a_deep_tree_of_many_alternatives_is_checked():
    check_schema("schema", WIDGETS)

    assert find_violation(nested(25, {"kind": 0}, kind=19), WIDGETS) is None
    assert "anyOf" in find_violation(nested(25, {"kind": 20}, kind=19), WIDGETS)


def test_definitions_may_all_refer_to_one_another():
    properties = {f"p{n}": ref(n) for n in range(20)}
    definitions = {str(n): {"type": "object", "properties": properties} for n in range(20)}
    schema = ref(0) | {"$defs": definitions}

    check_schema("schema", schema)

    assert find_violation({"p3": {"p7": {"p3": {}}}}, schema) is None
    assert find_violation({"p3": {"p7": {"p3": 1}}}, schema).endswith("/p3/p7/p3")


def test_a_fault_that_would_take_too_long_to_place_is_still_a_fault():
    twice = {"type": "object", "allOf": [{"properties": TREE["properties"]}] * 2}

    assert find_violation(nested(30, {}), twice) is None
    assert find_violation(nested(30, 1), twice) == "it does not fit the schema"


def test_alternatives_that_double_on_one_value_are_not_tried():
    definitions = {str(n): {"allOf": [ref(n + 1)] * 2, "items": ref(n)} for n in range(40)} | {
        "40": {}
    }

    assert "too large" in find_violation(1, ref(0) | {"$defs": definitions})


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"$ref": "#"}, "refers to itself"),
        (ref("a") | {"$defs": {"a": {"not": ref("b")}, "b": {"if": ref("a")}}}, "refers to itself"),
        ({"dependentSchemas": {"a": {"$ref": "#"}}}, "refers to itself"),
        ({"$defs": {str(n): {"items": ref(n)} for n in range(600)}}, "too many"),
    ],
)
def test_a_schema_whose_check_might_not_end_is_refused(schema, cause):
    with pytest.raises(InvalidRequest, match=cause):
        check_schema("schema", schema)
