"""The part of reading that all databases share."""

from abc import abstractmethod
from collections.abc import Iterator

import pyarrow as pa

from fastdatax.connectors.arrow_types import arrow_schema
from fastdatax.connectors.contract import ReaderTask, TaskContext
from fastdatax.connectors.sql.reader_job import ReadSettings, ReadWork


class SqlReaderTask(ReaderTask):
    """Widens the batches of a table whose columns are narrower than those of the job's other tables."""

    def __init__(self, settings: ReadSettings, context: TaskContext) -> None:
        self.settings = settings
        self.context = context
        self._schema = arrow_schema(settings.columns)

    @abstractmethod
    def fetch(self, work: ReadWork) -> Iterator[pa.RecordBatch]:
        """Yields the statement's rows in `arrow_schema(work.columns)`."""

    def read(self, work: ReadWork) -> Iterator[pa.RecordBatch]:
        if arrow_schema(work.columns) == self._schema:
            return self.fetch(work)
        return (batch.cast(self._schema) for batch in self.fetch(work))
