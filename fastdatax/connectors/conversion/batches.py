"""Converts whole batches, for writers that settle each row's fate themselves."""

from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from fastdatax.connectors.conversion.converter import Converter
from fastdatax.connectors.conversion.rows import Faults
from fastdatax.connectors.kernels import call, row_values


def convert_batch(
    batch: pa.RecordBatch, converters: Sequence[Converter], reject: Callable[[Sequence[object], str], None]
) -> list[Any]:
    """The converted columns, without the rows that are rejected."""
    arrays = []
    faults: Faults = {}
    for values, converter in zip(batch.columns, converters, strict=True):
        converted, found = converter.convert(values)
        arrays.append(converted)
        faults = found | faults
    if not faults:
        return arrays
    for row, reason in sorted(faults.items()):
        reject(row_values(batch, row), reason)
    kept = pa.array([row not in faults for row in range(batch.num_rows)])
    return [call("filter", values, kept) for values in arrays]
