"""Splits a text of any language into words, and gives the forms under which each is found.

The script alone decides what happens to a word, so nothing has to detect a language. What is stored
depends on these rules: after a change, older items match only by the forms that stayed the same.
"""

import unicodedata
from collections.abc import Iterator

import regex

_CJK = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\u30fc"
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[[{_CJK}{_SOUTHEAST_ASIAN}\u02bb\u02bc]--\d]]"
_PART = rf"{_LETTER}[{_LETTER}\p{{M}}]*"
_JOINER = r"[-'_./:@\u2010-\u2013\u2212\u2018\u2019\u02bb\u02bc\u05f3\u05f4`]"
# A change of script is a boundary too, so that "Python" is found in "用Python写".
_WORD = regex.compile(
    rf"{_PART}(?:{_JOINER}{_PART}){{0,15}}(?:\+\+|#(?!\w))?"
    rf"|[{_CJK}]{{1,1000}}|[[{_SOUTHEAST_ASIAN}]&&[\p{{L}}\p{{M}}]]{{1,1000}}"
    r"|\p{Extended_Pictographic}",
    regex.V1,
)
_JOINERS = regex.compile(_JOINER)
_IS_CJK = regex.compile(f"[{_CJK}]")
_IS_SOUTHEAST_ASIAN = regex.compile(rf"(?!\d)[{_SOUTHEAST_ASIAN}]")
_IS_ARABIC_OR_HEBREW = regex.compile(r"[\p{Arabic}\p{Hebrew}]")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}\u30fc]")
_LETTER_WITH_MARKS = regex.compile(r".\p{M}*")
_DIGITS_OR_LETTERS = regex.compile(r"\d+|\D+")
_DIGIT = regex.compile(r"\d")

# These do not show: soft hyphens, joiners, direction marks and the like. U+200B separates words.
_INVISIBLE = regex.compile(r"[[\p{Cf}\p{Variation_Selector}]--\u200b]+", regex.V1)
# Normalization would turn these signs into letters of the word before them.
_SIGNS = regex.compile("[™℠]")
# Normalization sorts each run of marks in quadratic time, so long runs are broken up.
_LONG_RUN = regex.compile(r"[\p{M}\uff9e\uff9f]{30}")
# Writers use or omit these at will: accents, Hebrew points, Arabic vowel signs and stretching, and
# the nukta. The vowel signs of Indic and Southeast Asian scripts tell words apart, and are kept.
_OPTIONAL_MARKS = regex.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u0640\u093c]+")
# Each of these letters has no decomposition, but is often typed as the other.
_PLAIN_LETTERS = str.maketrans(
    dict(zip("øłđðħıəةىیکٱँ", "olddhieهييكاं", strict=True))  # noqa: RUF001
    | {"æ": "ae", "œ": "oe", "þ": "th"}
)

# Arabic and Hebrew write articles, particles, pronouns and plural endings as part of a word.
_PREFIXES = regex.compile("[وف]?(?:[بك]?(?:ال)?|لل?)|ו?ש?[בכלמ]?ה?")  # noqa: RUF001
_SUFFIXES = regex.compile("ت?(?:[يكه]|ها|هم|كم|نا)?|ات|ان|ون|ين|يه|ية|ים|ות|[הוי]")  # noqa: RUF001
_AFFIX_LENGTHS = range(5)

# A start of two letters would match too much, so such a stem is known by its case ending.
_SHORT_STEM = regex.compile(
    r"(?|(\p{Devanagari}{2})(?:ों|ें)"
    r"|(\p{Cyrillic}{2})(?:[аеуы]|о[вм]|а[мх]|ами)"  # noqa: RUF001
    r"|(ad|ay|el|ev|iş|su)(?:l[ae]r)?(?:[dt][ae]n?|y?[ae]|y?[ıiu]n?)?)"  # noqa: RUF001
)
# In Japanese and Korean, these are a word of one character and its particle or ending.
_ONE_AND_PARTICLE = regex.compile(r"\p{Han}\p{Hiragana}|\p{Hangul}[에을를은는이가]")

_STEM_LENGTH = 5
_SHORTEST_STEM = 3
_LONGEST_ENDING = 3

# These are the forms of one word, of which the first is the word itself.
Forms = list[str]


def words_of(text: str) -> Iterator[str]:
    """Yield each word without its case. In a script with no spaces, a whole run is one word."""
    if not text.isascii():
        text = _LONG_RUN.sub(r"\g<0> ", _INVISIBLE.sub("", _SIGNS.sub(" ", text)))
        text = unicodedata.normalize("NFKC", text)
    return (match[0] for match in _WORD.finditer(text.casefold()))


def forms_of(word: str, *, asking: bool = False) -> list[Forms]:
    """Return the forms of each part of `word`. Set `asking` if it is from a query."""
    if _IS_CJK.match(word):
        if asking and _ONE_AND_PARTICLE.fullmatch(word):
            return [[word, word[0]]]
        return _overlapping(list(word), 2, asking)
    if _IS_SOUTHEAST_ASIAN.match(word):
        return _overlapping(_LETTER_WITH_MARKS.findall(word), 3, asking)
    parts = _JOINERS.split(word)
    forms = [_forms_of_part(part) for part in parts]
    if len(parts) > 1:
        # "E-mail" finds "email", and "A-12-3" ranks its own spelling above "A-1-23".
        forms.append([_plain("".join(parts)), _plain("-".join(parts))])
    return forms


def _forms_of_part(typed: str) -> Forms:
    word = _plain(typed)
    if _DIGIT.search(word):  # A number or a code is not another one because it starts the same.
        forms = [word, *_DIGITS_OR_LETTERS.findall(word)]
    elif _IS_ARABIC_OR_HEBREW.match(word):
        forms = [word, *_without_affixes(word)]
    else:
        forms = [word, *_starts(word)]
        if short := _SHORT_STEM.fullmatch(typed):
            forms.append(short[1])
    # The accents count if both sides have them, which tells "má" from "mà".
    return list(dict.fromkeys([*forms, typed]))


def _plain(word: str) -> str:
    if word.isascii():
        return word
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word))
    bare = _DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], digit[0])), bare)
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def _starts(word: str) -> Forms:
    """Most languages inflect the end of a word, so its start stands in for its stem."""
    shortest = min(max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING), _STEM_LENGTH)
    # The star keeps the word "plan" apart from the start of "planet".
    return [f"{word[:length]}*" for length in range(shortest, min(len(word), _STEM_LENGTH) + 1)]


def _without_affixes(word: str) -> Forms:
    """Return every possible stem, since only a dictionary could tell which letters are affixes."""
    starts = [at for at in _AFFIX_LENGTHS if _PREFIXES.fullmatch(word[:at])]
    ends = [len(word) - n for n in _AFFIX_LENGTHS if _SUFFIXES.fullmatch(word[len(word) - n :])]
    return [word[start:end] for start in starts for end in ends if end - start >= 2]


def _overlapping(letters: list[str], longest: int, asking: bool) -> list[Forms]:
    """Return the short runs that start at each letter, since any of them may be a word."""
    if asking and len(letters) <= longest:  # This is one word: 北京 should not find 东京.
        return [["".join(letters)]]
    runs = (
        ["".join(letters[at:end]) for end in range(at + 1, min(at + longest, len(letters)) + 1)]
        for at in range(len(letters))
    )
    if len(letters) == 1:
        return list(runs)
    return [forms for each in runs if (forms := [run for run in each if _may_be_word(run)])]


def _may_be_word(run: str) -> bool:
    """One Han or Hangul character can be a word, but one letter of an alphabet says nothing."""
    return len(run) > 1 or bool(_IS_CJK.match(run) and not _KANA.match(run))
