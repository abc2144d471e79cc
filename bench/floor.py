"""What the server alone needs: to send the table, and to load it from ready files."""

from concurrent.futures import ThreadPoolExecutor

import pymysql
from pymysql.constants import COMMAND

from fastdatax.connectors.mysql.wire import Wire


def shares(rows, count):
    return [f"id > {rows * part // count} AND id <= {rows * (part + 1) // count}" for part in range(count)]


def _connect(database):
    server = database.server
    login = {"user": server.user, "password": server.password, "ssl_disabled": True}
    return pymysql.connect(
        host=server.host, port=server.port, database=database.name, autocommit=True, **login
    )


def _on_connections(database, work, items):
    def on_one(item):
        with _connect(database) as connection:
            work(connection, item)

    with ThreadPoolExecutor(len(items)) as pool:
        list(pool.map(on_one, items))


def discard_rows(database, conditions):
    def discard(connection, condition):
        wire, room = Wire(connection), bytearray(1 << 20)
        wire.open_result(wire.prepare(f"SELECT * FROM orders WHERE {condition}"))
        # The server hangs up after the last row, so no packet needs to be parsed.
        wire.send(COMMAND.COM_QUIT)
        while connection._sock.recv_into(room):
            pass

    _on_connections(database, discard, conditions)


def load_files(database, table, paths):
    def load(connection, path):
        connection.cursor().execute(f"LOAD DATA INFILE %s INTO TABLE {table}", [str(path)])

    _on_connections(database, load, paths)
