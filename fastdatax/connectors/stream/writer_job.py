"""Plans streamwriter, which prints rows, writes them to one file, or only counts them."""

import codecs
import os
import sys
from datetime import timedelta
from typing import Annotated

from msgspec import Meta, Struct

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.contract import Intake, JobContext, Options, Slice, Source, WritePlan, WriterJob
from fastdatax.connectors.java_time import DatePattern, time_zone
from fastdatax.errors import ConfigError, WriteError

_ISO_DATE = "yyyy-MM-dd"
_ISO_DATETIME = "yyyy-MM-dd HH:mm:ss"


class StreamWriterOptions(Options, frozen=True):
    ignored = ("encoding",)

    print: bool = True
    field_delimiter: str = "\t"
    path: str = ""
    file_name: str = ""
    sleep_time: Annotated[float, Meta(ge=0, le=1e9)] = 0
    record_num_before_sleep: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        if bool(self.path) != bool(self.file_name):
            raise ValueError("`path` and `fileName` go together: set both or neither")
        if "\0" in self.path + self.file_name:
            raise ValueError("`path` and `fileName` cannot hold a NUL character")

    @property
    def file(self) -> str:
        return os.path.join(self.path, self.file_name.lstrip("/"))

    @property
    def shows_rows(self) -> bool:
        return self.print or bool(self.file)


class TextFormats(Struct, frozen=True):
    """`common.column`, checked. A pattern is in strftime's notation, or None for the ISO form."""

    date: str | None = None
    datetime: str | None = None
    zone: timedelta | str = timedelta()
    encoding: str = "utf-8"


class WriterSettings(Struct, frozen=True):
    options: StreamWriterOptions
    formats: TextFormats


class StreamWriterJob(WriterJob):
    options_type = StreamWriterOptions

    def __init__(self, options: StreamWriterOptions, context: JobContext) -> None:
        self._options = options
        self._context = context
        self._intake = Intake(())
        self._formats = TextFormats()

    def init(self, source: Source) -> Intake:
        options = self._options
        if os.path.isdir(options.file):
            raise ConfigError(f"streamwriter's file {options.file} is a folder", "Choose another `fileName`.")
        if options.print and not options.file and sys.stdout is None:
            raise WriteError("streamwriter cannot print: standard output is closed", "Set `print` to false.")
        columns = tuple(
            column.preferring(Kind.DATETIME)
            if column.dialect == "mysql" and column.kind is Kind.INSTANT
            else column
            for column in source.columns
        )
        if options.shows_rows:
            self._formats = self._text_formats(columns)
        self._intake = Intake(columns, "streamwriter prints rows in order" if options.shows_rows else "")
        return self._intake

    def prepare(self) -> Intake:
        if file := self._options.file:
            try:
                os.makedirs(self._options.path, exist_ok=True)
                with open(file, "wb"):
                    pass
            except OSError as error:
                raise WriteError(f"streamwriter cannot create {file}: {error.strerror}") from None
        return self._intake

    def split(self, count: int) -> WritePlan:
        return WritePlan(WriterSettings(self._options, self._formats), [Slice()] * count)

    def post(self) -> None:
        """Rows show as they arrive."""

    def destroy(self) -> None:
        """Nothing is open."""

    def _text_formats(self, columns: tuple[Column, ...]) -> TextFormats:
        """Leaves out what these columns do not need, so that a pattern meant for another job does no harm."""
        formats = self._context.formats
        kinds = {column.kind for column in columns}
        try:
            b"0".decode(formats.encoding, "ignore")
        except LookupError:
            raise ConfigError(f"common.column.encoding {formats.encoding!r} is unknown") from None
        return TextFormats(
            _strftime(formats.date_format, _ISO_DATE) if Kind.DATE in kinds else None,
            _strftime(formats.datetime_format, _ISO_DATETIME)
            if kinds & {Kind.DATETIME, Kind.INSTANT}
            else None,
            time_zone(formats.time_zone),
            codecs.lookup(formats.encoding).name,
        )


def _strftime(pattern: str, iso: str) -> str | None:
    return None if pattern == iso else DatePattern(pattern).strftime()
