"""The lines in which revisions wait for a job.

Only the first few of a line have one. So a user's thousand documents take no more workers, holds or
provider calls than two would, and the rest cost nothing while they wait. An owner has a line for
each pair of models, so that a wait for credit or for a provider holds up only those that share it.
"""

from backstay_core.database import Tx
from backstay_features.knowledge.collections import Collection
from backstay_jobs.journal import start_job
from backstay_tenancy.users import TENANT_USER

JOB_KIND = "document"
AT_ONCE_FOR_A_USER = 2
AT_ONCE_FOR_A_TENANT = 4


def lane_of(collection: Collection, *, embeds_again: bool = False) -> str:
    """Embedding old documents again has a line of its own, so that new ones need not wait."""
    purpose = "again" if embeds_again else "new"
    return f"{purpose} {collection.embedding_model or ''} {collection.vision_model or ''}"


async def lock_lanes(tx: Tx, owner: str) -> None:
    """Keep the owner's revisions from getting jobs. Take this lock after the payer's account."""
    await tx.execute(
        "SELECT pg_advisory_xact_lock(hashtext(current_tenant()), hashtext('lanes ' || $1))", owner
    )


async def start_next(tx: Tx, owner: str, lane: str) -> None:
    """Give jobs to the oldest revisions of a line, while it has room.

    Every transaction that adds to a line or ends a job calls this, and keeps its lock until the
    commit. So of any two, the second sees what the first did, and no line is left standing.
    """
    await lock_lanes(tx, owner)
    started = await tx.rows(
        """
        UPDATE document_revisions SET has_job = true WHERE id = ANY(ARRAY(
            SELECT id FROM document_revisions WHERE user_id = $1 AND lane = $2 AND NOT has_job
            ORDER BY id LIMIT greatest(0, $3 - (
                SELECT count(*) FROM document_revisions WHERE user_id = $1 AND lane = $2 AND has_job
            ))
        ))
        RETURNING id
        """,
        owner, lane, AT_ONCE_FOR_A_TENANT if owner == TENANT_USER else AT_ONCE_FOR_A_USER,
    )  # fmt: skip
    for (id,) in started:
        await start_job(tx, owner, id, JOB_KIND)
