"""Runs a PostgreSQL cluster out of a folder, which only one process may own at a time."""

import fcntl
import itertools
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory
from typing import Self

from msgspec import Struct

from backstay_cli.postgres.access import APP, HOST, OWNER, SUPERUSER, ClusterAccess
from backstay_cli.postgres.programs import Programs, find_programs
from backstay_cli.private_files import write_private
from backstay_core.errors import Misconfigured

_TIMEOUT_SECONDS = 60
_IN_TRANSITION, _NO_RESPONSE = 1, 2  # These are exit codes of pg_isready.


class DatabaseUrls(Struct, frozen=True):
    """The URLs of one database, as the schema's owner and as the application's role."""

    admin_url: str
    app_url: str


class Cluster:
    """A PostgreSQL server on loopback, which runs for the length of a `with` block.

    `settings` are extra lines for postgresql.conf, which is rewritten at each start. A new cluster
    takes `passwords` for its roles, or makes its own. Whatever fails raises `Misconfigured`.
    """

    _programs: Programs
    _access: ClusterAccess

    def __init__(
        self, folder: Path, settings: Mapping[str, str] = {}, passwords: Mapping[str, str] = {}
    ) -> None:
        self.folder = folder.resolve()
        self._settings = dict(settings)
        self._first_passwords = passwords
        self._data = self.folder / "data"
        self._next_data = self.folder / "data-next"
        self._pid_file = self._data / "postmaster.pid"
        self._access_file = self.folder / "access.json"
        self._log = self.folder / "postgres.log"
        self._ownership: ExitStack | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        """The id of the running server's main process."""
        return int(self._pid_file.read_text().splitlines()[0])

    @property
    def superuser_url(self) -> str:
        return self._access.url(SUPERUSER, "postgres")

    @property
    def passwords(self) -> Mapping[str, str]:
        return self._access.passwords

    def has_pgvector(self) -> bool:
        return self._programs.has_pgvector()

    def start(self) -> None:
        """Start the server, or take over one that outlived its owner. Return once it is ready."""
        with self._ownership or self._take_ownership() as ownership:
            self._ownership = None
            if self._next_data.exists():
                self._switch_data()
            if (version := self._data / "PG_VERSION").exists():
                self._programs = find_programs(int(version.read_text()))
                self._access = ClusterAccess.load(self._access_file)
            else:
                self._programs = find_programs()
                self._access = ClusterAccess.generate(self._first_passwords)
                self._initialise()
            if not self._is_serving():
                self._launch()
            self._ownership = ownership.pop_all()

    def stop(self, immediate: bool = False) -> None:
        """Stop the server. `immediate` acts like a crash, so the next start has to recover."""
        if self._ownership is None:
            return
        with self._ownership:
            self._ownership = None
            self._shut_down("immediate" if immediate else "fast")

    def database(self, name: str = "backstay", *, with_pgvector: bool = True) -> DatabaseUrls:
        """Create the database and its owner if need be. Migrations create the app's role.

        The database gets pgvector if the server has it, which only a superuser can arrange.
        """
        # As on Aurora, the owner is no superuser, so row-level security binds it too.
        script = rf"""
            SELECT $$CREATE ROLE {OWNER} LOGIN CREATEROLE
                     PASSWORD '{self._access.passwords[OWNER]}'$$
            WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = '{OWNER}') \gexec
            SELECT format('CREATE DATABASE %I OWNER {OWNER}', :'name')
            WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec
        """
        self._check(self._psql(script, f"--set=name={name}"), f"create the database {name!r}")
        if with_pgvector and self.has_pgvector():
            enabled = self._psql("CREATE EXTENSION IF NOT EXISTS vector", database=name)
            self._check(enabled, "enable pgvector")
        return DatabaseUrls(self._access.url(OWNER, name), self._access.url(APP, name))

    def copy_database_of(self, source: "Cluster", name: str = "backstay") -> None:
        """Copy a database from a cluster that is no newer. Migrating it restores the app's role."""
        source.database(name)
        self.database(name)
        dump = ("--format=custom", "--compress=0", "--file=copy.dump")
        dumped = self._programs.run("pg_dump", *dump, cwd=self.folder, env=source._login(name))
        source._check(dumped, "be dumped")
        restore = ("--single-transaction", "--no-privileges", f"--dbname={name}", "copy.dump")
        self._check(self._client("pg_restore", *restore), "restore the dump")
        self._check(self._psql("ANALYZE", database=name), "gather statistics")

    def replace_data(self, data: Path) -> Path:
        """Restart on the data of a stopped cluster with the same passwords.

        Return where the old data is kept. After a kill, `start` finishes the switch.
        """
        self._shut_down("fast")
        kept = self._place_for_old_data()
        data.rename(self._next_data)
        self.start()
        return kept

    def _switch_data(self) -> None:
        if self._data.exists():
            self._data.rename(self._place_for_old_data())
        self._next_data.rename(self._data)

    def _place_for_old_data(self) -> Path:
        places = (self.folder / f"data-old-{number}" for number in itertools.count(1))
        return next(place for place in places if not place.exists())

    def _shut_down(self, mode: str) -> None:
        # A dead server's pid may by now be another process's, which pg_ctl would signal.
        if self._pid_file.exists() and self._ping() != _NO_RESPONSE:
            self._check(self._pg_ctl("stop", f"--mode={mode}"), "stop")

    def _take_ownership(self) -> ExitStack:
        """Lock the folder. The server does not inherit the lock, so our death releases it."""
        with ExitStack() as ownership:
            try:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = ownership.enter_context((self.folder / "owner.lock").open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Misconfigured(
                    f"Another Backstay is using the database in {self.folder}. "
                    "Stop it, or choose another folder."
                ) from None
            except OSError as error:
                raise Misconfigured(
                    f"The database cannot be kept in {self.folder}: {error.strerror}. "
                    "Choose a folder that you can write to."
                ) from error
            return ownership.pop_all()

    def _initialise(self) -> None:
        """Create the data folder, which appears whole, and only after its passwords are saved."""
        write_private(self._access_file, self._access)
        with TemporaryDirectory(dir=self.folder) as scratch:
            created = self._programs.run(
                "initdb",
                "--pgdata=data",
                f"--username={SUPERUSER}",
                "--pwfile=/dev/stdin",
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--locale=C",
                *(["--no-sync"] if self._settings.get("fsync") == "off" else []),
                cwd=Path(scratch),
                stdin=self._access.passwords[SUPERUSER],
            )
            self._check(created, "create its data folder")
            Path(scratch, "data").rename(self._data)

    def _is_serving(self) -> bool:
        """Ask the port, because a pid file outlives a crash and pids are reused."""
        if not self._pid_file.exists():
            return False
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self._ping() == _IN_TRANSITION:
            if time.monotonic() > deadline:
                raise Misconfigured(
                    f"PostgreSQL on port {self._access.port} is still starting or stopping. "
                    f"See {self._log}, and try again."
                )
            time.sleep(0.1)
        return self._psql("SHOW data_directory").stdout.rstrip("\n") == str(self._data)

    def _launch(self) -> None:
        self._access = self._access.on_free_port()
        write_private(self._access_file, self._access)
        self._write_settings()
        # This is safe even if a server is alive, since its shared memory keeps a second one out.
        self._pid_file.unlink(missing_ok=True)
        self._log.touch()
        earlier = self._log.stat().st_size
        if self._pg_ctl("start", f"--log={self._log.name}").returncode != 0:
            reason = self._log.read_bytes()[earlier:].decode(errors="replace")
            raise Misconfigured(
                f"PostgreSQL did not start in {self.folder}. Put right what it reports:\n{reason}"
            )

    def _write_settings(self) -> None:
        settings = {
            "max_connections": "200",
            "timezone": "UTC",
            **self._settings,
            "listen_addresses": HOST,
            "port": str(self._access.port),
            "unix_socket_directories": "",
        }
        lines = (f"{key} = {_quoted(value)}\n" for key, value in settings.items())
        (self._data / "postgresql.conf").write_text("".join(lines))

    def _pg_ctl(self, *args: str) -> CompletedProcess[str]:
        # Paths are relative because pg_ctl passes them through a shell.
        common = ("--pgdata=data", "--wait", f"--timeout={_TIMEOUT_SECONDS}")
        return self._programs.run("pg_ctl", *common, *args, cwd=self.folder)

    def _ping(self) -> int:
        return self._client("pg_isready").returncode

    def _psql(self, script: str, *args: str, database: str = "postgres") -> CompletedProcess[str]:
        plain = ("--no-psqlrc", "--no-password", "--no-align", "--tuples-only")
        return self._client(
            "psql", *plain, "--set=ON_ERROR_STOP=1", *args, stdin=script, database=database
        )

    def _client(
        self, program: str, *args: str, stdin: str = "", database: str = "postgres"
    ) -> CompletedProcess[str]:
        env = self._login(database)
        return self._programs.run(program, *args, cwd=self.folder, stdin=stdin, env=env)

    def _login(self, database: str) -> dict[str, str]:
        return {
            "PGHOST": HOST,
            "PGPORT": str(self._access.port),
            "PGDATABASE": database,
            "PGUSER": SUPERUSER,
            "PGPASSWORD": self._access.passwords[SUPERUSER],
            "PGCONNECT_TIMEOUT": "10",
        }

    def _check(self, result: CompletedProcess[str], action: str) -> None:
        if result.returncode != 0:
            raise Misconfigured(
                f"PostgreSQL in {self.folder} could not {action}. "
                f"Put right what it reports:\n{result.stderr}"
            )


def _quoted(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"
