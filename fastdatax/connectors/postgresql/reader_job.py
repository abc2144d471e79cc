"""postgresqlreader's Job."""

from fastdatax.connectors.columns import Column
from fastdatax.connectors.postgresql.dialect import PostgresqlDialect
from fastdatax.connectors.postgresql.splitting import PostgresqlSplitter
from fastdatax.connectors.sql.dialect import Login
from fastdatax.connectors.sql.reader_job import SqlReaderJob

# The server then refuses a query from which a row security policy would hide rows.
READING_DEFAULTS = {"row_security": "off"}


class PostgresqlReaderJob(SqlReaderJob[PostgresqlDialect]):
    splitter_type = PostgresqlSplitter

    def connect(self, login: Login) -> PostgresqlDialect:
        return PostgresqlDialect(login, self.context.formats.time_zone, READING_DEFAULTS)

    def task_settings(self, columns: tuple[Column, ...]) -> str:
        return self.context.formats.time_zone
