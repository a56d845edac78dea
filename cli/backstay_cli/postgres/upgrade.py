"""Moves a data folder to a version of PostgreSQL that has pgvector, by dump and restore."""

import shutil
import sys
from pathlib import Path

from backstay_cli.postgres.cluster import Cluster
from backstay_cli.postgres.programs import find_programs
from backstay_core.errors import Misconfigured


def upgrade(cluster: Cluster) -> None:
    """Give a running cluster pgvector, unless it has it. Migrate its database afterwards.

    The old data is only read, and is kept beside the new. An upgrade that fails or is killed leaves
    the folder as it was.
    """
    if cluster.has_pgvector():
        return
    if not find_programs().has_pgvector():
        raise Misconfigured("No PostgreSQL with pgvector could be had, so nothing was changed.")
    scratch = cluster.folder / "upgrading"
    _remove(scratch)
    try:
        with Cluster(scratch, passwords=cluster.passwords) as newer:
            newer.copy_database_of(cluster)
        kept = cluster.replace_data(scratch / "data")
    finally:
        _remove(scratch)
    print(f"PostgreSQL is upgraded. You may delete the old data, in {kept}", file=sys.stderr)


def _remove(scratch: Path) -> None:
    if (scratch / "data/postmaster.pid").exists():
        with Cluster(scratch):  # This stops a server that outlived an earlier upgrade.
            pass
    shutil.rmtree(scratch, ignore_errors=True)
