"""Sorts the files at a place into tables."""

import posixpath
import re
from collections.abc import Sequence

from msgspec import Struct, field

from fastdatax.connectors.files.stores.finding import Search, find_files
from fastdatax.connectors.files.stores.store import File, Store, child
from fastdatax.connectors.files.text.decompress import COMPRESSIONS, packed_as
from fastdatax.errors import ConfigError
from fastdatax.migrate.files.description import SAVED_NAME, Description, saved_among
from fastdatax.migrate.files.names import FileName, parse_file_name, table_of_folder
from fastdatax.migrate.files.options import FileOptions

_SIGNATURE_BYTES = 512
# Their logs say which files count, so reading all would bring back old and deleted rows.
_LOGGED_TABLES = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata": "Iceberg"}


class Group(Struct, kw_only=True):
    """The files of one table."""

    name: str
    schema: str = ""
    folder: str  # partition folders count from here
    owns_folder: bool
    files: list[File] = field(default_factory=list)
    saved: Description | None = None  # if it speaks for all the files

    @property
    def label(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


class Finder:
    def __init__(self, store: Store, path: str, options: FileOptions) -> None:
        self._store = store
        self._options = options
        self._path = path
        self._kinds: dict[str, tuple[str, str]] = {}
        self._takes_text = False
        self.passed_over: list[str] = []

    def groups(self, must_exist: bool) -> list[Group]:
        store, path = self._store, self._path
        entry = store.lookup(path)
        if entry and entry.file:
            self._takes_text = True
            folder, name = posixpath.split(path)
            if not self.kind(entry.file)[0]:
                raise ConfigError(
                    f"The name of {store.label(path)} does not show its format",
                    "Add --format with csv, tsv, json, parquet or orc. Save a workbook as CSV first.",
                )
            table = parse_file_name(name).table or _named_after(folder)
            return [Group(name=table, folder=folder, owns_folder=False, files=[entry.file])]
        files = find_files(
            store, Search((path,), skips_hidden=True, allows_none=not must_exist), lambda _: None
        )
        pattern = None if entry else re.fullmatch(r"(.*?)/([^/*?]*)[*?].*", path, re.S)
        self._takes_text = bool(pattern) and not path.endswith("*")
        root = (pattern[1] or "/") if pattern else path
        groups: dict[tuple[str, bool], Group] = {}
        for file in files:
            first, slash, _ = file.path.removeprefix(root).lstrip("/").partition("/")
            if not self.kind(file)[0]:
                self.passed_over.append(f"file {store.label(file.path)}, whose format needs --format")
                continue
            name = _table_name(first, bool(slash), pattern[2] if pattern else "")
            is_subfolder = bool(name and slash and not (pattern and pattern[2]))
            folder = child(root, first) if is_subfolder else root
            blank = Group(
                name=name or _named_after(root), folder=folder, owns_folder=is_subfolder or not name
            )
            # Files whose names differ only in their suffixes may well hold the same rows.
            origin = first if is_subfolder or name == parse_file_name(first).stem else name
            groups.setdefault((origin, is_subfolder), blank).files.append(file)
        for group in groups.values():
            if group.owns_folder:
                self._look_into(group)
        return sorted((group for group in groups.values() if group.files), key=lambda group: group.label)

    def kind(self, file: File) -> tuple[str, str]:
        """The format, or "", and the compression. A suffix outranks a flag, which may be the target's."""
        if file.path not in self._kinds:
            self._kinds[file.path] = self._kind(file, parse_file_name(posixpath.basename(file.path)))
        return self._kinds[file.path]

    def _kind(self, file: File, name: FileName) -> tuple[str, str]:
        options, compression = self._options, name.compression
        named = "" if name.format == "txt" else name.format
        if file.size and not compression and (not named or options.format or options.compression):
            with self._store.open(file) as stream:
                packing = packed_as(stream.read(_SIGNATURE_BYTES))
            if packing in ("Parquet", "ORC"):
                return packing.lower(), ""
            if packing in COMPRESSIONS and (named or "." not in name.stem or options.compression):
                compression = packing
        is_text = self._takes_text and (name.format == "txt" or bool(name.compression))
        return named or options.format or ("csv" if is_text else ""), compression

    def _look_into(self, group: Group) -> None:
        entries = {entry.name: entry for entry in self._store.entries(group.folder)}
        for name, product in _LOGGED_TABLES.items():
            if name in entries and not entries[name].file:
                raise ConfigError(
                    f"{self._store.label(group.folder)} is a table of {product}, which fastdatax cannot read",
                    "Export it as plain Parquet, or name the other tables' files with a pattern.",
                )
        if not (saved := saved_among(self._store, list(entries.values()))):
            return
        label = self._store.label(group.folder)
        if missing := [name for name in saved.files if name not in entries]:
            raise ConfigError(
                f"The file {missing[0]} is missing from {label}",
                f"Restore it, or remove {SAVED_NAME} there to copy the other files.",
            )
        ignored, own = ({child(group.folder, name) for name in each} for each in (saved.passing, saved.files))
        group.files = [file for file in group.files if file.path not in ignored]
        if not group.files:
            self.passed_over.append(f"folder {label}, into which a copy did not finish")
        group.saved = saved if all(file.path in own for file in group.files) else None
        folder = posixpath.basename(self._store.resolve(group.folder))
        group.schema, group.name = table_of_folder(folder, saved.schema, saved.name)


def _table_name(entry: str, is_folder: bool, pattern_start: str) -> str:
    """Empty for a part of the table that the folder above names."""
    if pattern_start:
        return "" if "=" in pattern_start else re.sub(r"^part\b.*|[-_. \d]+$", "", pattern_start)
    if is_folder:
        return "" if "=" in entry[1:] else parse_file_name(entry).stem
    return parse_file_name(entry).table


def _named_after(folder: str) -> str:
    names = [name for name in posixpath.normpath(folder).split("/") if name and "=" not in name[1:]]
    return parse_file_name(names[-1]).stem if names else "table"


def refuse_repeats(groups: Sequence[Group], store: Store) -> None:
    seen: dict[tuple[str, str], Group] = {}
    for group in groups:
        if (earlier := seen.setdefault((group.schema, group.name), group)) is not group:
            first, second = (store.label(each.files[0].path) for each in (earlier, group))
            raise ConfigError(
                f"Both {first} and {second} would be the table {group.label}",
                "Name one of them, or use a pattern such as '*.csv'.",
            )
