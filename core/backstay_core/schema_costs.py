"""Bounds the work of checking a value against a JSON Schema, before the check is run.

The validator cannot be interrupted and holds the interpreter's lock, and its work is the product of
the schema's alternatives and the value's size. The bound costs only their sum, because it follows
the schema once, with all the values that reach each subschema taken together.

Schemas here have had their references written out, except for recursive ones. Each of those is
`DEFINITION` followed by a name in the schema's `$defs`. A step is about one keyword on one value.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

# The values of these keywords are subschemas: one, a list of them, or an object of them.
ON_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
ON_ITEMS = ("items", "prefixItems", "additionalItems", "contains", "unevaluatedItems")
ON_ANY_MEMBER = ("additionalProperties", "unevaluatedProperties")
BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies")
DEFINITION = "#/$defs/"

MAX_STEPS = 10_000_000
# Following a subschema is slow in Python. Only a recursive schema can be followed this often.
_MAX_VISITS = 50_000

MAX_COMPILE_STEPS = 15_000_000
_PYTHON_STEPS = 10  # This is what it costs this module to classify one value.
_CHARACTERS_A_STEP = 8
# The regex engine caches each set of live states that it meets, until there are too many sets.
_CACHED_STATES = 16
_UNCACHED_STEPS = 200
_TOKEN = re.compile(
    r"""
      \{ (?:\d{1,9},)? (?P<count>\d{1,9}) ,? \}
    | \[ (?:\\.|[^\]\\])* \]?
    | \\[pP]\{\w*\} | \\. | \(\?: | .
    """,
    re.VERBOSE | re.DOTALL,
)
_WIDE_CLASS = re.compile(r"^\.|^\[\^|\\[sSWDu]|[^\0-\x7f]")
_WIDE_REPETITION = re.compile(r"[*+]|\{\d+,(?:\d{2,})?\}")
_UNICODE_CLASS = re.compile(r"\\[pP]")


class TooCostly(Exception):
    """The check could take more than `MAX_STEPS`."""


def require_cheap_check(value: object, schema: Any, *, is_cached: bool = True) -> None:
    """Raise `TooCostly`, unless checking `value` against `schema` is sure to be quick.

    `is_cached` says that an array or object is checked against a recursive definition only once.
    The validator does that when it is asked for a verdict, but not when it is asked for an error.
    """
    budget = _Budget(schema.get("$defs", {}) if isinstance(schema, dict) else {}, is_cached)
    try:
        _follow(schema, _Values([value], budget), budget, 1)
    except RecursionError:  # The validator would go as deep, and could run out of stack.
        raise TooCostly from None


def compile_steps(patterns: Collection[str]) -> int:
    """Estimate the work of compiling `patterns`. Counting may stop once it passes the limit."""
    steps = sum(7000 + 100 * len(pattern) for pattern in patterns)
    if steps < MAX_COMPILE_STEPS:
        compiled = (pattern for pattern in patterns if not _is_one_repeated_class(pattern))
        steps += sum(_states(pattern, _state_steps) for pattern in compiled)
    return steps


def _is_one_repeated_class(pattern: str) -> bool:
    """The validator checks a pattern such as `^.{0,262144}$` by counting, and compiles nothing."""
    tokens = list(_TOKEN.finditer(pattern.removeprefix("^").removesuffix("$")))
    return len(tokens) == 2 and bool(tokens[1]["count"]) and not tokens[1][0].endswith(",}")


def _state_steps(token: str) -> int:
    """Estimate one token's cost. A class compiles to states for each range of UTF-8 bytes in it."""
    if _UNICODE_CLASS.search(token):
        return 25_000
    return 400 if _WIDE_CLASS.search(token) else 30


def _states(pattern: str, weigh: Callable[[str], int] = lambda token: 1) -> int:
    """Estimate how many states `pattern` has, once its counted repetitions are written out."""
    open_groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[0].startswith("("):
            open_groups.append(0)
            continue
        if token[0] == ")" and len(open_groups) > 1:
            added = last = open_groups.pop()
        elif token["count"]:
            added = min(last * max(int(token["count"]) - 1, 0), MAX_COMPILE_STEPS)
        else:
            added = last = weigh(token[0])
        open_groups[-1] += added
    return sum(open_groups)


class _Budget:
    """What one check may still spend, and the recursive definitions that it can follow."""

    def __init__(self, definitions: dict[str, Any], is_cached: bool) -> None:
        self.definitions, self.is_cached = definitions, is_cached
        self._left = MAX_STEPS
        self._visits_left = _MAX_VISITS

    def visit(self) -> None:
        self._visits_left -= 1
        if self._visits_left < 0:
            raise TooCostly

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooCostly


class _Values:
    """The values that reach one subschema, and what they hold."""

    def __init__(self, values: list[Any], budget: _Budget) -> None:
        budget.spend(len(values) * _PYTHON_STEPS)
        self.all = values
        self._budget = budget
        self._named: dict[str, _Values] = {}
        self.checked_against: set[str] = set()  # These are the names of recursive definitions.

    @cached_property
    def scalars(self) -> "_Values":
        scalars = [each for each in self.all if type(each) not in (list, dict)]
        return self if len(scalars) == len(self.all) else _Values(scalars, self._budget)

    @cached_property
    def items(self) -> "_Values":
        lists = (each for each in self.all if type(each) is list)
        return _Values([item for each in lists for item in each], self._budget)

    @cached_property
    def members(self) -> "_Values":
        return _Values([value for each in self._objects for value in each.values()], self._budget)

    @cached_property
    def names(self) -> "_Values":
        return _Values([name for each in self._objects for name in each], self._budget)

    def named(self, name: str) -> "_Values":
        if name not in self._named:
            self._named[name] = _Values(self._by_name.get(name, []), self._budget)
        return self._named[name]

    @cached_property
    def _by_name(self) -> dict[str, list[Any]]:
        grouped = defaultdict(list)
        for each in self._objects:
            for name, value in each.items():
                grouped[name].append(value)
        return grouped

    @cached_property
    def characters(self) -> int:
        return sum(len(each) for each in self.all if type(each) is str)

    @cached_property
    def exponents(self) -> int:
        return sum(map(_exponent, self.all))

    @cached_property
    def size(self) -> int:
        """Count the steps that it takes to compare or hash all the values, with their contents."""
        if not self.all:
            return 0
        own = len(self.all) + self.characters // _CHARACTERS_A_STEP
        return own + self.items.size + self.members.size + self.names.size

    @cached_property
    def _objects(self) -> list[dict[str, Any]]:
        return [each for each in self.all if type(each) is dict]


def _follow(schema: Any, values: _Values, budget: _Budget, times: int) -> None:
    """Spend what it takes to check `values` against `schema`, `times` over."""
    budget.visit()
    if not values.all:
        return
    if isinstance(schema, list):
        for each in schema:
            _follow(each, values, budget, times)
        return
    budget.spend(len(values.all) * times)
    if not isinstance(schema, dict):
        return
    if "unevaluatedProperties" in schema or "unevaluatedItems" in schema:
        times *= 3  # To learn what was evaluated, the validator goes over it again.
    budget.spend(_own_steps(schema, values) * times)
    for keyword, inner in schema.items():
        if keyword in ON_SAME_VALUE:
            _follow(inner, values, budget, times)
        elif keyword in ON_ITEMS:
            _follow(inner, values.items, budget, times)
        elif keyword in ON_ANY_MEMBER:
            _follow(inner, values.members, budget, times)
        elif keyword == "$ref" and isinstance(inner, str):
            name = inner.removeprefix(DEFINITION)
            is_repeat = budget.is_cached and name in values.checked_against
            values.checked_against.add(name)
            unchecked = values.scalars if is_repeat else values
            _follow(budget.definitions[name], unchecked, budget, times)
        elif keyword == "propertyNames":
            _follow(inner, values.names, budget, times)
        elif keyword in BY_NAME and isinstance(inner, dict):
            for name, each in inner.items():
                if keyword == "patternProperties":
                    budget.spend(_match_steps(name, values.names) * times)
                    _follow(each, values.members, budget, times)
                elif keyword != "properties":
                    _follow(each, values, budget, times)
                else:
                    _follow(each, values.named(name), budget, times)


def _own_steps(schema: dict[str, Any], values: _Values) -> int:
    """Count the steps for the keywords of `schema` itself, without its subschemas."""
    count, steps = len(values.all), 0
    for keyword, argument in schema.items():
        if keyword in ("properties", "required") and isinstance(argument, dict | list):
            steps += min(count * len(argument), count + len(values.names.all))
        elif keyword == "dependentRequired" and isinstance(argument, dict):
            steps += count * sum(1 + len(each) for each in argument.values())
        elif keyword == "enum" and isinstance(argument, list):
            is_hashed = all(type(each) is str for each in argument)
            steps += values.size * (1 if is_hashed else len(argument))
        elif keyword == "pattern" and isinstance(argument, str):
            steps += _match_steps(argument, values)
        elif keyword in ("uniqueItems", "const", "format"):
            steps += values.size * (1 if keyword == "const" else 10)
        # The validator divides exactly, using fractions with as many digits as that takes.
        elif keyword == "multipleOf":
            steps += count * (100 + 2 * _exponent(argument)) + 2 * values.exponents
        elif keyword in ("minLength", "maxLength"):
            steps += count + values.characters // 100
        elif keyword not in ("description", "title", "default", "examples"):
            steps += count
    return steps


def _match_steps(pattern: str, values: _Values) -> int:
    """Estimate the steps to match `pattern` against the strings among `values`.

    At each character, a match costs as many states as can be live at once. Those are the pattern's
    choices, and all that follows a repetition which may end anywhere.
    """
    tokens = list(_TOKEN.finditer(pattern))
    live = sum(token[0] in "?|" or "," in token[0] for token in tokens)
    repetitions = (token.end() for token in tokens if _WIDE_REPETITION.fullmatch(token[0]))
    rest = _states(pattern[next(repetitions, len(pattern)) :] if pattern[:1] == "^" else pattern)
    per_character = 1 + 2 * (live + rest) + (_UNCACHED_STEPS if rest > _CACHED_STATES else 0)
    return 100 * len(pattern) + 2 * len(values.all) + values.characters * per_character


def _exponent(number: object) -> int:
    if type(number) is float:
        return abs(math.frexp(number)[1])
    return number.bit_length() if type(number) is int else 0
