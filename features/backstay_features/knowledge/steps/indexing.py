"""Adding a revision's passages to the search index, where they stay hidden until it is whole."""

from backstay_features.knowledge.journal import DocumentJournal
from backstay_features.knowledge.passages import texts_to_index
from backstay_features.knowledge.steps.base import DocumentStep
from backstay_jobs.leases import Lease
from backstay_jobs.runtime import Runtime
from backstay_jobs.steps import Plan, Reschedule
from backstay_search.indexing import Item, add_items
from backstay_search.terms import Terms, analyze_all

_SECONDS = 15
_AT_ONCE = 400


async def plan(journal: DocumentJournal, lease: Lease) -> Plan | None:
    revision = journal.revision
    if revision.indexed == revision.passages:
        revision.stage = "embedding"
        return None
    if (seconds := lease.seconds_for_step(_SECONDS)) is None:
        return Reschedule()
    texts = await texts_to_index(journal.tx, revision, revision.indexed, _AT_ONCE)
    return _Index(journal, seconds, texts)


class _Index(DocumentStep):
    def __init__(self, journal: DocumentJournal, seconds: float, texts: list[str]) -> None:
        super().__init__(journal, seconds)
        self._texts = texts
        self._terms: list[Terms] = []

    async def work(self, runtime: Runtime, lease: Lease) -> None:
        self._terms = await analyze_all(self._texts)

    async def keep(self, journal: DocumentJournal) -> None:
        revision = journal.revision
        placed = enumerate(self._terms, revision.indexed)
        items = [Item(revision.id, position, terms) for position, terms in placed]
        await add_items(
            journal.tx, revision.collection_id, items, visible=False, labels=revision.metadata
        )
        revision.indexed += len(items)
