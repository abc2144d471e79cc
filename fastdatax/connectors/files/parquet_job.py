"""Plans parquetwriter, and publishes its files."""

import os
from typing import Annotated

from msgspec import Meta, Struct

from fastdatax.connectors.columns import Column
from fastdatax.connectors.contract import (
    Capabilities,
    ColumnFormats,
    Footprint,
    Intake,
    JobContext,
    Options,
    Slice,
    Source,
    WritePlan,
    WriterJob,
)
from fastdatax.connectors.files.file_columns import ColumnOptions, settle_columns
from fastdatax.connectors.files.publishing import Publisher, Staging, WriteMode

_CODECS = ("snappy", "zstd", "gzip", "lz4", "brotli", "none")
_MEBIBYTE = 1 << 20


class ParquetWriterOptions(Options, frozen=True):
    # DataX's hdfswriter demands these even for Parquet.
    ignored = ("fieldDelimiter", "encoding")

    path: Annotated[str, Meta(min_length=1)]
    file_name: Annotated[str, Meta(min_length=1)]
    write_mode: WriteMode = "nonConflict"
    compress: str = ""
    column: tuple[str | ColumnOptions, ...] = ()
    max_file_size: Annotated[float, Meta(gt=0, le=1e12)] = 100_000

    def __post_init__(self) -> None:
        if self.codec and self.codec not in _CODECS:
            raise ValueError(f"`compress` is {self.compress!r}, but must be one of {', '.join(_CODECS)}")

    @property
    def codec(self) -> str:
        return "none" if self.compress.lower() == "uncompressed" else self.compress.lower()


class ParquetSettings(Struct, frozen=True):
    staging: Staging
    delivered: tuple[Column, ...]
    columns: tuple[Column, ...]  # as the file holds them
    formats: ColumnFormats
    codec: str  # empty lets the first rows decide
    file_bytes: int


class ParquetWriterJob(WriterJob):
    options_type = ParquetWriterOptions
    capabilities = Capabilities(publishes_in_post=True)

    def __init__(self, options: ParquetWriterOptions, context: JobContext) -> None:
        self._options = options
        self._warn = context.warn
        self._publisher = Publisher(options.path, options.file_name, ".parquet", options.write_mode)
        self._intake = Intake(())
        self._formats = context.formats
        self._stored: tuple[Column, ...] = ()

    @property
    def footprint(self) -> Footprint:
        output = os.path.join(os.path.realpath(self._options.path), f"{self._options.file_name}__*.parquet")
        return Footprint(True, output, replaces_output=self._options.write_mode != "append")

    def init(self, source: Source) -> Intake:
        self._publisher.check()
        delivered, self._stored = settle_columns(
            source.columns, self._options.column, self._formats, self._warn
        )
        self._intake = Intake(
            delivered, "the files keep the order that the query asks for" if source.sorted else ""
        )
        return self._intake

    def prepare(self) -> Intake:
        self._publisher.open()
        return self._intake

    def split(self, count: int) -> WritePlan:
        file_bytes = int(self._options.max_file_size * _MEBIBYTE)
        settings = ParquetSettings(
            self._publisher.staging,
            self._intake.columns,
            self._stored,
            self._formats,
            self._options.codec,
            file_bytes,
        )
        return WritePlan(settings, [Slice()] * count)

    def post(self) -> None:
        self._publisher.publish()

    def destroy(self) -> None:
        self._publisher.close()
