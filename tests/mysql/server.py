"""A throwaway MariaDB or MySQL server on loopback, and the fixtures that use it.

FASTDATAX_TEST_MYSQL_URL (mysql://user:password@host:port) names a running server to use instead; its user
needs every privilege. FASTDATAX_TEST_MYSQLD names another server program to start.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from fastdatax.connectors.mysql.connection import connect
from fastdatax.connectors.mysql.url import parse_url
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
TEST_OPTIONS = ("--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--max-allowed-packet=64M")


class Server(BaseServer):
    scheme = "mysql"

    def connect(self, database="", **options):
        return connect(parse_url(self.url(database, **options), self.user, self.password))

    @contextmanager
    def database(self):
        name = f"fastdatax_{uuid.uuid4().hex[:12]}"
        with self.connect() as admin:
            admin.run(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        try:
            with closing(Database(self, name, self.connect(name, allowMultiQueries="true"))) as database:
                yield database
        finally:
            with self.connect() as admin:
                admin.run(f"DROP DATABASE {name}")


def _server_program():
    search_path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    name = os.environ.get("FASTDATAX_TEST_MYSQLD", "mariadbd")
    program = shutil.which(name, path=search_path)
    if not program:
        raise RuntimeError(f"{name} is not installed. Run `make test`, or set FASTDATAX_TEST_MYSQL_URL.")
    return Path(program)


def _initialise(program, common):
    """Creates the data directory, and returns the options that only this kind of server needs."""
    if b"MariaDB" not in subprocess.check_output([program, "--no-defaults", "--version"]):
        run_program([program, *common, "--initialize-insecure"])
        return ["--loose-mysqlx=OFF", "--skip-log-bin"]
    base = program.resolve().parent.parent
    installer = shutil.which("mariadb-install-db", path=f"{base}/bin:{base}/scripts")
    run_program([installer, *common, f"--basedir={base}", "--skip-test-db", "--innodb-log-file-size=8M"])
    return []


@contextmanager
def throwaway_server(*options, tls=True):
    """Runs a new server with these extra command-line options. It dies with the calling thread."""
    program = _server_program()
    with tempfile.TemporaryDirectory(prefix="fastdatax-mysql-") as name:
        folder = Path(name)
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", "--skip-name-resolve"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        own = _initialise(program, common)
        server = Server("127.0.0.1", free_port())
        if tls:
            server.ca_file, key = make_certificate(folder)
            own += [f"--ssl-cert={server.ca_file}", f"--ssl-key={key}"]
        else:
            own += ["--loose-skip-ssl", "--loose-tls-version="] if own else ["--skip-ssl"]
        (folder / "init.sql").write_text(
            f"CREATE USER '{USER}'@'%' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO '{USER}'@'%' WITH GRANT OPTION;\n"
        )
        own += [f"--bind-address={server.host}", f"--port={server.port}", f"--socket={folder}/socket"]
        own += [f"--init-file={folder}/init.sql", "--character-set-server=utf8mb4"]
        with running(server, [program, *common, *own, *options], folder, signal.SIGKILL):
            yield server


@pytest.fixture(scope="session")
def mysql_server():
    if text := os.environ.get("FASTDATAX_TEST_MYSQL_URL"):
        yield Server.at(text, 3306)
    else:
        with throwaway_server(*TEST_OPTIONS) as server:
            yield server


@pytest.fixture
def mysql(mysql_server):
    with mysql_server.database() as database:
        yield database
