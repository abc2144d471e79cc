"""The options of DataX's database readers and writers."""

from typing import Annotated

from msgspec import Meta

from fastdatax.connectors.contract import Options
from fastdatax.connectors.sql.table_names import expand_tables
from fastdatax.connectors.sql.text import split_at, trim

Texts = str | tuple[str, ...]
Positive = Annotated[int, Meta(ge=1)]

ALL_COLUMNS = ["*"]


def listed(texts: Texts) -> tuple[str, ...]:
    """The items that are not blank, of an option that is a list or a single string."""
    return tuple(text for text in ((texts,) if isinstance(texts, str) else texts) if text.strip())


def statements(texts: Texts) -> tuple[str, ...]:
    return tuple(filter(None, map(trim, listed(texts))))


def column_items(texts: Texts) -> list[str]:
    """One item for each column, since DataX also takes "a, b" as a single entry."""
    return split_at(",", "\n,".join(listed(texts)))


class ConnectionOptions(Options, frozen=True):
    ignored = ("driver",)

    jdbc_url: Texts
    table: Texts = ()

    def __post_init__(self) -> None:
        if not self.urls:
            raise ValueError("jdbcUrl is empty")

    @property
    def urls(self) -> list[str]:
        return [url.strip() for url in listed(self.jdbc_url)]

    @property
    def tables(self) -> list[str]:
        return expand_tables(listed(self.table))


class ReaderConnection(ConnectionOptions, frozen=True):
    query_sql: Texts = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tables and statements(self.query_sql):
            raise ValueError("give either table or querySql, and not both")
        if not self.tables and not statements(self.query_sql):
            raise ValueError("give either table or querySql here, beside jdbcUrl")


class WriterConnection(ConnectionOptions, frozen=True):
    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.urls) > 1:
            raise ValueError("a writer takes one jdbcUrl for each connection, not a list of alternatives")
        if not self.tables:
            raise ValueError("table is missing")


class SqlReaderOptions(Options, frozen=True):
    ignored = ("fetchSize", "driver", "samplePercentage", "queryTimeout")

    connection: ReaderConnection | tuple[ReaderConnection, ...]
    username: str = ""
    password: str = ""
    column: Texts = ()
    where: str = ""
    split_pk: str = ""
    split_factor: Annotated[int, Meta(ge=1, le=10_000)] = 5
    session: Texts = ()
    pre_sql: Texts = ()
    check_slave: bool = False
    mandatory_encoding: str = ""

    def __post_init__(self) -> None:
        if self.mandatory_encoding.strip().lower().replace("-", "") not in ("", "utf8"):
            raise ValueError(
                f"mandatoryEncoding {self.mandatory_encoding} is not supported, since text is read in the "
                "character set that its column declares; remove it, and convert the text in `column`"
            )
        modes = {bool(connection.tables) for connection in self.connections}
        if not modes:
            raise ValueError("connection is empty")
        if len(modes) > 1:
            raise ValueError("all connections must use table, or all querySql")
        if modes == {True}:
            _check_columns(self.column)

    @property
    def connections(self) -> tuple[ReaderConnection, ...]:
        return self.connection if isinstance(self.connection, tuple) else (self.connection,)


class SqlWriterOptions(Options, frozen=True):
    ignored = ("batchByteSize", "driver")

    connection: WriterConnection | tuple[WriterConnection, ...]
    column: Texts
    username: str = ""
    password: str = ""
    session: Texts = ()
    pre_sql: Texts = ()
    post_sql: Texts = ()
    write_mode: str = "insert"
    batch_size: Positive | None = None
    empty_as_null: bool = True

    def __post_init__(self) -> None:
        if not self.connections:
            raise ValueError("connection is empty")
        _check_columns(self.column)

    @property
    def connections(self) -> tuple[WriterConnection, ...]:
        return self.connection if isinstance(self.connection, tuple) else (self.connection,)


def _check_columns(column: Texts) -> None:
    items = column_items(column)
    if not items:
        raise ValueError('column is missing or empty; list the columns, or give ["*"]')
    if "*" in items and items != ALL_COLUMNS:
        raise ValueError('column cannot have "*" beside other items')
