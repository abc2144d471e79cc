"""postgresqlreader's Job."""

from msgspec import structs

from fastdatax.connectors.columns import Column
from fastdatax.connectors.contract import JobContext
from fastdatax.connectors.postgresql.connection import READING_DEFAULTS
from fastdatax.connectors.postgresql.dialect import PostgresqlDialect
from fastdatax.connectors.postgresql.splitting import PostgresqlSplitter
from fastdatax.connectors.postgresql.url import parse_url
from fastdatax.connectors.sql.dialect import Login
from fastdatax.connectors.sql.options import SqlReaderOptions, statements
from fastdatax.connectors.sql.reader_job import SqlReaderJob

# With either, the same rows can come in another order each time.
_SAME_ORDER = "SET synchronize_seqscans = off; SET max_parallel_workers_per_gather = 0"


class PostgresqlReaderJob(SqlReaderJob[PostgresqlDialect]):
    splitter_type = PostgresqlSplitter
    parse_url = staticmethod(parse_url)

    def __init__(self, options: SqlReaderOptions, context: JobContext) -> None:
        if context.resumable:
            options = structs.replace(options, session=(_SAME_ORDER, *statements(options.session)))
        super().__init__(options, context)

    def connect(self, login: Login) -> PostgresqlDialect:
        return PostgresqlDialect(login, self.context.formats.time_zone, READING_DEFAULTS)

    def task_settings(self, columns: tuple[Column, ...]) -> str:
        return self.context.formats.time_zone
