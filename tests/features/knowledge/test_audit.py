"""`backstay audit` notices what is wrong with documents."""

import pytest

from backstay_sessions.audit import audit
from backstay_tenancy.admin import as_owner
from tests.support.knowledge import add, sections

DAMAGE = {
    "UPDATE documents SET charge_micros = 1": "shows a charge of 1, but its user was charged 20",
    "UPDATE document_revisions SET stage = 'embedding'": "is embedding, but nothing will run it",
    "DELETE FROM passages WHERE position = 0": "has 2 passages, but 1 are stored",
    "UPDATE search_groups SET is_visible = false": "and 0 can be found",
    "UPDATE collections SET passages = 3": "counts 3 passages, but its documents have 2",
}


@pytest.mark.slow
async def test_the_audit_names_each_kind_of_damage(shared, app, embedded):
    await add(app, embedded, sections(2))

    async with as_owner(shared.urls.admin_url) as owner:
        for damage, finding in DAMAGE.items():
            await (undone := owner.transaction(isolation="repeatable_read")).start()
            joint = "AND" if "WHERE" in damage else "WHERE"
            await owner.execute(f"{damage} {joint} tenant_id = $1", app.tenant_id)
            (found,) = (line for line in await audit(owner) if app.tenant_id in line)
            await undone.rollback()
            assert finding in found
