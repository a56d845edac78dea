"""`backstay dev`: everything on loopback, kept in one folder across restarts."""

import os
import socket
from ipaddress import ip_network
from pathlib import Path

import click
import msgspec
import uvloop
from msgspec import Struct, structs

from backstay_functions import server
from backstay_functions.dev.demo_tenant import real_model_from_environment, stock
from backstay_functions.dev.scripted_model import with_scripted_model
from backstay_functions.dev.welcome import welcome
from backstay_functions.postgres.cluster import Cluster, DatabaseUrls
from backstay_functions.settings import Settings
from backstay_sessions.engine.runtime import Runtime
from backstay_tenancy.admin import as_owner
from backstay_tenancy.database import to_json
from backstay_tenancy.migrations import migrate
from backstay_tenancy.tenants import create_tenant
from backstay_tenancy.vault import new_master_key

_LOOPBACK = [ip_network("127.0.0.0/8"), ip_network("::1/128")]


class _Keys(Struct, frozen=True):
    tenant_id: str
    api_key: str
    master_key: str


def run_dev(port: int, folder: Path, as_json: bool) -> None:
    with server.listen("127.0.0.1", port) as listener, Cluster(folder / "postgres") as cluster:
        uvloop.run(_run(listener, folder, cluster.database(), as_json))


async def _run(listener: socket.socket, folder: Path, urls: DatabaseUrls, as_json: bool) -> None:
    real_model, url = real_model_from_environment(), server.url_of(listener)
    await migrate(urls.admin_url, urls.app_url)
    keys = await _keys(folder / "keys.json", urls)
    settings = Settings.read(urls.app_url, keys.master_key)
    settings = structs.replace(settings, egress_allow=settings.egress_allow + _LOOPBACK)
    ready = {
        "url": url,
        "api_key": keys.api_key,
        "database_url": urls.app_url,
        "admin_database_url": urls.admin_url,
        "master_key": keys.master_key,
    }

    async def on_ready(runtime: Runtime) -> None:
        async with runtime.database.transaction(keys.tenant_id) as tx:
            await stock(tx, runtime, url, real_model)
        _write_private(folder / "dev.json", ready)
        click.echo(to_json(ready) if as_json else welcome(url, keys.api_key, folder, real_model))

    await server.serve(settings, listener, on_ready, with_scripted_model)


async def _keys(file: Path, urls: DatabaseUrls) -> _Keys:
    if not file.exists():  # noqa: ASYNC240 (nothing else is running yet)
        async with as_owner(urls.admin_url) as owner:
            tenant = await create_tenant(owner, "demo")
        _write_private(file, _Keys(tenant.id, tenant.api_key, new_master_key()))
    return msgspec.json.decode(file.read_bytes(), type=_Keys)  # noqa: ASYNC240


def _write_private(file: Path, content: object) -> None:
    draft = file.with_suffix(".draft")
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
        stream.write(msgspec.json.encode(content))
    draft.replace(file)
