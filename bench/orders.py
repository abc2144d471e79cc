"""The orders table on each server, and its floor: what the server alone needs to send it and to load it."""

import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pymysql
from pymysql.constants import COMMAND

from bench.measuring import IS_QUICK
from fastdatax.connectors.mysql.wire import Wire
from tests.mysql import server as mysql_server
from tests.postgresql import server as postgresql_server

ROWS = 300_000 if IS_QUICK else 3_000_000
HALVES = [f"id <= {ROWS // 2}", f"id > {ROWS // 2}"]
_MYSQL_OPTIONS = ("--innodb-buffer-pool-size=4G", "--innodb-log-file-size=2G", "--skip-log-bin")
_POSTGRESQL_OPTIONS = ("--shared-buffers=2GB", "--max-wal-size=8GB")

# Sums that both servers compute alike, and that any lost, doubled or changed value is likely to move.
_DIGEST = """SELECT COUNT(*), SUM(id), SUM(customer_id), SUM(status), SUM(quantity), SUM(amount), SUM(weight),
    SUM(EXTRACT(DAY FROM ordered_on)), MAX(created_at), SUM(ASCII(order_no)), SUM(OCTET_LENGTH(email)),
    SUM(OCTET_LENGTH(city)), SUM(OCTET_LENGTH(note)), COUNT(note) FROM """


def at_once(function, items):
    with ThreadPoolExecutor(len(items)) as pool:
        list(pool.map(function, items))


def orders_sql(rows):
    return Path(__file__).with_name("orders.sql").read_text().replace("3000000", str(rows))


def digest(database, table):
    return tuple(database.rows(_DIGEST + table)[0])


def mydumper_login(server):
    return ["-h", server.host, "-P", str(server.port), "-u", server.user, "-p", server.password]


class Orders:
    def __init__(self, database, folder):
        self.database = database
        self.reader, self.writer, self.execute = database.reader, database.writer, database.execute
        self.files = [folder / f"{self.name}-{half}" for half in range(2)]
        self.url = database.location

    def digest(self, table):
        return digest(self.database, table)

    def settle(self):
        """Keeps one run's unwritten pages out of the next one's time."""

    def read_floor(self, conditions=HALVES):
        at_once(self._discard, conditions)

    def load_floor(self):
        at_once(self._load, self.files)


class MysqlOrders(Orders):
    name = "MySQL"

    def fill(self):
        self.execute(orders_sql(ROWS))
        for half, path in zip(HALVES, self.files, strict=True):
            self.execute(f"SELECT * FROM orders WHERE {half} INTO OUTFILE '{path}'")

    def new_target(self):
        self.execute("DROP TABLE IF EXISTS copied; CREATE TABLE copied LIKE orders")

    def _connect(self):
        server = self.database.server
        login = {"user": server.user, "password": server.password, "database": self.database.name}
        return pymysql.connect(
            host=server.host, port=server.port, autocommit=True, ssl_disabled=True, **login
        )

    def _discard(self, condition):
        with self._connect() as connection:
            wire, room = Wire(connection), bytearray(1 << 20)
            wire.open_result(wire.prepare(f"SELECT * FROM orders WHERE {condition}"))
            # The server hangs up after the last row, so no packet needs to be parsed.
            wire.send(COMMAND.COM_QUIT)
            while connection._sock.recv_into(room):
                pass

    def _load(self, path):
        with self._connect() as connection:
            connection.cursor().execute("LOAD DATA INFILE %s INTO TABLE copied", [str(path)])


class PostgresqlOrders(Orders):
    name = "PostgreSQL"

    def fill(self, mysql):
        self.execute(
            """CREATE TABLE orders (
                id bigint PRIMARY KEY, customer_id int NOT NULL, status smallint NOT NULL, quantity smallint,
                amount numeric(12,2) NOT NULL, weight float8, ordered_on date NOT NULL,
                created_at timestamp NOT NULL, order_no char(32) NOT NULL, email varchar(64),
                city varchar(32), note varchar(255))"""
        )
        for path in mysql.files:
            self.execute(f"COPY orders FROM '{path}'")
        self.execute("VACUUM ANALYZE orders")
        for half, path in zip(HALVES, self.files, strict=True):
            self.execute(f"COPY (SELECT * FROM orders WHERE {half}) TO '{path}' (FORMAT binary)")

    def new_target(self):
        self.execute("DROP TABLE IF EXISTS copied; CREATE TABLE copied (LIKE orders INCLUDING ALL)")
        self.settle()

    def settle(self):
        self.execute("CHECKPOINT")

    def pipe(self):
        load = self._psql("COPY copied FROM STDIN (FORMAT binary)")
        at_once(lambda half: _shell(f"{self._export(half)} | {load}"), HALVES)

    def _psql(self, sql):
        return shlex.join(["psql", "-X", "-d", self.url, "-c", sql])

    def _export(self, condition):
        return self._psql(f"COPY (SELECT * FROM orders WHERE {condition}) TO STDOUT (FORMAT binary)")

    def _discard(self, condition):
        _shell(self._export(condition))

    def _load(self, path):
        _shell(self._psql(f"COPY copied FROM '{path}' (FORMAT binary)"))


@contextmanager
def mysql_orders(folder, tls=False):
    with mysql_server.throwaway_server(*_MYSQL_OPTIONS, tls=tls) as server, server.database() as database:
        orders = MysqlOrders(database, folder)
        orders.fill()
        yield orders


@contextmanager
def postgresql_orders(folder, mysql, tls=False):
    with (
        postgresql_server.throwaway_server(*_POSTGRESQL_OPTIONS, tls=tls) as server,
        server.database() as database,
    ):
        orders = PostgresqlOrders(database, folder)
        orders.fill(mysql)
        yield orders


def _shell(command):
    subprocess.run(["bash", "-o", "pipefail", "-c", command], stdout=subprocess.DEVNULL, check=True)
