"""Conditions, in SQL, under which a type's input function would drop a part of a text without a word."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from fastdatax.connectors.columns import Column
from fastdatax.connectors.postgresql.types import time_element
from fastdatax.connectors.postgresql.writer_catalog import Declaration

_TEXT = "\0"  # stands for a value in SQL, since no name can hold it

# What the input function of each element type would skip.
_CLOCK = "[1-9]0?:[0-9]{2}|:(0[1-9]|[1-9])|:[0-9]{2}[.][0-9]*[1-9]"
_DAY = "[0-9][-/][0-9]+[-/][0-9]"
_ZONE = ":[0-9]{2}([.][0-9]+)?( *[AP]M)? *([-+][0-9]|(?!([AP]M|BC|AD)[[:>:]])[A-Z])"
_SKIPPED_PARTS = {"date": _CLOCK, "time": f"{_DAY}|{_ZONE}", "timetz": _DAY, "timestamp": _ZONE}

_QUOTED = r'"(?:[^"\\]|\\.)*"|\\.'
_FIELD = rf'((?:{_QUOTED}|[^,)"\\])*)[,)]'
_BOUND = rf'((?:{_QUOTED}|[^],)"\\])*)[],)]'
_RANGE = rf'([[(](?:{_QUOTED}|[^])"\\])*[])])'


class Loss(Struct, frozen=True):
    condition: str
    what: str


def spoil(text: str, losses: Sequence[Loss]) -> str:
    """Plain SQL cannot raise an error, but a malformed value does, and the message quotes it."""
    cases = " ".join(f"WHEN {loss.condition} THEN '{loss.what} in ' || {_TEXT}" for loss in losses)
    return f"CASE {cases} ELSE {_TEXT} END".replace(_TEXT, text) if losses else text


def is_bounded_array(target: Column, declaration: Declaration) -> bool:
    return target.native_type == "_varchar" and declaration.length > 0


def find_losses(target: Column, declaration: Declaration) -> Iterator[Loss]:
    name = target.native_type
    if name == "_name" or is_bounded_array(target, declaration):
        clipping = "name[]" if name == "_name" else f"varchar({declaration.length})[]"
        yield Loss(f"{_TEXT}::{clipping}::text[] <> {_TEXT}::text[]", "an element is too long")
    if skipped := _SKIPPED_PARTS.get(time_element(name)):
        # An array's bounds, as in [0:1]={…}, would pass for a time of day.
        text = f"pg_catalog.regexp_replace({_TEXT}, '^[^{{]*=', '')" if name.startswith("_") else _TEXT
        yield Loss(_matches((), skipped, text), "the type has no room for a part")
    for leaf in declaration.leaves:
        if skipped := _SKIPPED_PARTS.get(leaf.type):
            yield Loss(_matches(leaf.path, skipped), f"a field of type {leaf.type} has no room for a part")
    if any(leaf.type in ("varchar", "bpchar") for leaf in declaration.leaves):
        # With a length, these drop the trailing spaces that do not fit.
        spaces = "pg_catalog.length(pg_catalog.regexp_replace({}, '[^ ]', '', 'g'))".format
        stored = f"{_TEXT}::{declaration.base}::text"
        fewer = f"{spaces(stored)} < {spaces(_TEXT)}"
        yield Loss(f"{_TEXT} ~ ' [[:punct:]]' AND {fewer}", "trailing spaces do not fit")


def _matches(path: Sequence[str], pattern: str, text: str = _TEXT) -> str:
    """Whether any text at the end of `path` matches. Its neighbours may hold anything."""
    if not path:
        return f"{text} ~* '{pattern}'"
    name = f"level{len(path)}"
    inner = _matches(path[1:], pattern, f"{name}.part")
    return f"EXISTS (SELECT FROM ({_parts(path[0], text)}) {name} (part) WHERE {inner})"


def _parts(step: str, text: str) -> str:
    """A query for the texts that a container hands to the input function of what it holds."""
    if step == "element":
        return f"SELECT pg_catalog.unnest({text}::text[])"
    if step == "range":
        return f"SELECT (pg_catalog.regexp_matches({text}, $${_RANGE}$$, 'g'))[1]"
    inside = f"pg_catalog.substring({text}, '[[(](.*)')"
    found = f"pg_catalog.regexp_matches({inside}, $${_BOUND if step == 'bound' else _FIELD}$$, 'g')"
    unquoted = r"""pg_catalog.regexp_replace(found[1], $$\\(.)|"(")|"$$, $$\1\2$$, 'g')"""
    which = "" if step == "bound" else f" OFFSET {step} LIMIT 1"
    # An empty field is NULL.
    return f"SELECT nullif({unquoted}, '') FROM {found} found{which}"
