"""Which texts a query finds, and in what order. The tables rank as `rank_texts` does."""

import pytest

from backstay_search.ranking import fuse, rank_texts


def found(query, *texts):
    return [texts[index] for index, _ in rank_texts(query, texts, 10)]


@pytest.mark.parametrize(
    ("query", "wanted", "near_miss"),
    [
        ("ORD-2024-00123", "Order ORD-2024-00123 has shipped.", "Order ORD-2024-00124 shipped."),
        ("A-12-3", "Part A-12-3 fits.", "Part A-3-12 fits."),
        ("4711000982", "Invoice #4711000982.", "Invoice #4711000983."),
        ("00123", "See ORD00123.", "See ORD00124."),
        ("0x80070057", "It fails with 0x80070057.", "It fails with 0x80070005."),
        ("ERR_CONN_RESET", "You see ERR_CONN_RESET.", "Reset the conn after an err."),
        ("v2.10.1", "Fixed in v2.10.1.", "Fixed in v2.1.10."),
        ("O'Brien", "Ask O’Brien about it.", "Ask Brien about it."),  # noqa: RUF001
        ("obrien", "Ask O'Brien.", "Ask Olsen."),
        ("Jean-Luc", "Jean‑Luc wrote it.", "Luc and Jean wrote."),  # noqa: RUF001
        ("email", "Send an e-mail.", "Send a letter."),
        ("C++", "We write C++ here.", "We write C here."),
        ("plan", "The plan is good.", "The planet is good."),
        ("má", "má tôi", "mà tôi"),
        ("123", "الطلب ١٢٣", "الطلب ١٢٤"),
    ],
)
def test_a_code_or_a_name_is_found_as_typed(query, wanted, near_miss):
    assert found(query, near_miss, wanted)[0] == wanted


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cat", "cats"), ("refund", "refunded"), ("Hund", "Hundes"), ("Haus", "Häuser"),
        ("книга", "книгу"), ("дом", "домами"), ("Москва", "Москве"), ("Warszawa", "Warszawie"),
        ("talo", "talossa"), ("kitap", "kitapları"), ("δρόμος", "δρόμου"),  # noqa: RUF001
        ("किताब", "किताबें"), ("كتاب", "والكتاب"), ("مدرسة", "المدرسه"), ("ספר", "הספרים"),
        ("학교", "학교에서"), ("café", "CAFE"), ("Łódź", "lodz"), ("Straße", "strasse"),
        ("İstanbul", "istanbul"), ("Đà Nẵng", "da nang"), ("København", "kobenhavn"),
        ("ёлка", "елка"), ("كَتَبَ", "كتب"), ("أحمد", "احمد"), ("Ver\u00adtrag", "vertrag"),
        ("घर", "घरों"), ("집에", "집을"), ("집에서", "집을"), ("猫が", "猫は"),
        ("ev", "evde"), ("evler", "evden"), ("iş", "işleri"), ("юг", "юге"), ("ума", "умом"),
        ("Oʻzbekiston", "O'zbekiston"), ("Gʻulom", "gulom"), ("צה״ל", "צהל"),  # noqa: RUF001
        ("ג׳ון", "ג'ון"),  # noqa: RUF001
        ("ＡＢＣ", "abc"), ("ｶﾒﾗ", "カメラ"), ("cafe\u0301", "café"),  # noqa: RUF001
    ],
)  # fmt: skip
def test_a_word_is_found_in_another_case_ending_or_without_its_accents(one, other):
    assert found(one, "unrelated", other) == [other]
    assert found(other, "unrelated", one) == [one]


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("दिल", "मेरा दिल", "मेरी दाल"),
        ("काम", "बहुत काम", "बहुत कम"),
        ("ข้าว", "ฉันกินข้าวทุกวัน", "เสื้อสีขาวสวย"),
        ("ปู", "ฉันชอบกินปูมาก", "ปีนี้อากาศร้อน"),
        ("北京", "我住在北京市", "我住在东京"),
        ("학교", "학교에서", "학생이"),
        ("猫", "私は猫が好きです", "私は犬が好きです"),
        ("python", "用Python写", "用Java写"),
        ("🍕", "I love 🍕!", "I love 🍔!"),
    ],
)
def test_marks_and_characters_that_tell_words_apart_still_do(query, wanted, other):
    assert found(query, other, wanted) == [wanted]


def test_the_words_of_a_question_count_for_less_than_its_subject():
    texts = "What is it? What was it?", "Refunds take a week.", "Refunds are free.", "It is here."

    assert set(found("what is a refund", *texts)[:2]) == {texts[1], texts[2]}


@pytest.mark.parametrize(
    "odd", ["", "?!", "\x00", "\ud800", "a" + "\u0301\u0316" * 5000, "-" * 999]
)
def test_any_text_can_be_indexed_and_asked(odd):
    assert found(f"needle {odd}", "hay", f"{odd} needle") == [f"{odd} needle"]
    assert found(odd, "hay") == []


def test_fusion_keeps_a_clear_winner_by_words_above_what_is_middling_in_both():
    by_words = {"exact": 20.0, "middling": 2.0}
    by_meaning = {"nearest": 0.52, "middling": 0.51, "exact": 0.50, "far": 0.2}

    fused = fuse(by_words, by_meaning)

    assert sorted(fused, key=fused.get, reverse=True) == ["exact", "middling", "nearest", "far"]
