"""The progress table in a SQLite file."""

import fcntl
import os
import struct

from fastdatax.connectors.progress import TABLE
from fastdatax.connectors.sql.dialect import Login
from fastdatax.connectors.sql.progress.store import SqlStore
from fastdatax.connectors.sqlite.connection import connect, text_literal
from fastdatax.connectors.sqlite.dialect import SqliteDialect
from fastdatax.connectors.sqlite.url import parse_url

_FLOCK = struct.Struct("hhqqi4x")


class Store(SqlStore[SqliteDialect]):
    begin = "BEGIN IMMEDIATE"
    _folder = -1

    def __init__(self, login: Login, table: str, create: bool = True) -> None:
        self._create = create
        super().__init__(login, table)

    def connect(self) -> SqliteDialect:
        path = parse_url(self.login.url).path
        database = SqliteDialect(connect(self.login, self._create, any_thread=True), path)
        # Locks are on the folder: closing a descriptor of the file would end SQLite's locks in this process.
        self._inode = os.stat(path).st_ino
        if self._folder < 0:
            self._folder = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
        return database

    def default_schema(self) -> str:
        return "main"

    def exists(self) -> bool:
        return bool(self.database.query(f"SELECT 1 FROM main.sqlite_master WHERE name = '{TABLE}'"))

    def literal(self, text: str) -> str:
        return text_literal(text)

    def try_lock(self, name: str) -> bool:
        # A folder takes only shared locks, so this takes one and then looks for another's.
        self._lock(fcntl.F_OFD_SETLK, fcntl.F_RDLCK, name)
        if self._lock(fcntl.F_OFD_GETLK, fcntl.F_WRLCK, name) == fcntl.F_UNLCK:
            return True
        self.unlock(name)
        return False

    def unlock(self, name: str) -> None:
        self._lock(fcntl.F_OFD_SETLK, fcntl.F_UNLCK, name)

    def close(self) -> None:
        super().close()
        if self._folder >= 0:
            # A fork may hold the descriptor too.
            fcntl.fcntl(self._folder, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_UNLCK, os.SEEK_SET, 0, 0, 0))
            os.close(self._folder)
            self._folder = -1

    def _lock(self, command: int, kind: int, name: str) -> int:
        offset = (int(name[:14], 16) + self._inode) % (1 << 62)
        answer = fcntl.fcntl(self._folder, command, _FLOCK.pack(kind, os.SEEK_SET, offset, 1, 0))
        return int(_FLOCK.unpack(answer)[0])
