"""Joins small batches, since each costs as much on its way as a few thousand rows do."""

import time
from collections.abc import Iterable, Iterator

import pyarrow as pa

_MOST_BATCHES = 1024
_GATHER_SECONDS = 0.2  # The rows of a slow stream go on as they come.


def joined(batches: Iterable[pa.RecordBatch], piece_bytes: int) -> Iterator[pa.RecordBatch]:
    small_bytes = piece_bytes * 3 // 4  # Two such still make one piece.
    held: list[pa.RecordBatch] = []
    held_bytes, start = 0, time.monotonic()
    for batch in batches:
        size = batch.nbytes
        if size >= small_bytes:  # It is not copied.
            yield from _as_one(held)
            held = []
        held.append(batch)
        held_bytes += size
        is_due = time.monotonic() - start > _GATHER_SECONDS
        if is_due or held_bytes >= small_bytes or len(held) == _MOST_BATCHES:
            yield from _as_one(held)
            held, held_bytes, start = [], 0, time.monotonic()
    yield from _as_one(held)


def _as_one(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    try:
        return [pa.concat_batches(batches)] if len(batches) > 1 else batches
    except pa.ArrowException:  # such as dictionaries whose union overflows their indices
        return batches
