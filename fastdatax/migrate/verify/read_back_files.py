"""Reads back the files of a job's writer, and tells how that writer stores each column."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from msgspec import structs

from fastdatax.config.job import Connector, Content, JobConfig
from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.contract import JobContext, Options
from fastdatax.connectors.files.columnar.writer_options import ColumnarWriteOptions
from fastdatax.connectors.files.formats import READ_OPTIONS, write_format, written_name
from fastdatax.connectors.files.jsonl.reader_paths import key_path
from fastdatax.connectors.files.jsonl.writer_format import JsonLines
from fastdatax.connectors.files.picking import Entry
from fastdatax.connectors.files.reader_job import FileReaderJob
from fastdatax.connectors.files.stores.finding import Search
from fastdatax.connectors.files.stores.store import Location
from fastdatax.connectors.files.text.reader_options import CsvReaderConfig
from fastdatax.connectors.files.text.writer_columns import NUMBERS
from fastdatax.connectors.files.text.writer_delimited import Csv, PlainText
from fastdatax.connectors.files.text.writer_lines import LineFormat, Syntax
from fastdatax.connectors.files.text.writer_options import TextWriteOptions
from fastdatax.connectors.files.writer_job import FileWriterJob
from fastdatax.connectors.option_parts import combined, part
from fastdatax.errors import ConfigError
from fastdatax.migrate.verify.basis import Basis, Printed, Storage, Tidy
from fastdatax.migrate.verify.pairs import Pair
from fastdatax.migrate.verify.read_back import unreadable
from fastdatax.migrate.verify.verdict import TableVerdict

_TASK = "fastdatax.connectors.files.reader_task:FileReaderTask"
_LONGEST_ROW = 512 << 20


class _Found(Options, frozen=True):
    location: Any
    paths: tuple[str, ...]


class _OutputReaderJob(FileReaderJob):
    options_type = combined(_Found, *READ_OPTIONS)
    default_format = ""

    def locate(self, options: Options) -> tuple[Location, Search]:
        found = part(options, _Found)
        return found.location, Search(found.paths)


class WrittenFiles:
    def __init__(self, content: Content, config: JobConfig) -> None:
        """Opens nothing, and refuses a format that cannot be read back."""
        job_type, options = content.writer.job_type, content.writer.options
        assert issubclass(job_type, FileWriterJob)
        self._content = content
        self._format = write_format(options, job_type.default_format, config.formats)
        self._reading: dict[str, Any] = {"file_format": written_name(options, job_type.default_format)}
        if isinstance(self._format, LineFormat):
            self._reading |= self._line_options(self._format)
        else:
            self._reading["parquet_utc_timestamp"] = (
                part(options, ColumnarWriteOptions).parquet_flavor == "hive"
            )
        context = JobContext(config.formats, config.setting.consistency, lambda _: None, lambda _: None)
        self._location, self._output = job_type(options, context).locate(options, self._format.suffix)
        self.label = self._output.path("*")

    def pair(self) -> Pair:
        with closing(self._location.connect()) as store:
            is_own = self._output.own_names().fullmatch
            entries = (
                store.entries(self._output.folder, self._output.own_prefix)
                if store.lookup(self._output.folder)
                else ()
            )
            self._paths = tuple(entry.path for entry in entries if entry.file and is_own(entry.name))
            if not self._paths:
                raise ConfigError(
                    f"The job's output {store.label(self.label)} does not exist", "Run the job first."
                )
        self._pair = Pair(
            verdict=TableVerdict(self.label),
            source=self._content,
            target=self._content,
            storage=Storage("files"),
            target_columns=(),
            bases=self._bases,
        )
        return self._pair

    def _bases(self, columns: Sequence[Column]) -> list[Basis]:
        """Also completes the target's reader, which needs the columns' number or names."""
        plain = [
            structs.replace(each, other_kinds=tuple(set(each.other_kinds) - {Kind.OPAQUE}))
            for each in columns
        ]
        layout = self._format.settle(plain, lambda _: None)
        selectors: Sequence[str] = [str(position) for position in range(len(columns))]
        if isinstance(self._format, LineFormat):
            syntax = self._format.syntax
            bases = [
                _printed(*each, syntax, at)
                for at, each in enumerate(zip(layout.delivered, layout.stored, strict=True))
            ]
            if isinstance(syntax, JsonLines):
                selectors = [key_path(name) for name in syntax.names(layout.stored)]
        else:
            bases = [
                Basis(form, stored, (Tidy.NUMBER,) * (stored.kind is Kind.NUMBER))
                for form, stored in zip(layout.delivered, layout.stored, strict=True)
            ]
        found = {"location": self._location, "paths": self._paths, "column": tuple(map(Entry, selectors))}
        options = _OutputReaderJob.options_type(**found, **self._reading)
        reader: Connector[Any] = Connector("verify", _OutputReaderJob, _TASK, options)
        self._pair.target = structs.replace(self._content, reader=reader, transformers=())
        return bases

    def _line_options(self, lines: LineFormat) -> dict[str, Any]:
        syntax, given = lines.syntax, part(self._content.writer.options, TextWriteOptions)
        options = {"compress": given.compress, "encoding": given.encoding, "max_row_bytes": _LONGEST_ROW}
        if isinstance(syntax, JsonLines):
            return options
        if not isinstance(syntax, Csv | PlainText):
            raise unreadable(self._content, "the sql scripts that")
        config = CsvReaderConfig(
            use_text_qualifier=False,
            trim_whitespace=False,
            skip_empty_records=False,
            record_delimiter=None if syntax.line_end in ("\n", "\r\n") else syntax.line_end,
        )
        if isinstance(syntax, Csv):
            mode = 1 if syntax.escape == syntax.quote else 2
            config = structs.replace(
                config, use_text_qualifier=True, text_qualifier=syntax.quote, escape_mode=mode
            )
        elif syntax.escape == "\\":
            config = structs.replace(config, escape_mode=2)
        elif syntax.escape or syntax.replacement is not None:
            raise unreadable(self._content, "the escaped or replaced delimiters that")
        return options | {
            "file_format": "csv",
            "field_delimiter": syntax.delimiter,
            "null_format": syntax.null,
            "skip_lines": int(bool(syntax.header)),
            "csv_reader_config": config,
        }


def _printed(form: Column, stored: Column, syntax: Syntax, position: int) -> Basis:
    # Only quotes keep a value apart from the text for NULL.
    null = syntax.null if isinstance(syntax, PlainText) else None
    printed = Printed(stored, syntax.printing, syntax.printing.declared_at(position) is not None, null)
    is_respelt = isinstance(syntax, JsonLines) and stored.kind in NUMBERS
    return Basis(form, Column(stored.name, Kind.TEXT), (Tidy.NUMBER,) * is_respelt, printed=printed)
