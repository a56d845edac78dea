"""Installs conda-forge's PostgreSQL, with pgvector, into a cache that all processes share."""

import asyncio
import fcntl
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from backstay_core.errors import Misconfigured

_PGVECTOR = "pgvector 0.8.*"


def prefix_for(major: int, *, with_pgvector: bool) -> Path:
    """Return the folder that holds this download, or would."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "backstay"
    return cache / f"postgresql-{major}{'-pgvector' if with_pgvector else ''}"


def ensure_installed(major: int, *, with_pgvector: bool) -> Path:
    """Return the folder of programs, after downloading it if need be. It is never partial."""
    prefix = prefix_for(major, with_pgvector=with_pgvector)
    if prefix.exists():
        return prefix / "bin"
    what = f"PostgreSQL {major}{' with pgvector' if with_pgvector else ''}"
    packages = [f"postgresql {major}.*", *([_PGVECTOR] if with_pgvector else [])]
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with (prefix.parent / "install.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not prefix.exists():  # Another process may have installed it while we waited.
                print(f"Downloading {what} into {prefix}", file=sys.stderr)
                # The caller's thread may already be running an event loop.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(asyncio.run, _install(packages, prefix)).result()
    except Exception as error:  # The errors of rattler share no narrower base class.
        raise Misconfigured(
            f"{what} is not on this machine, and installing it from conda-forge into {prefix} "
            f"failed: {str(error).rstrip('.')}. Check the network and try again, or install it "
            "yourself and put its `initdb` on PATH."
        ) from error
    return prefix / "bin"


async def _install(packages: list[str], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    with TemporaryDirectory(dir=prefix.parent) as name:
        scratch = Path(name)
        records = await solve(
            ["conda-forge"],
            packages,
            gateway=Gateway(cache_dir=scratch / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(
            records,
            target_prefix=scratch / "prefix",
            alternative_target_prefix=prefix,  # This path is written into the programs.
            cache_dir=scratch / "packages",
            execute_link_scripts=False,
            show_progress=False,
        )
        (scratch / "prefix").rename(prefix)
