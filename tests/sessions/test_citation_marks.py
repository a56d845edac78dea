"""Which brackets in an answer are marks, and what is quoted for one."""

import json

import pytest

from backstay_models.transcript import MAX_RESULT_BYTES
from backstay_sessions.citations.marks import MAX_MARKS, find_marks, rewrite_marks
from backstay_sessions.citations.quotes import quote_for
from backstay_sessions.citations.sources import Source, as_output

MARKED = {
    "Yes [1].": [1],
    "Yes[2], and vitamin C[3].": [2, 3],
    "Both [1][2] and [3, 4] or [5,6].": [1, 2, 3, 4, 5, 6],
    "A range [2-4], a footnote [^5].": [2, 3, 4, 5],
    "帆は風を受ける[1]。【2】": [1, 2],
    "It is the user's[1].": [1],
    "Le café[1] et l'été[2], né à[3].": [1, 2, 3],
    "[1]": [1],
    "An open ` tick [1]\n\nand ` another [2]": [1, 2],
    "```\na[9]\n```\nAfter [1]": [1],
    "1. Item\n\n    More of it [1]": [1],
    "```one line``` [1]": [1],
    json.dumps({"scores": [7, 8], "why": "It says so [1]."}): [1],
}
UNMARKED = [
    "Use `items[1]` or ``b ` [2]``.",
    "```python\nitems[1]\n```",
    "- ```\r\n  items[1]\r\n  ```\r\n",
    "~~~\n```\n[1]\n~~~",
    "Cut off:\n```\nitems[1]",
    "Code:\n\n    items[1]\n\n    items[2]",
    "Take a[1], m[1][2] or my_list[3].",
    r"Escaped \[1].",
    "The interval [0, 1], the years [1990-2020], [01], [1.5], [] and [x].",
]


@pytest.mark.parametrize(("text", "numbers"), MARKED.items())
def test_marks_are_found_as_models_write_them(text, numbers):
    assert [number for mark in find_marks(text) for number in mark.numbers] == numbers


@pytest.mark.parametrize("text", UNMARKED)
def test_code_and_other_brackets_are_no_marks(text):
    assert find_marks(text) == []


def test_only_the_first_marks_of_an_endless_answer_count():
    assert len(find_marks("[1] " * 100_000)) == MAX_MARKS


def test_a_json_string_that_is_too_long_to_scan_keeps_its_first_marks():
    assert len(find_marks(json.dumps(["[1]" + '"' * 300_000]))) == 1


def test_a_mark_that_gets_no_new_number_stops_being_a_mark():
    assert rewrite_marks("A [1, 2]. B [3]. `c[1]`", {1: 7}) == "A [7]⟦2⟧. B ⟦3⟧. `c[1]`"


@pytest.mark.parametrize(
    ("filler", "fact", "statement"),
    [
        ("The crew sailed on and on. ", "A backstay holds up the mast. ", "Backstays hold masts"),
        ("船は進み続けた。", "後支索は帆柱を支える。", "帆柱を支えるのは後支索です"),
    ],
)
def test_a_long_source_is_quoted_where_it_says_what_was_cited(filler, fact, statement):
    text = filler * 400 + fact + filler * 400

    quote = quote_for(statement, text)

    assert fact.strip() in quote
    assert quote in text
    assert len(quote) < 700


def test_nothing_is_quoted_that_the_model_was_not_shown():
    text = "Filler words. " * (MAX_RESULT_BYTES // 14 + 1) + "A backstay holds up the mast."
    assert "backstay" not in quote_for("A backstay holds up the mast", text)


def test_a_tool_returns_only_the_sources_that_a_model_is_shown_whole():
    output = as_output(Source(title="ก", text="ก" * 2000) for _ in range(8))
    assert len(output["sources"]) == 5
