"""A throwaway MariaDB or MySQL server on loopback, and the fixtures that use it.

FASTDATAX_TEST_MYSQL_URL (mysql://user:password@host:port) names a running server to use instead; its user
needs every privilege. FASTDATAX_TEST_MYSQLD names another server program, or a fetched release.
"""

import os
import re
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
from tests.releases import fetch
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
_SEQUENCE_TABLE = re.compile(r"\bseq_(\d+)_to_(\d+)\b")
_DIGITS = "(SELECT 0 AS digit " + " ".join(f"UNION ALL SELECT {digit}" for digit in range(1, 10)) + ")"


class MysqlDatabase(Database):
    def execute(self, sql, rows=None):
        """MariaDB's tables of numbers, such as seq_1_to_100, can be read on MySQL too."""
        super().execute(sql if self.connection.is_mariadb else _SEQUENCE_TABLE.sub(_numbers, sql), rows)


def _numbers(table):
    first, last = map(int, table.groups())
    places = range(len(str(last - first)))
    number = " + ".join(f"{10**place} * d{place}.digit" for place in places)
    digits = ", ".join(f"{_DIGITS} d{place}" for place in places)
    select = f"SELECT CAST({first} + {number} AS UNSIGNED) AS seq FROM {digits}"
    return f"({select} HAVING seq <= {last} ORDER BY seq LIMIT {last - first + 1}) AS {table[0]}"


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
            with closing(MysqlDatabase(self, name, self.connect(name, allowMultiQueries="true"))) as database:
                yield database
        finally:
            with self.connect() as admin:
                admin.run(f"DROP DATABASE {name}")


def server_program(name=""):
    """The path of a program such as "mariadbd", or of a fetched release's. By default, the usual server's."""
    search_path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
    name = name or os.environ.get("FASTDATAX_TEST_MYSQLD", "mariadbd")
    program = fetch.program(name) if fetch.is_release(name) else shutil.which(name, path=search_path)
    if not program:
        raise RuntimeError(f"{name} is not installed. Run `make test`, or set FASTDATAX_TEST_MYSQL_URL.")
    return Path(program)


def _initialise(program, common):
    """Creates the data directory, and returns the options that only this kind of server needs."""
    base = program.resolve().parent.parent
    if b"MariaDB" not in subprocess.check_output([program, "--no-defaults", "--version"]):
        own = [f"--basedir={base}", f"--lc-messages-dir={base}/share/mysql", "--secure-file-priv=NULL"]
        run_program([program, *common, *own, "--initialize-insecure"])
        return [*own, "--loose-mysqlx=OFF", "--loose-skip-log-bin"]
    installer = shutil.which("mariadb-install-db", path=f"{base}/bin:{base}/scripts")
    run_program([installer, *common, f"--basedir={base}", "--skip-test-db", "--innodb-log-file-size=8M"])
    return []


@contextmanager
def throwaway_server(*options, tls=True, program=None):
    """Runs a new server with these extra command-line options. It dies with the calling thread.

    With `tls` of "rsa", its certificate has an RSA key.
    """
    program = program or server_program()
    with tempfile.TemporaryDirectory(prefix="fastdatax-mysql-") as name:
        folder = Path(name)
        common = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}", "--skip-name-resolve"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        # MySQL fixes this one as it creates its data directory.
        common += (each for each in options if each.startswith("--lower-case-table-names"))
        own = _initialise(program, common)
        server = Server("127.0.0.1", free_port())
        if tls:
            server.ca_file, key = make_certificate(folder, rsa=tls == "rsa")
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


@pytest.fixture(scope="session")
def mariadb_server(request):
    """For tests of MariaDB's own features, whichever server is the usual one."""
    if os.environ.keys().isdisjoint(["FASTDATAX_TEST_MYSQL_URL", "FASTDATAX_TEST_MYSQLD"]):
        yield request.getfixturevalue("mysql_server")
    else:
        with throwaway_server(*TEST_OPTIONS, program=server_program("mariadbd")) as server:
            yield server


@pytest.fixture
def mariadb(mariadb_server):
    with mariadb_server.database() as database:
        yield database


@pytest.fixture
def mysql(mysql_server):
    with mysql_server.database() as database:
        yield database
