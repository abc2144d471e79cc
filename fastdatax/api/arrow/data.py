"""The caller's end of `write`: describes its data, and brings it into the types in which columns travel."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from msgspec import structs
from pyarrow import types

from fastdatax.api.arrow.cutting import FAR_PIECE_BYTES, PIECE_BYTES, pieces, slices
from fastdatax.api.arrow.joining import joined
from fastdatax.connectors.arrow_types import arrow_schema
from fastdatax.connectors.columns import Column
from fastdatax.connectors.conversion.rows import Faults
from fastdatax.connectors.files.columnar.field_types import to_column
from fastdatax.connectors.files.columnar.field_values import plain_values
from fastdatax.connectors.files.columnar.part_reader import Habits
from fastdatax.errors import ConfigError, ReadError
from fastdatax.migrate.tables import TableColumn

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
# Their storage alone would say something else.
_ENCODED_EXTENSIONS = ("pandas.period",)


class Data:
    def __init__(self, data: Any) -> None:
        if not hasattr(data, "__arrow_c_stream__"):
            raise ConfigError(
                f"`data` is a {type(data).__name__}, which has no __arrow_c_stream__",
                "Give an Arrow table or reader, a pandas or polars DataFrame, or a DuckDB relation.",
            )
        try:
            data = _with_named_index(data)
            is_reader = isinstance(data, pa.RecordBatchReader)
            self._reader = data if is_reader else pa.RecordBatchReader.from_stream(data)
        except Exception as fault:
            raise ConfigError(f"`data` does not give an Arrow table: {fault}") from fault
        self.row_count = data.num_rows if isinstance(data, pa.Table | pa.RecordBatch) else None
        fields = list(self._reader.schema)
        if repeated := [name for name, count in Counter(each.name for each in fields).items() if count > 1]:
            raise ConfigError(f"`data` has several columns named {repeated[0]!r}", "Rename them.")
        self.columns = tuple(_described(each) for each in fields if not _holds_row_numbers(each))
        if not self.columns:
            raise ConfigError("`data` has no columns")

    def batches(self, columns: Sequence[Column], is_far: bool = False) -> Iterator[pa.RecordBatch]:
        """Of these columns, and each small enough for a slot of the ring unless it is a single row."""
        schema, rows_before = arrow_schema(columns), 0
        names, given = schema.names, self._reader.schema
        is_plain = [given.field(name).type for name in names] == schema.types
        piece_bytes = FAR_PIECE_BYTES if is_far else PIECE_BYTES
        for batch in joined(self._given_batches(), piece_bytes):
            wanted = batch.select(names).columns
            if is_plain and _is_sound(whole := pa.RecordBatch.from_arrays(wanted, schema=schema)):
                rows_before += whole.num_rows
                yield from slices(whole, piece_bytes)
                continue
            for arrays in pieces(wanted, piece_bytes):
                plain = [_plain(*pair, rows_before) for pair in zip(arrays, columns, strict=True)]
                rows_before += len(plain[0])
                yield pa.RecordBatch.from_arrays(plain, schema=schema)

    def _given_batches(self) -> Iterator[pa.RecordBatch]:
        try:
            # `yield from` would close the caller's reader along with this generator.
            while (batch := next(self._reader, None)) is not None:
                yield batch
        except Exception as fault:
            raise ReadError(f"`data` failed to give its rows: {type(fault).__name__}: {fault}") from fault


def _is_sound(batch: pa.RecordBatch) -> bool:
    """Above all, whether its text is UTF-8."""
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _with_named_index(data: Any) -> Any:
    """pandas would export a named index that counts evenly as metadata alone."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(data, pandas.DataFrame)):
        return data
    is_named = any(name is not None for name in data.index.names)
    return pa.Table.from_pandas(data, preserve_index=is_named or None)


def _holds_row_numbers(field: "pa.Field[Any]") -> bool:
    if not _UNNAMED_INDEX.fullmatch(field.name):
        return False
    if not types.is_integer(field.type):
        raise ConfigError(
            f"`data` has a pandas index of {field.type} with no name",
            "Name it with rename_axis(…), or drop it with reset_index(drop=True).",
        )
    return True


def _described(field: "pa.Field[Any]") -> TableColumn:
    own = field.type
    extension = (
        getattr(own, "extension_name", "")
        or (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    )
    is_foreign = types.is_interval(own) or types.is_union(own) or types.is_run_end_encoded(own)
    if is_foreign or extension in _ENCODED_EXTENSIONS or (types.is_decimal(own) and own.scale < 0):
        raise ConfigError(
            f"Column {field.name} of `data` is {extension or own}, which cannot be written",
            "Cast it to a plainer type, such as a string.",
        )
    column = structs.replace(to_column(field, Habits()), other_kinds=())
    return TableColumn(column=column, nullable=field.nullable)


def _plain(values: Any, column: Column, rows_before: int) -> Any:
    faults: Faults = {}
    remedy = "Round or cast the column first."
    try:
        values = plain_values(values, None, column, Habits(), faults)
    except pa.ArrowException as fault:
        raise ReadError(
            f"Column {column.name} of `data` cannot be written exactly: {fault}", remedy
        ) from None
    if faults:
        row = min(faults)
        place = f"Column {column.name} of `data`, row {rows_before + row + 1:,},"
        raise ReadError(f"{place} cannot be written exactly: {faults[row]}", remedy)
    return values
