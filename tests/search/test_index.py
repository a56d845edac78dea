"""The tables of the index: what is added, published, filtered and removed."""

import asyncio
import random

import pytest

from backstay_search import queries
from backstay_search.indexing import publish_group, relabel_group
from backstay_search.queries import search
from backstay_search.ranking import rank_texts
from backstay_search.removal import PurgeSpace, drop_space, finish_purge, remove_groups
from backstay_search.scopes import Scope

EMPTY = {"groups": 0, "items": 0, "terms": 0, "blocks": 0}


def made_up_texts(count, seed=0):
    """Return texts in which a few words are very common, and most are rare."""
    chance = random.Random(seed)
    words, weights = [f"{n}" for n in range(300)], [1 / (n + 1) for n in range(300)]
    return [" ".join(chance.choices(words, weights, k=chance.randint(3, 30))) for _ in range(count)]


async def purge(index):
    """Do what a worker does with the outbox's task."""
    number = await index.value("SELECT min(number) FROM search_spaces")
    await finish_purge(index.database, index.tenant_id, PurgeSpace(number or 0))


async def assert_ranks_as_in_memory(index, texts, spaces=("s",)):
    for query in ("0", "0 1 2", "7 250", "299 3 3 40"):
        scores = [hit.score for hit in await index.hits(query, spaces)]
        assert scores == pytest.approx([score for _, score in rank_texts(query, texts, 10)])


async def test_spaces_that_are_searched_together_rank_as_one_set_in_memory(index):
    texts = made_up_texts(900)
    await index.add("a", texts[:400])
    await index.add("a", texts[400:700], start=400)
    await index.add("b", texts[700:], space="other")
    await index.add("c", made_up_texts(50, seed=1), space="unasked")

    await assert_ranks_as_in_memory(index, texts, ["s", "other", "missing"])


async def test_a_group_that_is_built_in_batches_replaces_another_in_one_commit(index):
    await index.add("old", ["refund policy", "refund form"])
    await index.add("new", ["refund rules"], visible=False)
    await index.add("new", ["refund desk", "refund times"], start=1, visible=False)
    assert await index.groups("refund") == ["old"] * 2

    async with index.database.snapshot(index.tenant_id) as earlier:
        await index.run(publish_group, "s", "new", replacing=["old"])
        seen_earlier = await search(earlier, Scope(["s"]), "refund", 10)

    assert [hit.group for hit in seen_earlier] == ["old"] * 2
    assert await index.groups("refund") == ["new"] * 3


async def test_a_batch_that_is_added_again_is_stored_once(index):
    first = await index.add("a", ["one", "two"])

    again = await index.add("a", ["one", "two", "three"])

    assert again[:2] == first
    assert [hit.position for hit in await index.hits("one two three")] == [0, 1, 2]


@pytest.mark.parametrize("few_items", [500, 0])
async def test_filters_and_hidden_groups_apply_before_the_cut(index, monkeypatch, few_items):
    monkeypatch.setattr(queries, "_FEW_ITEMS", few_items)
    monkeypatch.setattr(queries, "_FEW_SHARE", 0)
    monkeypatch.setattr(queries, "_POSTINGS", 50)
    await index.add("wanted", ["refund and many other words"] * 3, labels={"year": 2024, "a": "\0"})
    await index.add("loud", ["refund refund"] * 600, labels={"year": "2024"})
    await index.add("hidden", ["refund refund"] * 300, labels={"year": 2024}, visible=False)

    assert await index.groups("refund", labels={"year": 2024.0}) == ["wanted"] * 3
    assert await index.groups("refund", excluded_groups=["loud"]) == ["wanted"] * 3
    await index.run(relabel_group, "s", "wanted", {"year": 2025})
    assert await index.groups("refund", labels={"year": 2024}) == []


async def test_a_search_that_cannot_read_every_posting_reads_the_best(index, monkeypatch):
    monkeypatch.setattr(queries, "_POSTINGS", 100)
    await index.add("best", ["common common common common"])
    await index.add("rare", ["common rare word here"])
    await index.add("rest", ["common words fill this"] * 1000)

    assert (await index.groups("common"))[0] == "best"
    assert (await index.groups("common words rare"))[0] == "rare"


async def test_what_is_removed_leaves_no_row_and_no_trace_in_the_scores(index):
    kept, removed = made_up_texts(400), made_up_texts(400, seed=1)
    for start in (0, 200):
        await index.add("kept", kept[start : start + 200], start=start)
        await index.add("removed", removed[start : start + 200], start=start)

    await index.run(remove_groups, "s", ["removed", "missing"])
    assert set(await index.groups("0 1 2", limit=50)) == {"kept"}
    await purge(index)
    await assert_ranks_as_in_memory(index, kept)

    await index.run(remove_groups, "s", ["kept"])
    await purge(index)
    assert await index.row_counts() == {"spaces": 1} | EMPTY


async def test_the_name_of_what_was_removed_is_free_at_once(index):
    await index.add("a", ["old"] * 600)
    await index.run(remove_groups, "s", ["a"])

    await index.add("a", ["new"])

    assert await index.groups("old new") == ["a"]


async def test_a_dropped_space_is_gone_at_once_and_then_leaves_no_row(index):
    await index.add("a", [" ".join(map(str, range(6000))), *["common"] * 300])

    await index.run(drop_space, "s")

    assert await index.groups("common") == []
    assert await index.value("SELECT kind FROM outbox") == "PurgeSpace"
    await purge(index)
    assert await index.row_counts() == {"spaces": 0} | EMPTY


async def test_neighbours_are_fused_with_the_words_but_only_those_in_scope(index):
    words, meaning, far = await index.add("a", ["refund", "money back", "weather"])
    (hidden,) = await index.add("b", ["repayment"], visible=False)

    hits = await index.hits("refund", near={hidden: 0.9, meaning: 0.8, words: 0.7, far: 0.1})

    assert [(hit.group, hit.position) for hit in hits] == [("a", 0), ("a", 1), ("a", 2)]


@pytest.mark.slow
async def test_writers_of_the_same_terms_neither_deadlock_nor_lose_a_count(index):
    batches = [made_up_texts(120, seed) for seed in range(8)]

    async def write(number, texts):
        await index.add(f"draft {number}", texts[::-1])
        await index.add(f"final {number}", texts, visible=False)
        await index.run(publish_group, "s", f"final {number}", [f"draft {number}"])

    await asyncio.gather(*(write(*each) for each in enumerate(batches)))
    await purge(index)

    await assert_ranks_as_in_memory(index, [text for texts in batches for text in texts])


@pytest.mark.slow
async def test_no_table_is_read_whole_whatever_the_statistics_say(index):
    await index.add("a", made_up_texts(600))
    scans = "SELECT sum(seq_scan) FROM pg_stat_xact_user_tables WHERE relname LIKE 'search%'"

    async with index.transaction() as tx:
        before = await tx.value(scans)
        await search(tx, Scope(["s"], labels={"a": 1}), "0 1 2", 10)
        await search(tx, Scope(["s"]), "0 1 2", 10)
        await remove_groups(tx, "s", ["a"])
        assert await tx.value(scans) == before
