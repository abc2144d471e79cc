"""SQLite's OPAQUE form: each value with its storage class, as `marshal` writes it."""

import marshal
from collections.abc import Iterable
from itertools import repeat
from typing import Any

import pyarrow as pa

# The last version in which equal values always have equal bytes.
_VERSION = 2


def pack(values: Iterable[Any]) -> "pa.Array[Any]":
    return pa.array(list(map(marshal.dumps, values, repeat(_VERSION))), pa.binary())


def unpack(array: "pa.Array[Any]") -> list[Any]:
    packed: list[Any] = array.to_pylist()
    return list(map(marshal.loads, packed))


def is_broken_text(value: object) -> bool:
    """Whether this is text that is not UTF-8, which SQLite stores without complaint."""
    try:
        if isinstance(value, str):
            value.encode()
    except UnicodeEncodeError:
        return True
    return False


def raw_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def printable(values: Iterable[Any]) -> list[object]:
    return [raw_bytes(value) if is_broken_text(value) else value for value in values]
