"""Checks a job's tables or queries, and cuts them into statements."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Generic

from msgspec import Struct, structs

from fastdatax.connectors.columns import Column
from fastdatax.connectors.contract import (
    Capabilities,
    Intake,
    JobContext,
    Options,
    ReaderJob,
    ReadPlan,
    Slice,
    Source,
)
from fastdatax.connectors.sql.dialect import Connections, D, Login, TableFacts, find_column
from fastdatax.connectors.sql.options import (
    ALL_COLUMNS,
    ReaderConnection,
    SqlReaderOptions,
    column_items,
    statements,
)
from fastdatax.connectors.sql.ranges import range_conditions
from fastdatax.connectors.sql.text import column_reference, has_order_by, name_parts, trim
from fastdatax.connectors.sql.widening import INTEGER_RANGES, widen
from fastdatax.errors import ConfigError, ConnectError, FastdataxError


class Query(Struct, frozen=True):
    """One table or one querySql."""

    login: Login
    sql: str
    columns: tuple[Column, ...]
    table: str = ""
    facts: TableFacts | None = None
    items: tuple[str, ...] = ()  # the select list
    # For each column, the SQL that names it; "" for an expression and for every column of a querySql.
    references: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return f"table {self.table}" if self.table else f"querySql {self.sql[:80]!r}"


class ReadWork(Struct, frozen=True):
    login: Login
    sql: str
    columns: tuple[Column, ...]  # this statement's forms, which may be narrower than the job's


class ReadSettings(Struct, frozen=True):
    columns: tuple[Column, ...]  # the job's forms
    extra: Any = None  # from `task_settings`


class SqlReaderJob(ReaderJob, Generic[D]):
    """A dialect defines `connect`, and may override the four methods that follow it."""

    options_type: ClassVar[type[Options]] = SqlReaderOptions
    capabilities = Capabilities(connects=True)

    def __init__(self, options: SqlReaderOptions, context: JobContext) -> None:
        self.options = options
        self.context = context
        self.connections = Connections(self.connect)
        self.queries: list[Query] = []
        self._where = trim(options.where)
        self._split_key = trim(options.split_pk)

    @abstractmethod
    def connect(self, login: Login) -> D:
        """Runs `login.session` too. ConnectError moves on to the connection's next jdbcUrl."""

    def offer(self, column: Column, reference: str) -> Column:
        """The forms of a described column. With no `reference`, `select_item` cannot rewrite it."""
        return column

    def select_item(self, column: Column, reference: str) -> str | None:
        """The SQL that delivers a table's column in the form `column.kind`, if its name alone does not."""
        return None

    def may_split(self, query: Query, intake: Intake) -> bool:
        return True

    def task_settings(self, columns: tuple[Column, ...]) -> Any:
        return None

    def init(self) -> Source:
        for connection in self.options.connections:
            self.queries += self._check_connection(connection)
        first = self.queries[0]
        if first.table:
            self._check_split_key()
        else:
            self._warn_of_table_options()
        # preSql may run for longer than a server keeps an idle connection.
        self.connections.close()
        return Source(
            self._common_columns(),
            sorted=any(has_order_by(query.sql) for query in self.queries),
            unique_keys=_unique_positions(first) if len(self.queries) == 1 else (),
            slice_count=len(self.queries),
        )

    def split(self, channels: int, intake: Intake) -> ReadPlan:
        slices = []
        for query in self.queries:
            columns = tuple(map(_own_form, query.columns, intake.columns))
            resource = self.connections[query.login].resource
            for sql in self._statements(query, columns, self._range_count(query, channels, intake)):
                slices.append(Slice(ReadWork(query.login, sql, columns), resource))
        settings = ReadSettings(intake.columns, self.task_settings(intake.columns))
        self.connections.close()
        is_split = len(slices) > len(self.queries)
        return ReadPlan(
            settings,
            slices,
            consistent=not is_split,
            expected_rows=self._expected_rows(),
            advice="" if is_split else self._advice(),
        )

    def destroy(self) -> None:
        self.connections.close()

    def _check_connection(self, connection: ReaderConnection) -> Iterator[Query]:
        login = self._first_reachable(connection.urls)
        for table in connection.tables:
            yield self._offered(self._check_table(login, table))
        for sql in statements(connection.query_sql):
            columns = self.connections[login].describe(sql)
            if not columns:
                raise ConfigError(f"querySql {sql[:80]!r} returns no columns", "Give a SELECT statement.")
            yield self._offered(Query(login, sql, columns, references=("",) * len(columns)))

    def _first_reachable(self, urls: Sequence[str]) -> Login:
        options = self.options
        *preferred, last = (
            Login(url, options.username, options.password, statements(options.session)) for url in urls
        )
        for login in preferred:
            try:
                self.connections[login]
            except ConnectError as error:
                self.context.warn(f"{error.cause.rstrip('.')}. Trying the next jdbcUrl.")
            else:
                return login
        return last

    def _check_table(self, login: Login, table: str) -> Query:
        database = self.connections[login]
        items = statements(self.options.column)
        sql = self._select(items, table)
        columns = database.describe(sql)
        facts = database.facts(table) if name_parts(table) else None
        single_items = column_items(self.options.column)
        if single_items == ALL_COLUMNS and facts:
            items = references = tuple(database.quote(column.name) for column in columns)
        elif len(single_items) == len(columns):
            items = tuple(single_items)
            references = tuple(map(column_reference, items))
        else:
            references = ("",) * len(columns)
        return Query(login, sql, columns, table, facts, items, references)

    def _offered(self, query: Query) -> Query:
        return structs.replace(query, columns=tuple(map(self.offer, query.columns, query.references)))

    def _select(self, items: Sequence[str], table: str, condition: str = "") -> str:
        conditions = " AND ".join(f"({part})" for part in (self._where, condition) if part)
        return f"SELECT {', '.join(items)} FROM {table}" + (f" WHERE {conditions}" if conditions else "")

    def _warn_of_table_options(self) -> None:
        given = {
            "column": column_items(self.options.column),
            "where": self._where,
            "splitPk": self._split_key,
        }
        if names := [name for name, value in given.items() if value]:
            self.context.warn(f"With querySql, the reader ignores {' and '.join(names)}.")

    def _check_split_key(self) -> None:
        if not self._split_key:
            return
        integers = [self._has_integer_key(query) for query in self.queries]
        if not all(integers):
            self.context.inform(f"splitPk {self._split_key} is not an integer, so each table is read whole.")
            self._split_key = ""

    def _has_integer_key(self, query: Query) -> bool:
        database = self.connections[query.login]
        # Requoted, since some databases take an unknown name in double quotes for a string.
        parts = name_parts(self._split_key) if self._split_key.startswith('"') else ()
        key = ".".join(map(database.quote, parts)) or self._split_key
        try:
            described = database.describe(self._select([key], query.table))
        except ConnectError:
            raise
        except FastdataxError as error:
            raise ConfigError(
                f"splitPk {self._split_key} is not a column of {query.label}: {error.cause}",
                "Name an integer column, or remove splitPk.",
            ) from None
        return len(described) == 1 and described[0].kind in INTEGER_RANGES

    def _common_columns(self) -> tuple[Column, ...]:
        first, *others = self.queries
        common = list(first.columns)
        for query in others:
            self._check_same_shape(first, query)
            for position, column in enumerate(query.columns):
                wide = widen(common[position], column)
                if wide is None:
                    raise ConfigError(
                        f"Column {column.name} is {column.kind.value} in {query.label}, "
                        f"but {common[position].kind.value} in {first.label}",
                        "Cast it to one type, or read them in separate jobs.",
                    )
                common[position] = wide
        return tuple(common)

    def _check_same_shape(self, first: Query, other: Query) -> None:
        names, other_names = ([column.name.lower() for column in query.columns] for query in (first, other))
        if len(names) != len(other_names):
            raise ConfigError(
                f"The reader gets {len(names)} columns from {first.label}, "
                f"but {len(other_names)} from {other.label}",
                "Select the same columns from each.",
            )
        if first.table and names != other_names:
            difference = f"The columns of {other.label} are not named or ordered like those of {first.label}"
            if sorted(names) == sorted(other_names):
                raise ConfigError(difference, 'List them in column, instead of "*".')
            self.context.warn(f"{difference}; they are paired by position.")

    def _range_count(self, query: Query, channels: int, intake: Intake) -> int:
        per_table = -(-channels // len(self.queries))
        is_asked = query.table and self._split_key and self.context.consistency == "none"
        if not is_asked or per_table == 1 or intake.slice_count or not self.may_split(query, intake):
            return 1
        is_alone = sum(other.login == query.login for other in self.queries) == 1
        return per_table * self.options.split_factor if is_alone else per_table

    def _statements(self, query: Query, columns: tuple[Column, ...], range_count: int) -> list[str]:
        if not query.table:
            return [query.sql]
        items = list(query.items)
        for position, reference in enumerate(query.references):
            if reference:
                items[position] = self.select_item(columns[position], reference) or items[position]
        conditions = self._ranges(query, range_count) if range_count > 1 else [""]
        return [self._select(items, query.table, condition) for condition in conditions]

    def _ranges(self, query: Query, count: int) -> list[str]:
        key = self._split_key if name_parts(self._split_key) else f"({self._split_key})"
        bounds = self._select([f"MIN({key})", f"MAX({key})"], query.table)
        low, high = self.connections[query.login].query(bounds)[0]
        if isinstance(low, int) and isinstance(high, int):
            return range_conditions(key, low, high, count)
        return [""]

    def _expected_rows(self) -> int | None:
        estimates = [query.facts.estimated_rows if query.facts else None for query in self.queries]
        return None if self._where or None in estimates else sum(filter(None, estimates))

    def _advice(self) -> str:
        if not self.queries[0].table:
            return "A querySql is read by one connection. List several that each select a part of the rows."
        if self._split_key and self.context.consistency == "none":
            return "Raise job.setting.speed.channel above the number of tables to read ranges in parallel."
        return (
            'Each table is read by one connection. Set job.setting.consistency to "none" and splitPk to an '
            "integer column to read ranges in parallel, each as of its own moment."
        )


def _own_form(column: Column, wanted: Column) -> Column:
    """The wanted form if this query offers it, and otherwise its own, which the Task then widens."""
    if wanted.kind is column.kind or wanted.kind in column.other_kinds:
        return structs.replace(column, name=wanted.name, kind=wanted.kind, zero_as_epoch=wanted.zero_as_epoch)
    return structs.replace(column, name=wanted.name)


def _unique_positions(query: Query) -> tuple[frozenset[int], ...]:
    if query.facts is None:
        return ()
    positions = {}
    for position, reference in enumerate(query.references):
        if reference and (column := find_column(query.facts.columns, name_parts(reference)[-1])):
            positions[column.name] = position
    keys = (key for key in query.facts.unique_keys if key <= positions.keys())
    return tuple(frozenset(positions[name] for name in key) for key in keys)
