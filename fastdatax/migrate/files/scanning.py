"""Reads every row of a table's text or JSON once, to profile its columns."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from multiprocessing.pool import ThreadPool
from typing import Any

import pyarrow as pa

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.contract import Activity
from fastdatax.connectors.conversion.rows import rows_where
from fastdatax.connectors.files.format import ReadFormat
from fastdatax.connectors.files.jsonl.reader_format import JsonFormat, add_keys
from fastdatax.connectors.files.jsonl.reader_lines import member_lines, piece_lines
from fastdatax.connectors.files.stores.store import File, Store
from fastdatax.connectors.files.text.reader_decoder import TextDecoder
from fastdatax.connectors.files.text.reader_format import TextFormat
from fastdatax.errors import ReadError
from fastdatax.migrate.files.inference import Profile
from fastdatax.migrate.files.options import FileOptions
from fastdatax.migrate.files.reader_decoder import blank_mask
from fastdatax.native.json_scanner import JsonScanner, Verdict
from fastdatax.native.spellings import Sieve

Profiles = dict[Any, Profile]  # by position, or by JSON key

_BATCH_BYTES = 1 << 20
_PIECE_BYTES = 16 << 20
_MOST_THREADS = 4
_PIECES_PER_THREAD = 3  # few, since proving a cut may read a longest row
_BYTES_PER_JSON_VALUE = 8


class _Unheard:
    """The job reads the rows again, and reports the bad ones then."""

    batch_bytes = _BATCH_BYTES

    def switch(self, activity: Activity) -> None: ...

    def committed(self, rows: int) -> None: ...

    def reject(self, values: Sequence[object], reason: str) -> None: ...

    def tally(self, event: str, count: int) -> None: ...


def text_decoder(
    reading: TextFormat, width: int, passes_over: Callable[[memoryview], bool] = lambda rows: False
) -> TextDecoder:
    fields = [Column(str(position), Kind.TEXT) for position in range(width)]
    return TextDecoder(reading.packing, reading.dialect, reading.rules, None, fields, _Unheard(), passes_over)


def profile_text(
    reading: TextFormat, store: Store, files: Sequence[File], width: int, options: FileOptions
) -> Profiles:
    def scan(file: File, piece: Any) -> Profiles:
        profiles = [Profile()] * width
        sieve: Sieve | None = None

        def tells_nothing(rows: memoryview) -> bool:
            return sieve is not None and sieve.passes(rows)

        for rows in text_decoder(reading, width, tells_nothing).read(store, file, piece):
            if width > 1 and not options.blank_rows and (blank := blank_mask(rows)) is not None:
                raise ReadError(
                    f"{store.label(file.path)}, {rows.place(rows_where(blank)[0])}: this row has no value",
                    "Add --blank-rows skip if such rows are a spreadsheet's gaps, or --blank-rows keep if "
                    "they are rows of NULL.",
                )
            profiles = [
                profile.after(texts, options.date_formats)
                for profile, texts in zip(profiles, rows.fields, strict=True)
            ]
            if not options.date_formats:  # which may claim any text
                sieve = Sieve(reading.dialect, [profile.bound() for profile in profiles])
        return dict(enumerate(profiles))

    return _scan_all(reading, store, files, scan, dict.fromkeys(range(width), Profile()))


def profile_json(
    reading: JsonFormat, store: Store, files: Sequence[File], patterns: Sequence[str]
) -> Profiles:
    first = dict.fromkeys(reading.names(store, files), Profile())

    def scan(file: File, piece: tuple[int, int] | None) -> Profiles:
        profiles = dict(first)
        if piece:
            for text in piece_lines(store, file, *piece, _BATCH_BYTES):
                _add_lines(profiles, text, store.label(file.path), patterns)
            return profiles
        with closing(reading.packing.members(store, file, _BATCH_BYTES)) as members:
            for member in members:
                for text in member_lines(member, takes_arrays=False):
                    _add_lines(profiles, text, member.label, patterns)
        return profiles

    return _scan_all(reading, store, files, scan, dict(first))


def _add_lines(profiles: Profiles, text: bytes, label: str, patterns: Sequence[str]) -> None:
    start = 0
    while start < len(text):
        keys = dict.fromkeys(profiles)
        scanner = JsonScanner([(key.encode(),) for key in keys], True)
        most_lines = max(_BATCH_BYTES // (_BYTES_PER_JSON_VALUE * (len(keys) + 1)), 1)
        end, _, lines, columns, faults = scanner.scan(text, start, most_lines)
        add_keys(keys, b"\n".join(line for _, why, line, _, _ in faults if why is Verdict.NEW_KEY), label)
        if len(keys) > len(profiles):  # so these lines are scanned again
            profiles.update({key: Profile() for key in keys if key not in profiles})
            continue
        for position, (key, buffers) in enumerate(zip(keys, columns, strict=True)):
            if lines and profiles[key].shape is not Kind.TEXT:
                texts = pa.Array.from_buffers(pa.string(), len(lines), list(map(pa.py_buffer, buffers)))
                profile = profiles[key].after(texts, patterns)
                profiles[key] = profile.without_literals() if position in scanner.quoted else profile
        start = end


def _scan_all(
    reading: ReadFormat,
    store: Store,
    files: Sequence[File],
    scan: Callable[[File, Any], Profiles],
    whole: Profiles,
) -> Profiles:
    """Threads share only this machine's files: a server's connection serves one."""
    threads, size = min(os.cpu_count() or 1, _MOST_THREADS), sum(file.size for file in files)
    piece_bytes = max(size // (threads * _PIECES_PER_THREAD), _PIECE_BYTES)
    pieces: list[tuple[File, Any]] = []
    for file in files:
        is_cut = store.is_local and file.size >= 2 * piece_bytes
        pieces += [(file, piece) for piece in (reading.cut(store, file, piece_bytes) if is_cut else [None])]

    def join(found: Iterator[Profiles]) -> Profiles:
        for profiles in found:
            for key, profile in profiles.items():
                whole[key] = whole.get(key, Profile()).joined(profile)
        return whole

    if not store.is_local or len(pieces) < 2 or size < _BATCH_BYTES:
        return join(scan(*piece) for piece in pieces)
    # Unlike an executor's, this pool's threads do not hold up an interrupted process.
    with ThreadPool(threads) as pool:
        return join(pool.imap(lambda piece: scan(*piece), pieces))
