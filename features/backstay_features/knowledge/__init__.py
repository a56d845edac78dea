"""Collections of documents, their ingestion, and the search of their passages.

collections, documents, passages   What callers read.
changes, reembedding, removal      What they change.
revisions, lanes                   Each version of a document, and its place in a line.
job, journal, steps, charges       The durable work that makes a version searchable.
search, originals                  Finding passages, and the files that they came from.
tool                               `search_knowledge`, by which a session searches.
"""

from backstay_features.knowledge.collections import Collection
from backstay_features.knowledge.documents import SELECT_DOCUMENTS, Document
from backstay_features.knowledge.job import DocumentJob
from backstay_features.knowledge.passages import DocumentPassage
from backstay_features.knowledge.reembedding import EmbedCollection, queue_the_rest
from backstay_features.knowledge.removal import (
    ClearCollection,
    clear_collection,
    erase_collections,
)
from backstay_features.knowledge.tool import HOOKS, TOOL
from backstay_sessions.features import Feature
from backstay_tenancy.user_content import UserContent, select_by_user

# A document with no live version gives what is stored of its first, which may wait long for credit.
# If that was sent as text and has not been divided yet, the text is its one passage.
# The third part of an export's place is a text, so the position is padded to sort as one.
_EXPORTED_PASSAGES = """
    SELECT (d.created_at, d.id, lpad(p.position::text, 10, '0')) AS place, d.id AS document_id,
           nullif(p.page, 0) AS page, p.headings, p.text
    FROM documents d, LATERAL (
        SELECT id, text FROM document_revisions WHERE document_id = d.id
        ORDER BY is_live DESC LIMIT 1
    ) r, LATERAL (
        SELECT * FROM (
            SELECT position, page, headings, text FROM passages
            WHERE revision_id = r.id AND r.text IS NULL
            UNION ALL
            SELECT 0, 0, '[]', r.text WHERE r.text IS NOT NULL
        ) stored
        WHERE position > CASE WHEN d.id = $3 AND $4 ~ '^0[0-9]{9}$' THEN $4::integer ELSE -1 END
        ORDER BY position LIMIT $5
    ) p
    WHERE d.user_id = $1 AND (d.created_at, d.id) >= ($2, $3)
        AND (SELECT NOT is_deleted FROM collections WHERE id = d.collection_id)
    ORDER BY d.created_at, d.id, p.position LIMIT $5
"""

# None of these expires. Like a memory, a document was put there to be kept.
FEATURE = Feature(
    tools=[TOOL],
    hooks=HOOKS,
    jobs=[DocumentJob()],
    user_content=[
        UserContent(
            name="collections",
            item_type=Collection,
            select=select_by_user("collections", where="NOT is_deleted"),
            erase=erase_collections,
        ),
        UserContent(
            name="documents",
            item_type=Document,
            select=select_by_user(f"({SELECT_DOCUMENTS}) documents"),
        ),
        UserContent(name="passages", item_type=DocumentPassage, select=_EXPORTED_PASSAGES),
    ],
    outbox_tasks={ClearCollection: clear_collection, EmbedCollection: queue_the_rest},
)
