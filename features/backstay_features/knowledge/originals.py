"""The file from which a document was read, so that an app can open the page that was cited."""

from backstay_core.database import Tx
from backstay_core.errors import NotFound
from backstay_features.knowledge.documents import get_document
from backstay_files.records import File, find_files


async def get_original(tx: Tx, document_id: str) -> File:
    """Return the file of the version that a search finds, to anyone who may read the document."""
    document = await get_document(tx, document_id)
    sql = "SELECT file_id FROM document_revisions WHERE document_id = $1 AND is_live"
    file_id = await tx.value(sql, document.id) if document.passages else document.file_id
    # The file may be the team's or the tenant's, which row security hides from a user.
    await tx.execute("SELECT enter(current_tenant(), NULL)")
    files = await find_files(tx, [file_id] if file_id else [])
    await tx.execute("SELECT enter(current_tenant(), $1)", tx.user)
    if not files:
        raise NotFound("file of the document", document_id)
    return files[0]
