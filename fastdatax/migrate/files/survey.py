"""Describes a table by what `copy` saved beside its files, by their schema, or by all their rows."""

import re
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec import convert, structs

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.files.formats import read_format
from fastdatax.connectors.files.partitions import partition_values
from fastdatax.connectors.files.stores.store import File, Store
from fastdatax.connectors.files.text.delimiters import spelt_out
from fastdatax.connectors.files.text.reader_format import TextFormat
from fastdatax.connectors.files.text.reader_head import Head
from fastdatax.errors import ConfigError, ReadError
from fastdatax.migrate.files.description import (
    FILE_FORMATS,
    LONE_NULL,
    Description,
    Field,
    Spelling,
    field_for,
)
from fastdatax.migrate.files.finding import Finder, Group
from fastdatax.migrate.files.names import folded, partition_names, usable_names
from fastdatax.migrate.files.options import FileOptions

if TYPE_CHECKING:
    from fastdatax.migrate.files.inference import Profile

_DELIMITERS = (",", ";", "\t", "|")
_LIKE_A_VALUE = r"^\s*(?:[-+]?[0-9][-+0-9 .,/:TZeE]*|(?i:true|false))\s*$"
_APART = "Put each table's files in a folder of their own, or choose them with a pattern."


def spelling_of(kind: str, compression: str, options: FileOptions) -> Spelling:
    spelling = convert({"format": "csv" if kind == "tsv" else kind, "compression": compression}, Spelling)
    if not spelling.is_columnar:
        spelling = structs.replace(spelling, encoding=options.encoding or spelling.encoding)
    if spelling.format != "csv":
        return spelling
    return structs.replace(
        spelling,
        delimiter=spelt_out(options.delimiter) or ("\t" if kind == "tsv" else ","),
        header=options.header is not False,
        null_text=options.null or "",
    )


def survey(
    store: Store, finder: Finder, group: Group, options: FileOptions, left_out: list[str]
) -> Description:
    """It has no fields if the files are empty."""
    if group.saved:
        saved = structs.replace(group.saved, name=group.name, schema=group.schema, files=(), passing=())
        return _as_stored(saved, store, group.files) if saved.spelling.is_columnar else saved
    kinds = {finder.kind(file): store.label(file.path) for file in group.files}
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise ConfigError(f"{first} and {second} are one table, but differ in format or compression", _APART)
    [(kind, compression)] = kinds
    spelling = spelling_of(kind, compression, options)
    if spelling.is_columnar:
        fields = list(map(field_for, _schema(spelling, store, group.files)))
    else:
        if spelling.format == "json":
            from fastdatax.migrate.files.scanning import profile_json

            profiles = profile_json(_reading(spelling), store, group.files, options.date_formats)
            found = [(Field(name=key, type="text", key=key), profile) for key, profile in profiles.items()]
        else:
            spelling = structs.replace(spelling, quotes=options.quotes, skip_lines=options.skip_lines)
            if kind == "csv" and not options.delimiter:
                spelling = _with_own_delimiter(spelling, store, group.files)
            spelling, found = _text_fields(spelling, store, group.files, options)
        fields = [
            structs.replace(field.typed_as(each.column()), pattern=each.pattern) for field, each in found
        ]
        left_out += (
            f"a type for column {field.name.strip() or number} of {group.label}: {profile.why_text()}"
            for number, (field, profile) in enumerate(found, 1)
            if profile.why_text()
        )
    fields += _partition_fields(group, store, fields) if fields else []
    return Description(name=group.name, schema=group.schema, spelling=spelling, fields=tuple(fields))


def with_usable_names(description: Description) -> Description:
    names = usable_names([field.name for field in description.fields])
    fields = (
        structs.replace(field, name=name) for field, name in zip(description.fields, names, strict=True)
    )
    return structs.replace(description, fields=tuple(fields))


def _reading(spelling: Spelling) -> Any:
    return read_format(spelling.for_reading(), "", FILE_FORMATS)


def _schema(spelling: Spelling, store: Store, files: Sequence[File]) -> tuple[Column, ...]:
    columns: tuple[Column, ...] = _reading(spelling).describe(store, files, None, lambda _: None)
    return columns


def _as_stored(saved: Description, store: Store, files: Sequence[File]) -> Description:
    """The files have the last word on types, except where they had to use a stand-in."""
    stored = _schema(saved.spelling, store, files)
    if len(stored) != len(saved.fields):
        return structs.replace(saved, fields=tuple(map(field_for, stored)), key=(), unique=())
    fields = []
    for field, column in zip(saved.fields, stored, strict=True):
        pair = column.kind, field.column.kind
        stands_in = column.kind is Kind.TEXT or pair == (Kind.DATETIME, Kind.INSTANT)
        fields.append(field if stands_in else field.typed_as(column))
    return structs.replace(saved, fields=tuple(fields))


def _with_own_delimiter(spelling: Spelling, store: Store, files: Sequence[File]) -> Spelling:
    """The one that splits the first row and those below it alike. With none, the comma's message stands."""
    fitting = []
    for delimiter in _DELIMITERS:
        tried = structs.replace(spelling, delimiter=delimiter)
        with suppress(ReadError), closing(_reading(tried).heads(store, files)) as heads:
            for _, label, head in islice(heads, 1):
                if head.width > 1 and len(head.names) in (0, head.width):
                    fitting.append((tried, label))
    if len(fitting) > 1:
        (first, label), (second, _) = fitting[:2]
        raise ReadError(
            f"Both {first.delimiter!r} and {second.delimiter!r} split the rows of {label} evenly",
            "Name the right one with --delimiter.",
        )
    return fitting[0][0] if fitting else spelling


def _text_fields(
    spelling: Spelling, store: Store, files: Sequence[File], options: FileOptions
) -> tuple[Spelling, list[tuple[Field, "Profile"]]]:
    from fastdatax.migrate.files.scanning import profile_text

    heads = _reading(spelling).heads(store, files)
    with closing(heads):
        if not (first := next(heads, None)):
            return spelling, []
        file, label, head = first
        for _, other_label, other in heads:
            if other.names != head.names or (not head.names and other.width != head.width):
                raise ConfigError(
                    f"{label} and {other_label} are one table, but their first rows name other columns",
                    f"{_APART} If they have no header, add --no-header.",
                )
    if any("\N{REPLACEMENT CHARACTER}" in name for name in head.names):
        raise ReadError(
            f"The header of {label} is not {spelling.encoding} text",
            "Set --encoding to the file's own, such as GBK or windows-1252.",
        )
    if head.width == 1:  # a blank line is NULL only if the user says so
        is_blank = options.null == ""
        null = "" if is_blank else options.null or LONE_NULL
        spelling = structs.replace(spelling, null_text=null, skip_blank=not is_blank)
    else:
        spelling = structs.replace(spelling, skip_nulls=options.blank_rows == "skip")
    if options.header is None:
        _check_header(_reading(spelling), store, file, label, head)
    names = [*head.names, *[""] * head.width][: head.width]
    profiles = profile_text(_reading(spelling), store, files, head.width, options).values()
    drops = any(map(str.strip, names))  # what a delimiter at the end of each line leaves
    return spelling, [
        (Field(name=name, type="text", unused=drops and not name.strip() and not profile.shape), profile)
        for name, profile in zip(names, profiles, strict=True)
    ]


def _check_header(reading: TextFormat, store: Store, file: File, label: str, head: Head) -> None:
    """Taken for a header, a first row of values would be lost. Columns of numbers and dates show one."""
    from fastdatax.connectors.conversion.rows import matches
    from fastdatax.migrate.files.scanning import text_decoder

    rows = next(text_decoder(reading, head.width).read(store, file, None), None)
    if rows and not all(head.names) and _starts_with_names(rows.fields):
        raise ReadError(
            f"The first row of {label} has gaps, and the second looks like the header",
            "Add --skip-lines with the number of lines above the header, or --header if the first row is it.",
        )
    telling = [name for name in head.names if re.match(_LIKE_A_VALUE, name)]
    for name, texts in zip(head.names, rows.fields if rows else (), strict=False):
        found = matches(texts, _LIKE_A_VALUE)
        is_null = not name or name.encode() == reading.dialect.null
        if found.true_count and not found.false_count and not (is_null or name in telling):
            return
    if telling:
        raise ReadError(
            f"The first row of {label} looks like values, such as {telling[0][:40]!r}, and not like names",
            "Add --no-header if it is data, or --header if those are the names.",
        )


def _starts_with_names(columns: Sequence[Any]) -> bool:
    from fastdatax.connectors.conversion.rows import matches

    found = [matches(texts, _LIKE_A_VALUE) for texts in columns]
    is_words = all(each[:1].false_count for each in found)
    return is_words and any(each.true_count and each.false_count == 1 for each in found)


def _partition_fields(group: Group, store: Store, own: Sequence[Field]) -> list[Field]:
    taken = {folded(field.name) for field in own}
    found = (name for file in group.files for name in partition_names(file.path.removeprefix(group.folder)))
    names = [name for name in dict.fromkeys(found) if folded(name) not in taken]
    if not names:
        return []
    import pyarrow as pa

    from fastdatax.migrate.files.inference import Profile

    rows = [partition_values(file.path, names, store.label(file.path)) for file in group.files]
    columns = (Profile().after(pa.array(values, pa.string())).column() for values in zip(*rows, strict=True))
    return [
        Field(name=name, type="text", partition=name).typed_as(column)
        for name, column in zip(names, columns, strict=True)
    ]
