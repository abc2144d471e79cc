"""Guards text in character sets that hold codes with no Unicode equivalent.

The server sends "?" for such a code, with no warning.
"""

from functools import cached_property

from msgspec import structs

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.mysql import types
from fastdatax.connectors.mysql.dialect import MysqlDialect
from fastdatax.connectors.mysql.reader_zone import fixed_utc_offset

CHECKED_ALIAS = "fastdatax_checked_text"

# Neither is ever valid UTF-8, so the decoder rejects the row.
_WHOLE_MARK, _INNER_MARK = b"\xff", b"\xfe"
_SHORT_BYTES = 512  # each of them may become a copy of all

_CHARSET_SEPARATOR = " charset "
_LEGACY_COLLATIONS = (
    "SELECT ID, CHARACTER_SET_NAME FROM information_schema.COLLATIONS WHERE CHARACTER_SET_NAME "
    "NOT LIKE 'utf%' AND CHARACTER_SET_NAME NOT IN ('ucs2', 'latin1', 'binary') LIMIT 65536"
)


class ReaderDialect(MysqlDialect):
    """Names a legacy character set in a column's `native_type`, as in "varchar charset gbk"."""

    _last: tuple[str, tuple[Column, ...]] = ("", ())

    def describe(self, sql: str) -> tuple[Column, ...]:
        """A job that reads all of a table's columns asks twice in a row: for its query, and for `facts`."""
        (last_sql, columns), self._last = self._last, ("", ())
        if sql != last_sql:
            self._last = sql, (columns := self._describe(sql))
        return columns

    def _describe(self, sql: str) -> tuple[Column, ...]:
        with self.translating_errors():
            # Fields then show the collation in which they are stored.
            self.connection.run("SET character_set_results = NULL")
            fields = types.describe(self.connection, sql)
            self.connection.restore_utf8()
        columns = list(map(types.to_column, fields))
        for position, (field, column) in enumerate(zip(fields, columns, strict=True)):
            if column.kind is Kind.TEXT and (charset := self._legacy_charsets.get(field.collation)):
                native_type = column.native_type + _CHARSET_SEPARATOR + charset
                columns[position] = structs.replace(column, native_type=native_type)
        return tuple(columns)

    @cached_property
    def has_fixed_zone(self) -> bool:
        with self.translating_errors():
            return fixed_utc_offset(self.connection) is not None

    @cached_property
    def _legacy_charsets(self) -> dict[int, str]:
        return {row[0]: row[1] for row in self.query(_LEGACY_COLLATIONS)}


def legacy_charset(column: Column) -> str:
    return column.native_type.partition(_CHARSET_SEPARATOR)[2]


def checked_text(reference: str) -> str:
    """Selects a column as UTF-8, or with a mark and its own bytes if that would add question marks."""
    text = f"CONVERT({reference} USING utf8mb4)"
    own, converted = f"CAST({reference} AS BINARY)", f"CAST({text} AS BINARY)"
    is_exact = (
        f"LOCATE('?', {converted}) = 0 "
        f"OR CHAR_LENGTH(REPLACE({text}, '?', '??')) = CHAR_LENGTH(REPLACE({reference}, '?', '??'))"
    )
    # Converting is most of the server's work, and the first case does it once. It leaves out the empty
    # string, of which REPLACE makes NULL in MariaDB's Oracle mode.
    return (
        f"CASE WHEN OCTET_LENGTH({reference}) BETWEEN 1 AND {_SHORT_BYTES} AND LOCATE('?', {own}) = 0 "
        f"THEN REPLACE({converted}, '?', CONCAT(x'{_INNER_MARK.hex()}', {own}, '?')) "
        f"WHEN NOT ({is_exact}) THEN CONCAT(x'{_WHOLE_MARK.hex()}', {own}) "
        f"ELSE {converted} END AS {CHECKED_ALIAS}"
    )


def unconvertible_bytes(cell: bytes) -> bytes:
    """The column's own bytes in a value of `checked_text`, if it has a mark."""
    if cell.startswith(_WHOLE_MARK):
        return cell[1:]
    return cell.partition(_INNER_MARK)[2].partition(b"?")[0]
