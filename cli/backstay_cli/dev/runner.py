"""Runs `backstay dev` on loopback, with all of its state in one folder across restarts."""

import signal
import socket
from ipaddress import ip_network
from pathlib import Path

import click
import uvloop
from msgspec import structs

from backstay_cli.dev.demo_tenant import seed_tenant
from backstay_cli.dev.keys import working_keys
from backstay_cli.dev.real_models import real_models_from_environment
from backstay_cli.dev.scripted_model import with_scripted_model
from backstay_cli.dev.welcome import welcome
from backstay_cli.postgres.cluster import Cluster, DatabaseUrls
from backstay_cli.postgres.upgrade import upgrade
from backstay_cli.private_files import write_private
from backstay_core.database import to_json
from backstay_functions import server
from backstay_functions.features import load_features
from backstay_functions.settings import Settings
from backstay_jobs.runtime import Runtime
from backstay_tenancy.migrations import migrate

_LOOPBACK = [ip_network("127.0.0.0/8"), ip_network("::1/128")]
_NO_PGVECTOR = (
    "This data folder's PostgreSQL has no pgvector, so search is by words alone. "
    "To search by meaning too, run `backstay dev --upgrade-postgres` once."
)


class _EarlyStop:
    """Holds back a signal until the server can handle it, or PostgreSQL would be left running.

    A second signal is not held back, so that a slow download can still be interrupted.
    """

    def __init__(self) -> None:
        self.requested = False
        for number in server.STOP_SIGNALS:
            signal.signal(number, self._request)

    def _request(self, *_: object) -> None:
        if self.requested:
            raise KeyboardInterrupt
        self.requested = True


def run_dev(port: int, folder: Path, as_json: bool, upgrade_postgres: bool = False) -> None:
    """Start PostgreSQL, migrate it, set up the demo tenant, and serve until a signal comes."""
    real_models, stop = real_models_from_environment(), _EarlyStop()

    async def run(listener: socket.socket, urls: DatabaseUrls) -> None:
        load_features()
        await migrate(urls.admin_url, urls.app_url)
        url, keys = server.url_of(listener), await working_keys(folder / "keys.json", urls)
        settings = Settings.read(urls.app_url, keys.master_key)
        settings = structs.replace(
            settings,
            egress_allow=settings.egress_allow + _LOOPBACK,
            fetch_allow=settings.fetch_allow + _LOOPBACK,
            files=settings.files or folder / "files",
        )
        ready = {
            "url": url,
            "api_key": keys.api_key,
            "database_url": urls.app_url,
            "admin_database_url": urls.admin_url,
            "master_key": keys.master_key,
        }

        async def on_ready(runtime: Runtime) -> None:
            if stop.requested:
                signal.raise_signal(signal.SIGTERM)
                return
            async with runtime.database.transaction(keys.tenant_id) as tx:
                await seed_tenant(tx, runtime, url, real_models)
            write_private(folder / "dev.json", ready)
            greeting = welcome(url, keys.api_key, folder, real_models, runtime.sandbox)
            click.echo(to_json(ready) if as_json else greeting)

        await server.serve(settings, listener, on_ready, with_scripted_model)

    with server.listen("127.0.0.1", port) as listener, Cluster(folder / "postgres") as cluster:
        if upgrade_postgres:
            upgrade(cluster)
        elif not cluster.has_pgvector():
            click.echo(_NO_PGVECTOR, err=True)
        uvloop.run(run(listener, cluster.database()))
