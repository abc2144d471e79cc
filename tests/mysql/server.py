"""A throwaway MariaDB or MySQL server on loopback, and the fixtures that use it.

FASTDATAX_TEST_MYSQL_URL (mysql://user:password@host:port) names a running server to use instead; its user
needs every privilege. FASTDATAX_TEST_MYSQLD names another server program to start.
"""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from fastdatax.connectors.mysql.connection import connect
from fastdatax.connectors.mysql.url import parse_url
from fastdatax.errors import ConnectError
from tests.jobs import connector

USER = "tester"
PASSWORD = "s3cret-Pw"
START_SECONDS = 90
# Tests need no durability.
TEST_OPTIONS = ("--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0", "--max-allowed-packet=64M")


@dataclass
class Server:
    host: str
    port: int
    user: str = USER
    password: str = PASSWORD
    ca_file: Path | None = None  # signs a certificate that is valid for 127.0.0.1 only
    pid: int | None = None

    def url(self, database="", **options):
        host = f"[{self.host}]" if ":" in self.host else self.host
        query = "&".join(f"{name}={value}" for name, value in options.items())
        return f"jdbc:mysql://{host}:{self.port}/{database}" + (f"?{query}" if query else "")

    def connect(self, database="", **options):
        return connect(parse_url(self.url(database, **options), self.user, self.password))

    @contextmanager
    def database(self):
        name = f"fastdatax_{uuid.uuid4().hex[:12]}"
        with self.connect() as admin:
            admin.run(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
            try:
                with self.connect(name, allowMultiQueries="true") as connection:
                    yield Database(self, name, connection)
            finally:
                admin.run(f"DROP DATABASE {name}")


class Database:
    def __init__(self, server, name, connection):
        self.server = server
        self.name = name
        self.connection = connection

    def url(self, **options):
        return self.server.url(self.name, **options)

    def execute(self, sql, rows=None):
        """Runs statements separated by semicolons, or one with %s placeholders for each of `rows`."""
        if rows is None:
            self.connection.run(sql)
        else:
            with self.connection.cursor() as cursor:
                cursor.executemany(sql, rows)

    def rows(self, sql):
        return self.connection.run(sql)

    def reader(self, table=None, querySql=None, url=None, **parameter):
        entry = {"jdbcUrl": [url or self.url()]}
        if querySql is None:
            entry["table"] = _listed(table)
            parameter = {"column": ["*"], **parameter}
        else:
            entry["querySql"] = _listed(querySql)
        return self._connector("mysqlreader", entry, parameter)

    def writer(self, table, url=None, **parameter):
        entry = {"jdbcUrl": url or self.url(), "table": _listed(table)}
        return self._connector("mysqlwriter", entry, {"column": ["*"], **parameter})

    def _connector(self, name, entry, parameter):
        login = {"username": self.server.user, "password": self.server.password}
        return connector(name, **{**login, "connection": [entry], **parameter})


def _listed(value):
    return [value] if isinstance(value, str) else list(value)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_certificate(folder):
    """Returns a self-signed certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 30"
    names = "-subj /CN=fastdatax-test -addext subjectAltName=IP:127.0.0.1"
    _run([*request.split(), *names.split(), "-keyout", key, "-out", certificate])
    return certificate, key


def _run(command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}")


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
        _run([program, *common, "--initialize-insecure"])
        return ["--loose-mysqlx=OFF", "--skip-log-bin"]
    base = program.resolve().parent.parent
    installer = shutil.which("mariadb-install-db", path=f"{base}/bin:{base}/scripts")
    _run([installer, *common, f"--basedir={base}", "--skip-test-db", "--innodb-log-file-size=8M"])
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
        with open(folder / "log", "w") as log:
            command = ["setpriv", "--pdeathsig", "KILL", program, *common, *own, *options]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            server.pid = process.pid
            _wait_until_ready(server, process, folder / "log")
            yield server
        finally:
            process.kill()
            process.wait()


def _wait_until_ready(server, process, log):
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            return server.connect().close()
        except ConnectError as error:
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The server did not start: {error}\n{log.read_text()}") from None
            time.sleep(0.05)


@pytest.fixture(scope="session")
def mysql_server():
    if text := os.environ.get("FASTDATAX_TEST_MYSQL_URL"):
        url = urlsplit(text)
        yield Server(url.hostname, url.port or 3306, unquote(url.username), unquote(url.password or ""))
    else:
        with throwaway_server(*TEST_OPTIONS) as server:
            yield server


@pytest.fixture
def mysql(mysql_server):
    with mysql_server.database() as database:
        yield database
