"""One database and its files, on which any version can be started, as `serve` or as `dev`."""

import asyncio
import json
import os
import secrets
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE
from urllib.parse import urlsplit

import asyncpg
import psutil

from tests.support.client import Client
from tests.support.commands import output_of, plain_env, processes_in, run
from tests.support.installation import Server

# Long enough that a busy machine loses no lease. The test ends leases by moving the clock.
_LEASE_SECONDS = 60


class Deployment:
    """Every start listens on the first one's port, so that links from before it still lead here."""

    def __init__(self, folder, http):
        self.folder, self.http = folder, http
        self.server = None
        self.url = None
        self.env = plain_env(
            PYTHONPATH="",
            BACKSTAY_EGRESS_ALLOW="127.0.0.0/8",
            BACKSTAY_FETCH_ALLOW="127.0.0.0/8",
            BACKSTAY_LEASE_SECONDS=str(_LEASE_SECONDS),
            BACKSTAY_STRIPE_API_BASE=os.environ["BACKSTAY_STRIPE_API_BASE"],
            BACKSTAY_FILES=str(folder / "files"),
        )

    async def __aenter__(self):
        return self

    async def __aexit__(self, *exc_info):
        if self.server:
            await self.stop()

    async def stop(self):
        with suppress(ProcessLookupError):
            self.server.process.terminate()
        await self.server.process.wait()

    async def run(self, version, *arguments):
        return await run(version.command, *arguments, env=self.env, cwd=self.folder)

    async def output_of(self, version, *arguments):
        return await output_of(version.command, *arguments, env=self.env, cwd=self.folder)

    async def new_tenant(self, version, name):
        tenant = json.loads(await self.output_of(version, "tenants", "create", name))
        app = Client(self.http, self.url, tenant["api_key"])
        app.tenant_id = tenant["id"]
        return app

    @asynccontextmanager
    async def as_owner(self):
        """For what the API cannot do: hold work back, move time, and look into the catalog."""
        url = self.env["BACKSTAY_ADMIN_DATABASE_URL"]
        owner = await asyncpg.connect(url, server_settings={"search_path": "backstay"})
        try:
            yield owner
        finally:
            await owner.close()

    async def sql(self, query, *arguments):
        async with self.as_owner() as owner:
            return await owner.fetch(query, *arguments)

    async def until(self, query, *arguments):
        async with asyncio.timeout(60), self.as_owner() as owner:
            while not await owner.fetchval(query, *arguments):  # noqa: ASYNC110
                await asyncio.sleep(0.05)

    async def _launch(self, version, *arguments):
        port = urlsplit(self.url).port if self.url else 0
        process = await asyncio.create_subprocess_exec(
            *(version.command, *arguments, f"--port={port}"),
            env=self.env,
            cwd=self.folder,
            stdout=PIPE,
            stderr=PIPE,
        )
        self.server = Server(process)


class Served(Deployment):
    """`backstay migrate` and `backstay serve`, on a database of the operator's."""

    def __init__(self, folder, http, urls, superuser_url=None):
        super().__init__(folder, http)
        self._superuser_url = superuser_url
        self.env |= {
            "BACKSTAY_DATABASE_URL": urls.app_url,
            "BACKSTAY_ADMIN_DATABASE_URL": urls.admin_url,
            "BACKSTAY_MASTER_KEY": secrets.token_urlsafe(32),
            "BACKSTAY_SANDBOX": "monty",
        }

    async def start(self, version):
        await self.output_of(version, "migrate")
        await self._launch(version, "serve")
        self.url = (await self.server.logged(r"Serving on ([^\s\"]+)"))[1]

    async def gain_pgvector(self, version):
        database = urlsplit(self.env["BACKSTAY_DATABASE_URL"]).path[1:]
        superuser = await asyncpg.connect(self._superuser_url, database=database)
        await superuser.execute("CREATE EXTENSION vector")
        await superuser.close()
        await self.output_of(version, "migrate")

    async def first_tenant(self, version):
        return await self.new_tenant(version, "first")


class Dev(Deployment):
    """`backstay dev`, which keeps its database, keys and files in its data folder."""

    async def __aexit__(self, *exc_info):
        await super().__aexit__()
        for orphan in processes_in(self.folder):  # the PostgreSQL of a `dev` that was killed
            with suppress(psutil.NoSuchProcess):
                orphan.kill()

    async def start(self, version, *options):
        """Only `dev` knows the database and the keys. Other commands are told what it announced."""
        told = ("DATABASE_URL", "ADMIN_DATABASE_URL", "MASTER_KEY", "FILES")
        for name in told:
            self.env.pop(f"BACKSTAY_{name}", None)
        await self._launch(version, "dev", f"--data={self.folder}", "--json", *options)
        line = await self.server.process.stdout.readline()
        assert line, self.server.log
        self._announced = json.loads(line) | {"files": str(self.folder / "files")}
        self.url = self._announced["url"]
        self.env |= {f"BACKSTAY_{name}": self._announced[name.lower()] for name in told}

    async def gain_pgvector(self, version):
        await self.stop()
        await self.start(version, "--upgrade-postgres")

    async def first_tenant(self, version):
        """The demo tenant, with the key that `dev` printed."""
        return Client(self.http, self.url, self._announced["api_key"])
