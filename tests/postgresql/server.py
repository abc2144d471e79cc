"""A throwaway PostgreSQL server on loopback, and the fixtures that use it.

FASTDATAX_TEST_POSTGRESQL_URL (postgresql://user:password@host:port) names a running server to use instead;
its user must be a superuser. FASTDATAX_TEST_POSTGRES names another server program to start.
"""

import os
import pwd
import shutil
import signal
import tempfile
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from fastdatax.connectors.postgresql.connection import connect
from fastdatax.connectors.postgresql.url import parse_url
from tests.servers import (
    PASSWORD,
    USER,
    BaseServer,
    Database,
    free_port,
    make_certificate,
    run_program,
    running,
)

# Tests need no durability.
TEST_OPTIONS = ("--fsync=off", "--full-page-writes=off", "--max-connections=200")


class Server(BaseServer):
    scheme = "postgresql"

    def connect(self, database="postgres", **options):
        """A session in UTC."""
        return connect(parse_url(self.url(database, **options), self.user, self.password), "UTC")

    @contextmanager
    def database(self, encoding="UTF8"):
        name = f"fastdatax_{uuid.uuid4().hex[:12]}"
        with self.connect() as admin:
            admin.run(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
        try:
            with closing(Database(self, name, self.connect(name))) as database:
                yield database
        finally:
            with self.connect() as admin:
                admin.run(f"DROP DATABASE {name} WITH (FORCE)")


def _server_program():
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
    search_path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, versions)])
    name = os.environ.get("FASTDATAX_TEST_POSTGRES", "postgres")
    program = shutil.which(name, path=search_path)
    if not program:
        raise RuntimeError(f"{name} is not installed. Run `make test`, or set FASTDATAX_TEST_POSTGRESQL_URL.")
    return Path(program).resolve()


def _hand_over(folder):
    """PostgreSQL refuses to run as root. Returns setpriv's options for the account that gets the folder."""
    if os.geteuid() != 0:
        return []
    account = pwd.getpwnam("nobody")
    for path in (folder, *folder.iterdir()):
        os.chown(path, account.pw_uid, account.pw_gid)
    return [f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]


@contextmanager
def throwaway_server(*options, tls=True):
    """Runs a new server with these extra command-line options. It dies with the calling thread."""
    program = _server_program()
    with tempfile.TemporaryDirectory(prefix="fastdatax-postgresql-") as name:
        folder = Path(name)
        server = Server("127.0.0.1", free_port())
        own = [f"--listen-addresses={server.host}", f"--port={server.port}", "--unix-socket-directories="]
        if tls:
            server.ca_file, key = make_certificate(folder)
            key.chmod(0o600)
            own += ["--ssl=on", f"--ssl-cert-file={server.ca_file}", f"--ssl-key-file={key}"]
        (folder / "password").write_text(PASSWORD)
        account = _hand_over(folder)
        data = ["-D", folder / "data"]
        login = [f"--username={USER}", f"--pwfile={folder}/password", "--auth=scram-sha-256"]
        initdb = [program.with_name("initdb"), *data, *login, "--encoding=UTF8", "--locale=C", "--no-sync"]
        run_program(["setpriv", *account, *initdb])
        # SIGQUIT, unlike SIGKILL, takes the server's children and shared memory with it.
        with running(server, [program, *data, *own, *options], folder, signal.SIGQUIT, account):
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
