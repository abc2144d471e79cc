"""Turns batches into lines of text, a whole column at a time and without losing a digit."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa
from pyarrow._compute import JoinOptions, ReplaceSubstringOptions

from fastdatax.connectors.conversion.batches import convert_batch
from fastdatax.connectors.conversion.converter import Converter
from fastdatax.connectors.kernels import call
from fastdatax.connectors.stream.writer_job import WriterSettings, as_text

# Control characters other than tab and line feed, which a terminal would obey.
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


class Renderer:
    def __init__(
        self, settings: WriterSettings, for_terminal: bool, reject: Callable[[Sequence[object], str], None]
    ) -> None:
        self._converters = [
            Converter(column, as_text(column), settings.formats) for column in settings.columns
        ]
        self._delimiter = settings.options.field_delimiter
        self._for_terminal = for_terminal
        self._reject = reject

    def lines(self, batch: pa.RecordBatch) -> tuple[memoryview, int]:
        """The batch's lines and their number. A row that has no text is rejected."""
        fields = convert_batch(batch, self._converters, self._reject)
        lines = _join(*fields, separator=self._delimiter)
        if self._for_terminal:
            lines = call(
                "replace_substring_regex", lines, options=ReplaceSubstringOptions(_CONTROLS, "\ufffd")
            )
        lines = _join(lines, "\n")
        _, offsets, text = lines.buffers()
        return memoryview(text)[: memoryview(offsets).cast("i")[len(lines)]], len(lines)


def _join(*parts: Any, separator: str = "") -> Any:
    return call("binary_join_element_wise", *parts, separator, options=JoinOptions("replace", "null"))
