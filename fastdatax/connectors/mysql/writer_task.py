"""mysqlwriter's Task."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from fastdatax.connectors.columns import Kind
from fastdatax.connectors.contract import TaskContext, WriterTask
from fastdatax.connectors.mysql.writer_parameters import Form, Parameter
from fastdatax.connectors.mysql.writer_sink import MysqlSink
from fastdatax.connectors.sql.loader import Loader, row_values
from fastdatax.connectors.sql.writer_job import Target, WriteSettings, WriteWork
from fastdatax.native.mysql_encoder import RowEncoder


class MysqlWriterTask(WriterTask):
    def __init__(self, settings: WriteSettings, context: TaskContext) -> None:
        self._settings = settings
        self._context = context
        self._open: tuple[Target, MysqlSink] | None = None

    def write(self, work: WriteWork, batches: Iterator[pa.RecordBatch]) -> None:
        # Each table gets a session of its own, since its zone and autocommit depend on the table.
        if self._open is None or self._open[0] != work.target:
            self.close()
            self._open = work.target, MysqlSink(work.target, self._settings, self._context)
        loader = Loader(
            self._open[1],
            self._context,
            transactional=work.target.facts.transactional,
            batch_size=self._settings.batch_size,
            rejected_values=self._readable_values,
        )
        for batch in batches:
            loader.load(batch)

    def close(self) -> None:
        if self._open:
            self._open[1].close()
            self._open = None

    def _readable_values(self, batch: pa.RecordBatch, row: int) -> list[object]:
        values = row_values(batch, row)
        for position, column in enumerate(self._settings.columns):
            if column.kind is Kind.OPAQUE and values[position] is not None:
                encoder = RowEncoder([Parameter(column, Form.TEXT)])
                encoder.encode([batch.column(position).slice(row, 1)])
                *_, length_and_text = encoder.payload(0, 0, 1)
                values[position] = str(length_and_text[1:], "ascii", "replace")
        return values
