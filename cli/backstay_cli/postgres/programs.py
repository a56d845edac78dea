"""Finds PostgreSQL's programs, and runs them."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from msgspec import Struct

from backstay_cli.postgres import download
from backstay_core.errors import Misconfigured
from backstay_tenancy.pgvector import is_new_enough

OLDEST_MAJOR = 15
DOWNLOADED_MAJOR = 17
_NEEDED = ("initdb", "pg_ctl", "pg_isready", "postgres", "psql")


class Programs(Struct, frozen=True):
    """The folder that has `initdb`, `pg_ctl` and the other programs of one PostgreSQL version."""

    folder: Path

    def run(
        self, name: str, *args: str, cwd: Path, stdin: str = "", env: Mapping[str, str] = {}
    ) -> subprocess.CompletedProcess[str]:
        """Run one of the programs and capture its output. A failure does not raise."""
        # PGHOST, PGOPTIONS and the like describe some other server.
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("PG")}
        return subprocess.run(
            [*_unprivileged(), self.folder / name, *args],
            cwd=cwd,
            input=stdin,
            env={**inherited, "LC_ALL": "C", **env},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            # Ctrl-C then reaches only our process, which stops things in order.
            start_new_session=True,
        )

    def has_pgvector(self) -> bool:
        """Say whether this server can load a version of pgvector that is new enough."""
        try:
            asked = (self.folder / "pg_config", "--sharedir")
            shared = subprocess.run(asked, capture_output=True, text=True).stdout.strip()
            control = Path(shared, "extension/vector.control").read_text()
        except OSError:
            return False
        version = re.search(r"default_version = '(.+)'", control)
        return version is not None and is_new_enough(version[1])


def find_programs(major: int | None = None) -> Programs:
    """Return programs that have pgvector: the machine's own, or else downloaded ones.

    Give `major` for an existing data folder, which only the version that made it can open. For an
    older version, or if the download fails, the programs may lack pgvector.
    """
    own = [
        Programs(folder)
        for folder in dict.fromkeys(_candidates())
        if (found := _major_version(folder)) and found >= OLDEST_MAJOR and major in (None, found)
    ]
    if complete := next((programs for programs in own if programs.has_pgvector()), None):
        return complete
    wanted = major or DOWNLOADED_MAJOR
    if wanted < DOWNLOADED_MAJOR:
        return own[0] if own else Programs(download.ensure_installed(wanted, with_pgvector=False))
    try:
        return Programs(download.ensure_installed(wanted, with_pgvector=True))
    except Misconfigured as error:
        # An earlier release may have downloaded this version without pgvector.
        earlier = download.prefix_for(wanted, with_pgvector=False) / "bin"
        if not own and not earlier.exists():
            raise
        print(f"{error.detail} Until then, search is by words alone.", file=sys.stderr)
        return own[0] if own else Programs(earlier)


def _candidates() -> Iterator[Path]:
    for entry in os.get_exec_path():
        # Often only a few programs are linked onto PATH. The rest sit beside the link's target.
        if initdb := shutil.which("initdb", path=entry):
            yield Path(initdb).resolve().parent
    if shutil.which("pg_config"):
        answer = subprocess.run(["pg_config", "--bindir"], capture_output=True, text=True)
        if answer.returncode == 0:
            yield Path(answer.stdout.strip())


def _major_version(folder: Path) -> int | None:
    """Return None unless `folder` has a working server, since clients also bring `pg_config`."""
    if not all(os.access(folder / name, os.X_OK) for name in _NEEDED):
        return None
    answer = subprocess.run([folder / "postgres", "--version"], capture_output=True, text=True)
    version = re.search(r"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(version[1]) if version else None


@cache
def _unprivileged() -> tuple[str, ...]:
    """Return a command prefix that hides root from PostgreSQL, which refuses to run as root.

    A user namespace renames root, and changes no file's permissions.
    """
    if os.geteuid() != 0:
        return ()
    prefix = ("unshare", "--user", "--map-user=65534", "--map-group=65534")
    try:
        subprocess.run([*prefix, "true"], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise Misconfigured(
            f"PostgreSQL refuses to run as root, and `{' '.join(prefix)}` does not work here. "
            "Run Backstay as an ordinary user."
        ) from error
    return prefix
