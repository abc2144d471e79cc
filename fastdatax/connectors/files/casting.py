"""Casts a batch to the types that a file declares."""

from collections.abc import Callable, Sequence
from decimal import Context, Decimal, DecimalException, Inexact, InvalidOperation
from typing import Any

import pyarrow as pa
from pyarrow._compute import MatchSubstringOptions

from fastdatax.connectors.kernels import call, cast


def cast_batch(
    batch: pa.RecordBatch, schema: pa.Schema, reject: Callable[[Sequence[object], str], None]
) -> pa.RecordBatch:
    """Only a number's text can fail to fit; `file_columns` allows no other cast that could."""
    faults: dict[int, str] = {}
    arrays = []
    for values, field in zip(batch.columns, schema, strict=True):
        if values.type == pa.string() and pa.types.is_decimal(field.type):
            arrays.append(_decimals(values, field, faults))
        else:
            arrays.append(values if values.type == field.type else cast(values, field.type))
    stored = pa.RecordBatch.from_arrays(arrays, schema=schema)
    if not faults:
        return stored
    for row, reason in sorted(faults.items()):
        reject([values[row].as_py() for values in batch.columns], reason)
    return stored.filter(pa.array([row not in faults for row in range(batch.num_rows)]))


def _decimals(texts: Any, field: Any, faults: dict[int, str]) -> Any:
    precision, scale = field.type.precision, field.type.scale
    # Arrow's parser can overflow unnoticed, so it gets only text that plainly fits.
    whole = rf"\d{{1,{precision - scale}}}" if precision > scale else "0"
    plain = MatchSubstringOptions(rf"^-?{whole}(\.\d{{0,{scale}}})?$")
    if call("all", call("match_substring_regex", texts, options=plain)).as_py():
        return cast(texts, field.type)
    exact, unit = Context(precision, traps=[Inexact, InvalidOperation]), Decimal(f"1e-{scale}")
    numbers = []
    for row, text in enumerate(texts.to_pylist()):
        try:
            number = None if text is None else exact.quantize(Decimal(text), unit)
        except DecimalException:
            number = Decimal("NaN")
        if number is not None and number.is_nan():
            number = None
            faults[row] = f"The value of {field.name} does not fit decimal({precision},{scale}) exactly"
        numbers.append(number)
    return pa.array(numbers, field.type)
