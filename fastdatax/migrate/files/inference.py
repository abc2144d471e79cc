"""Finds the type in which every value of a column of text keeps its meaning. Works on whole columns."""

import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from msgspec import Struct, structs

from fastdatax.connectors.columns import DECIMAL128_DIGITS, Column, Kind
from fastdatax.connectors.conversion import clean, numbers
from fastdatax.connectors.conversion.converter import Converter
from fastdatax.connectors.conversion.rows import Faults, matches, rows_where
from fastdatax.connectors.kernels import call
from fastdatax.migrate.files.description import formats_with
from fastdatax.migrate.files.reader_decoder import HEX
from fastdatax.native.spellings import Spelling, measure

_DAY = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2})-[0-9]{2}-[0-9]{2}"
_SHAPES: dict[Kind, Spelling | str] = {
    Kind.INT64: Spelling.INTEGER,
    Kind.DECIMAL: Spelling.DECIMAL,
    Kind.FLOAT64: Spelling.FLOAT,
    Kind.BOOL: Spelling.BOOL,
    Kind.DATE: Spelling.DATE,
    Kind.DATETIME: Spelling.DATETIME,
    Kind.INSTANT: Spelling.INSTANT,
    Kind.BYTES: HEX,
}
_NUMBERS = (Kind.INT64, Kind.DECIMAL, Kind.FLOAT64)  # each has the spellings of those before it
_INT64_DIGITS, _FLOAT_DIGITS = 18, 15
# With room for a later file's values. SQLite keeps the first as a number, and Parquet the second in 64 bits.
_PRECISIONS = (15, _INT64_DIGITS, DECIMAL128_DIGITS)
_MOST_SCALE = 30  # MySQL's
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_LIKE_A_DATE = rf"^\s*(?:\d{{1,4}}[-/. ](?:\d\d?|{_MONTH})[-/. ]|{_MONTH} \d\d?,? )\d{{1,4}}(?:$|[ T,])"
_LIKE_TYPED = rf"{_LIKE_A_DATE}|^\s*[-+(]?[0-9][0-9.,]*(?:\W[0-9][0-9.,]*)?[-)]?\s*$"
_SAMPLE = 200


class Profile(Struct, frozen=True):
    """What the values so far have in common."""

    shape: Kind | None = None  # None until there is a value
    whole_digits: int = 0
    scale: int = 0
    fits_int64: bool = True
    fits_float: bool = True
    pattern: str = ""  # of dates that are not as in ISO 8601
    example: str = ""  # a value; in text, one that keeps the others from a type
    is_near: bool = False  # text that is mostly, or in places, numbers or dates

    def joined(self, other: "Profile") -> "Profile":
        if self.shape is None or other.shape is None:
            return other if self.shape is None else self
        if self.shape not in _NUMBERS or other.shape not in _NUMBERS:
            if (self.shape, self.pattern) == (other.shape, other.pattern):
                return other if other.is_near and not self.is_near else self
            odd = self if self.shape is Kind.TEXT else other
            return Profile(Kind.TEXT, example=odd.example, is_near=True)
        return Profile(
            max(self.shape, other.shape, key=_NUMBERS.index),
            max(self.whole_digits, other.whole_digits),
            max(self.scale, other.scale),
            self.fits_int64 and other.fits_int64,
            self.fits_float and other.fits_float,
            example=self.example,
        )

    def after(self, texts: Any, patterns: Sequence[str] = ()) -> "Profile":
        if self.shape is Kind.TEXT or texts.null_count == len(texts):
            return self
        texts = call("drop_null", texts)
        first = texts[0].as_py()
        for pattern in patterns:
            if kind := _kind_by_pattern(texts, pattern):
                return self.joined(Profile(kind, pattern=pattern, example=first))
        odd = first
        for shape, spelling in _SHAPES.items():
            row, whole_digits, scale = _measure(texts, spelling)
            if row is None:
                measured = self._measured(texts, shape, whole_digits, scale)
                return self.joined(structs.replace(measured, example=first))
            odd = texts[row].as_py() if row else odd
        sample = matches(texts[:_SAMPLE], _LIKE_TYPED)
        is_near = bool(self.shape) or sample.true_count > sample.false_count
        return Profile(Kind.TEXT, example=odd, is_near=is_near)

    def bound(self) -> tuple[Spelling, int, int, int]:
        """For a Sieve: values within it leave this profile as it is."""
        if self.shape not in _NUMBERS:
            spelling = Spelling.ANY if self.shape is Kind.TEXT else self.shape and _SHAPES[self.shape]
            return spelling if isinstance(spelling, Spelling) else Spelling.NOTHING, 0, 0, 0
        is_whole = self.shape is Kind.INT64
        longest = _INT64_DIGITS if is_whole and self.fits_int64 else self.whole_digits + 1 + self.scale
        spelling = Spelling.INTEGER if is_whole else Spelling.DECIMAL
        return spelling, self.whole_digits, self.scale, _FLOAT_DIGITS if self.fits_float else longest

    def without_literals(self) -> "Profile":
        """For JSON strings: whoever quoted a number or a boolean meant text."""
        return TEXT if self.shape in (*_NUMBERS, Kind.BOOL) else self

    def why_text(self) -> str:
        """Empty unless its values came close to a type."""
        if self.shape in _NUMBERS and self.column().kind is Kind.TEXT:
            return "it stays text, since no type of number holds all its digits"
        if not self.is_near:
            return ""
        is_date = re.match(_LIKE_A_DATE, self.example) and not re.search(_DAY, self.example)
        return f"it stays text because of {self.example[:40]!r}" + "; --date-format reads it" * bool(is_date)

    def column(self) -> Column:
        if self.shape not in _NUMBERS:
            return Column("", self.shape or Kind.TEXT)
        if self.shape is Kind.INT64 and self.fits_int64:
            return Column("", Kind.INT64)
        digits = self.whole_digits + self.scale
        if self.shape is not Kind.FLOAT64 and digits <= DECIMAL128_DIGITS and self.scale <= _MOST_SCALE:
            return Column("", Kind.DECIMAL, min(each for each in _PRECISIONS if each >= digits), self.scale)
        return Column("", Kind.FLOAT64 if self.fits_float and self.shape is not Kind.INT64 else Kind.TEXT)

    def _measured(self, texts: Any, shape: Kind, whole_digits: int, scale: int) -> "Profile":
        if shape not in _NUMBERS:
            return Profile(shape)
        # A sign counts as a digit, which errs on the safe side.
        fits_int64 = shape is not Kind.INT64 or whole_digits <= _INT64_DIGITS or _fits_int64(texts)
        is_short = shape is not Kind.FLOAT64 and whole_digits + bool(scale) + scale <= _FLOAT_DIGITS
        return Profile(
            shape, whole_digits, scale, fits_int64, self.fits_float and (is_short or _fits_float(texts))
        )


TEXT = Profile(Kind.TEXT)


def _kind_by_pattern(texts: Any, pattern: str) -> Kind | None:
    kind = Kind.DATETIME if re.search("[HhkK]", pattern) else Kind.DATE
    converter = Converter(Column("", Kind.TEXT), Column("", kind, scale=6), formats_with(pattern), exact=True)
    is_iso = re.match(_DAY, texts[0].as_py()) and not pattern.startswith("yyyy-")  # which every pattern takes
    return None if is_iso or converter.convert(texts[:1])[1] or converter.convert(texts)[1] else kind


def _measure(texts: Any, spelling: Spelling | str) -> tuple[int | None, int, int]:
    if isinstance(spelling, Spelling):
        return measure(texts, spelling)
    fits = matches(texts if re.match(spelling, texts[0].as_py()) else texts[:1], spelling)
    return rows_where(call("invert", fits))[0] if fits.false_count else None, 0, 0


def _fits_int64(texts: Any) -> bool:
    return clean.numbers(texts, pa.int64()) is not None


def _fits_float(texts: Any) -> bool:
    if clean.is_short(texts, _FLOAT_DIGITS):
        return True
    floats = clean.numbers(texts, pa.float64())
    faults: Faults = {}
    if floats is not None:
        numbers.with_every_digit(floats, texts, faults)
    return floats is not None and not faults
