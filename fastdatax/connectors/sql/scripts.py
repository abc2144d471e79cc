"""Runs a writer's preSql and postSql, once for each target table."""

from collections.abc import Sequence
from typing import Any

from fastdatax.connectors.sql.dialect import Connections, Dialect, Login
from fastdatax.connectors.sql.options import Texts, statements
from fastdatax.errors import FastdataxError, WriteError


class Script:
    def __init__(self, option: str, texts: Texts) -> None:
        self.statements = statements(texts)
        self._option = option
        self._running: tuple[Dialect, str] | None = None
        self._cancelled = False

    def for_table(self, table: str) -> list[str]:
        return [sql.replace("@table", table) for sql in self.statements]

    def run(self, connections: Connections[Any], tables: Sequence[tuple[Login, str]]) -> None:
        for login, table in tables if self.statements else ():
            self._run_on(connections[login], table)

    def cancel(self) -> None:
        """Called on another thread."""
        self._cancelled = True
        if running := self._running:
            database, sql = running
            database.cancel(sql)

    def _run_on(self, database: Dialect, table: str) -> None:
        try:
            for sql in self.for_table(table):
                self._running = database, sql
                if self._cancelled:
                    raise WriteError("the job has ended")
                database.query(sql)
            database.commit()
        except FastdataxError as error:
            raise type(error)(f"{self._option} failed: {error.cause}", error.remedy) from None
        finally:
            self._running = None
