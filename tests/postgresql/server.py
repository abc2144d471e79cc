"""A throwaway PostgreSQL server on loopback, and the fixtures that use it.

FASTDATAX_TEST_POSTGRESQL_URL (postgresql://user:password@host:port) names a running server to use instead;
its user must be a superuser. FASTDATAX_TEST_POSTGRES names another server program, or a fetched release.
"""

import os
import shutil
import signal
import tempfile
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from fastdatax.connectors.postgresql.connection import connect
from fastdatax.connectors.postgresql.url import parse_url
from tests.releases import fetch
from tests.servers import (
    PASSWORD,
    USER,
    BaseServer,
    Database,
    free_port,
    hand_over,
    make_certificate,
    run_program,
    running,
)

# Tests need no durability.
TEST_OPTIONS = ("--fsync=off", "--full-page-writes=off", "--max-connections=200", "--jit=off")
_C_LOCALE = "LC_COLLATE 'C' LC_CTYPE 'C'"


class Server(BaseServer):
    scheme = "postgresql"

    def connect(self, database="postgres", **options):
        """A session in UTC."""
        return connect(parse_url(self.url(database, **options), self.user, self.password), "UTC")

    @contextmanager
    def database(self, encoding="UTF8"):
        name = f"fastdatax_{uuid.uuid4().hex[:12]}"
        with self.connect() as admin:
            admin.run(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' {_C_LOCALE}")
        try:
            with closing(Database(self, name, self.connect(name))) as database:
                yield database
        finally:
            with self.connect() as admin:
                admin.run(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
                admin.run(f"DROP DATABASE {name}")


def _server_program():
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    search_path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, versions)])
    name = os.environ.get("FASTDATAX_TEST_POSTGRES", "postgres")
    program = fetch.program(name) if fetch.is_release(name) else shutil.which(name, path=search_path)
    if not program:
        raise RuntimeError(f"{name} is not installed. Run `make test`, or set FASTDATAX_TEST_POSTGRESQL_URL.")
    return Path(program).resolve()


def _listening(server):
    return [f"--listen-addresses={server.host}", f"--port={server.port}", "--unix-socket-directories="]


@contextmanager
def throwaway_server(*options, tls=True, program=None):
    """Runs a new server with these extra command-line options. It dies with the calling thread."""
    program = program or _server_program()
    with tempfile.TemporaryDirectory(prefix="fastdatax-postgresql-") as name:
        folder = Path(name)
        server = Server("127.0.0.1", free_port())
        own = _listening(server)
        if tls:
            server.ca_file, key = make_certificate(folder)
            key.chmod(0o600)
            own += ["--ssl=on", f"--ssl-cert-file={server.ca_file}", f"--ssl-key-file={key}"]
        (folder / "password").write_text(PASSWORD)
        account = hand_over(folder, program)
        data = ["-D", folder / "data"]
        login = [f"--username={USER}", f"--pwfile={folder}/password", "--auth=scram-sha-256"]
        initdb = [program.with_name("initdb"), *data, *login, "--encoding=UTF8", "--locale=C", "--no-sync"]
        run_program(["setpriv", *account, *initdb])
        # SIGQUIT, unlike SIGKILL, takes the server's children and shared memory with it.
        with running(server, [program, *data, *own, *options], folder, signal.SIGQUIT, account):
            yield server


@contextmanager
def standby_of(primary, program=None):
    """Runs a streaming standby of a throwaway server, with all that the server holds by now."""
    program = program or _server_program()
    with tempfile.TemporaryDirectory(prefix="fastdatax-standby-") as name:
        folder = Path(name)
        server = Server("127.0.0.1", free_port())
        account = hand_over(folder, program)
        data = ["-D", folder / "data"]
        login = f"--dbname=postgresql://{primary.user}:{primary.password}@{primary.host}:{primary.port}"
        backup = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync"]
        run_program(["setpriv", *account, program.with_name("pg_basebackup"), *data, login, *backup])
        command = [program, *data, *_listening(server), *TEST_OPTIONS]
        with running(server, command, folder, signal.SIGQUIT, account):
            yield server


@contextmanager
def pgbouncer_for(backend, pool_mode, **settings):
    """Runs PgBouncer in front of a server. A test that uses it is marked `releases`."""
    program = fetch.program("pgbouncer")
    with tempfile.TemporaryDirectory(prefix="fastdatax-pgbouncer-") as name:
        folder = Path(name)
        server = Server("127.0.0.1", free_port(), backend.user, backend.password)
        (folder / "users").write_text(f'"{server.user}" "{server.password}"\n')
        settings |= {"pool_mode": pool_mode, "auth_type": "plain", "auth_file": folder / "users"}
        settings |= {"listen_addr": server.host, "listen_port": server.port, "unix_socket_dir": ""}
        lines = ["[databases]", f"* = host={backend.host} port={backend.port}", "[pgbouncer]"]
        (folder / "ini").write_text("\n".join(lines + [f"{key} = {to}" for key, to in settings.items()]))
        with running(server, [program, folder / "ini"], folder, signal.SIGKILL, hand_over(folder, program)):
            yield server


@pytest.fixture(scope="session")
def postgresql_server():
    if text := os.environ.get("FASTDATAX_TEST_POSTGRESQL_URL"):
        yield Server.at(text, 5432)
    else:
        with throwaway_server(*TEST_OPTIONS) as server:
            yield server


@pytest.fixture
def postgresql(postgresql_server):
    with postgresql_server.database() as database:
        yield database
