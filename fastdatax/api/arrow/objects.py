"""Checks an Arrow array against the Python objects that it was made of.

Arrow takes a column's type from its first values, and then fits the others in without a word: a datetime
among dates loses its time. The checks go by whole columns, so the usual ones cost no step for each value.
"""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from itertools import chain, compress
from operator import methodcaller
from typing import Any
from uuid import UUID

from pyarrow import types

_EXACT_ALONE = (int, float, bytes, date, UUID)


def what_changed(objects: Sequence[Any], values: Any) -> str:
    """Says what the conversion of `objects` to the array `values` has changed, or nothing."""
    own = values.type
    # Arrow gives these types only where every value fits.
    if types.is_string(own) or types.is_boolean(own) or types.is_decimal(own) or types.is_null(own):
        return ""
    if values.null_count:
        is_present = values.is_valid()
        objects, values = list(compress(objects, is_present.to_pylist())), values.filter(is_present)
    if types.is_struct(own):
        return _changed_records(objects, values)
    if types.is_nested(own):
        return _changed_lists(objects, values)
    classes = set(map(type, objects))
    if len(classes) == 1 and classes <= set(_EXACT_ALONE):
        return ""
    if all(map(_is_same, objects, values.to_pylist())):
        return ""
    kinds = sorted(set(map(_kind, objects)))
    return f"it has values that {own} would change ({', '.join(kinds)})"


def _changed_records(records: Sequence[Any], values: Any) -> str:
    names = values.type.names
    if set(map(len, records)) != {len(names)} or not all(isinstance(each, dict) for each in records):
        return "its dicts differ in their keys, and each would get the others' keys as null"
    members = (list(map(methodcaller("get", name), records)) for name in names)
    return next(filter(None, map(_changed_members, members, values.flatten())), "")


def _changed_lists(lists: Sequence[Any], values: Any) -> str:
    items = values.flatten()
    dtypes = {getattr(each, "dtype", None) for each in lists}
    if len(dtypes) == 1 and getattr(dtypes.pop(), "kind", "O") in "biuf" and not items.null_count:
        return ""  # numpy arrays of one type of number
    return _changed_members(list(chain.from_iterable(lists)), items)


def _changed_members(members: list[Any], values: Any) -> str:
    if values.null_count and values.null_count != sum(each is None for each in members):
        return "a NaN or NaT inside one of its values would become null"
    return what_changed(members, values)


def _is_same(given: Any, stored: Any) -> bool:
    if _kind(given) == "bool":  # True equals 1.0
        return False
    if isinstance(stored, datetime) and stored.tzinfo and getattr(given, "tzinfo", None):
        # In a repeated hour, times of two zones never compare as equal.
        given, stored = given.astimezone(UTC), stored.astimezone(UTC)
    elif isinstance(stored, float) and hasattr(given, "item"):  # numpy would compare as floats
        given = given.item()
    return bool(stored == given) or (stored != stored and given != given)


def _kind(value: Any) -> str:
    name = type(value).__name__.rstrip("_")
    return f"{name} with a zone" if getattr(value, "tzinfo", None) else name
