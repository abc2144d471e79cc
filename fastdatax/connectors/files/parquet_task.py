"""Gathers a channel's batches into row groups, and writes them to a rolling Parquet file."""

import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from fastdatax.connectors.arrow_types import arrow_schema
from fastdatax.connectors.contract import Activity, TaskContext, WriterTask
from fastdatax.connectors.conversion.batches import convert_batch
from fastdatax.connectors.conversion.converter import Converter
from fastdatax.connectors.files.parquet_job import ParquetSettings
from fastdatax.connectors.files.parquet_layout import writer_options
from fastdatax.connectors.files.publishing import disk_errors, new_series

_ROW_GROUP_BYTES = 32 << 20
_ROW_GROUPS_PER_FILE = 4  # at least, so that a file can end near its size limit
# What an array costs in memory beyond its values, which matters when a throttled job sends tiny batches.
_ARRAY_OVERHEAD = 512


class ParquetWriterTask(WriterTask):
    def __init__(self, settings: ParquetSettings, context: TaskContext) -> None:
        self._settings = settings
        self._context = context
        self._schema = arrow_schema(settings.columns)
        self._converters = [
            Converter(source, stored, settings.formats, exact=True)
            for source, stored in zip(settings.delivered, settings.columns, strict=True)
        ]
        self._group_limit = max(min(_ROW_GROUP_BYTES, settings.file_bytes // _ROW_GROUPS_PER_FILE), 1)
        self._group: list[pa.RecordBatch] = []
        self._group_bytes = 0
        self._series = new_series()
        self._files_begun = 0
        self._file: _ParquetFile | None = None

    def write(self, work: None, batches: Iterator[pa.RecordBatch]) -> None:
        for batch in batches:
            step = max(batch.num_rows * self._group_limit // max(batch.nbytes, 1), 1)
            for start in range(0, batch.num_rows, step):
                self._gather(batch.slice(start, step))

    def close(self) -> None:
        if self._group or self._file is None:
            self._write_group()
        self._end_file()

    def _gather(self, batch: pa.RecordBatch) -> None:
        self._context.switch(Activity.ENCODING)
        # Concatenating copies the values out of shared memory.
        arrays = [pa.concat_arrays([values]) for values in batch.columns]
        owned = pa.RecordBatch.from_arrays(arrays, schema=batch.schema)
        arrays = convert_batch(owned, self._converters, self._context.reject)
        stored = pa.RecordBatch.from_arrays(arrays, schema=self._schema)
        if not stored.num_rows:
            return  # a file that begins without rows would be taken for an empty one
        self._group.append(stored)
        self._group_bytes += stored.get_total_buffer_size() + _ARRAY_OVERHEAD * len(arrays)
        if self._group_bytes >= self._group_limit:
            self._write_group()

    def _write_group(self) -> None:
        rows = pa.Table.from_batches(self._group, self._schema)
        if self._file and self._file.size + self._group_bytes > self._settings.file_bytes:
            self._end_file()
        self._group, self._group_bytes = [], 0
        with disk_errors(self._settings.staging.target):
            self._context.switch(Activity.ENCODING)
            if self._file is None:
                path = self._settings.staging.part_path(self._series, self._files_begun, rows.num_rows > 0)
                self._file = _ParquetFile(path, self._schema, writer_options(rows, self._settings.codec))
                self._files_begun += 1
            self._file.add_row_group(rows)
            self._context.switch(Activity.WRITING)
            self._file.start_syncing()
        self._context.committed(rows.num_rows)

    def _end_file(self) -> None:
        if self._file:
            self._context.switch(Activity.WRITING)
            with disk_errors(self._settings.staging.target):
                self._file.close()
            self._file = None


class _ParquetFile:
    def __init__(self, path: str, schema: pa.Schema, options: dict[str, Any]) -> None:
        self._sink = pa.OSFile(path, "wb")
        self._writer = pq.ParquetWriter(self._sink, schema, **options)

    @property
    def size(self) -> int:
        return self._sink.tell()

    def add_row_group(self, rows: pa.Table) -> None:
        if rows.num_rows:
            self._writer.write_table(rows, row_group_size=rows.num_rows)

    def start_syncing(self) -> None:
        """Has the kernel write new pages out in the background, so that `close` finds little left to do."""
        os.posix_fadvise(self._sink.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def close(self) -> None:
        self._writer.close()
        os.fsync(self._sink.fileno())
        self._sink.close()
