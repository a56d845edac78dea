"""A new cluster gets pgvector by itself, and a database that lacks it can gain it later."""

import subprocess
import sys
from urllib.parse import urlsplit

import asyncpg
import pytest

from backstay_cli.postgres import download, programs
from backstay_cli.postgres.cluster import Cluster
from backstay_core.errors import Misconfigured
from backstay_tenancy.migrations import migrate, migrations, needs_pgvector
from tests.cli.test_cluster import script
from tests.support.commands import run
from tests.support.installation import BACKSTAY, Installation
from tests.support.media import MediaProvider

_TEXT = "Refunds take five days."
# This takes the place of the network in a process that wants the download.
_FAKE_DOWNLOAD = """
import time
from backstay_cli.postgres import download

async def install(packages, prefix):
    time.sleep(0.5)
    prefix.mkdir()

download._install = install
assert download.ensure_installed(17, with_pgvector=True).parent.is_dir()
"""


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """A machine with an empty cache and no network. This gives it PostgreSQL of one version."""

    async def fail(packages, prefix):
        raise OSError("no route to the host")

    def install(major, pgvector=None):
        folder = tmp_path / "bin"
        for name in ("initdb", "pg_ctl", "pg_isready", "postgres", "psql"):
            script(folder / name, f"postgres (PostgreSQL) {major}.1")
        script(folder / "pg_config", tmp_path)
        if pgvector:
            script(tmp_path / "extension/vector.control", f"\ndefault_version = '{pgvector}'")
        return folder

    monkeypatch.setattr(download, "_install", fail)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return install


@pytest.mark.parametrize(("pgvector", "warns"), [(None, True), ("0.5.1", True), ("0.10.0", False)])
def test_offline_the_machines_own_postgres_is_used_and_the_loss_is_named(
    offline, capsys, pgvector, warns
):
    folder = offline(15, pgvector)

    assert programs.find_programs().folder == folder
    said = capsys.readouterr().err
    assert ("no route to the host" in said and "by words alone" in said) == warns


def test_an_older_data_folder_needs_no_network(offline, capsys):
    folder = offline(15)

    assert (programs.find_programs(15).folder, capsys.readouterr().err) == (folder, "")


def test_offline_with_no_postgres_is_an_error_unless_one_was_downloaded_before(offline):
    with pytest.raises(Misconfigured, match=r"no route to the host\. Check the network"):
        programs.find_programs()

    (earlier := download.prefix_for(17, with_pgvector=False) / "bin").mkdir(parents=True)
    assert programs.find_programs(17).folder == earlier


@pytest.mark.slow
def test_processes_that_start_at_once_download_once(offline):
    command = (sys.executable, "-c", _FAKE_DOWNLOAD)
    processes = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(3)]
    said = "".join(process.communicate()[1] for process in processes)

    assert ([each.returncode for each in processes], said.count("Downloading")) == ([0] * 3, 1)


@pytest.mark.slow
def test_a_switch_to_upgraded_data_that_was_killed_halfway_is_finished(tmp_path):
    with Cluster(tmp_path, {"fsync": "off"}) as cluster:
        urls = cluster.database()
    (tmp_path / "data").rename(tmp_path / "data-next")

    with cluster:
        assert cluster.database() == urls


async def as_superuser(cluster, urls, sql):
    database = urlsplit(urls.admin_url).path[1:]
    connection = await asyncpg.connect(cluster.superuser_url, database=database)
    await connection.execute(sql)
    await connection.close()


async def texts_found(app, collection, query):
    path = f"/v1/collections/{(await app.post('/v1/collections', collection))['id']}"
    await app.post(f"{path}/documents?wait=20", {"text": _TEXT})
    return [hit["text"] for hit in (await app.post(f"{path}/search", {"query": query}))["data"]]


async def doctor_on_pgvector(installation):
    report = (await run(*BACKSTAY, "doctor", env=installation.env)).stdout
    return next(line for line in report.splitlines() if line.split()[1] == "pgvector")


@pytest.mark.slow
async def test_a_database_without_pgvector_serves_and_gains_it_later(cluster, new_app):
    urls = cluster.database("gains_pgvector", with_pgvector=False)
    async with Installation(urls) as installation, MediaProvider() as embedder:
        await installation.serve()
        app = await new_app(installation)
        embedder.answer = {"data": [{"index": 0, "embedding": [3, 4]}]}
        await app.add_provider(embedder, "media")
        await app.add_model("embed", provider="media", kind="embedding", price={"input": "1"})
        by_meaning = {"name": "Help", "embedding_model": "embed"}

        problem = await app.post("/v1/collections", by_meaning, expect=400)
        assert "has no pgvector" in problem["detail"]
        assert await texts_found(app, {"name": "Help"}, "refunds") == [_TEXT]
        finding = await doctor_on_pgvector(installation)
        assert finding.startswith("ok") and "`CREATE EXTENSION vector`" in finding

        # Some hosts keep extensions in a schema of their own.
        await as_superuser(
            cluster,
            urls,
            "CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO PUBLIC;"
            "CREATE EXTENSION vector SCHEMA extensions",
        )
        assert (await doctor_on_pgvector(installation)).startswith("PROBLEM")
        applied = await migrate(urls.admin_url, urls.app_url)

        assert applied == list(filter(needs_pgvector, migrations()))
        assert "can use embeddings" in await doctor_on_pgvector(installation)
        assert await texts_found(app, by_meaning, "money back") == [_TEXT]


@pytest.mark.slow
async def test_migrate_enables_pgvector_for_an_owner_who_may_as_on_aurora(cluster):
    urls = cluster.database("enables_pgvector", with_pgvector=False)
    as_master = urlsplit(cluster.superuser_url)._replace(path="enables_pgvector").geturl()

    # The role is its own, because the cluster's other owner could not alter one made here.
    app_url = urls.app_url.replace("backstay_app", "app_of_master")
    assert await migrate(as_master, app_url) == list(migrations())
