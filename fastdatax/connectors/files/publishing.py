"""Keeps a job's files out of sight until it has succeeded, whatever their format.

Tasks write into a hidden folder inside the target, under names with no telling suffix. The job holds a lock
there for as long as it lives, which is how a later job tells leftovers from a running job's files.
"""

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from msgspec import Struct

from fastdatax.errors import ConfigError, WriteError

WriteMode = Literal["truncate", "append", "nonConflict"]

_STAGING_PREFIX = ".fastdatax-"
_FOLDER_LOCK = ".fastdatax.lock"
_OWNER_LOCK = ".owner"
_PART, _EMPTY_PART, _REPLACED = ".part", ".empty", ".replaced"
# Ours, or the UUID in the name that DataX gave an earlier run's file.
_FILE_ID = r"(?:[0-9a-f]{32}|[0-9a-f]{8}(?:[_-][0-9a-f]{4}){3}[_-][0-9a-f]{12})"
_LONGEST_NAME = 255


@contextmanager
def disk_errors(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise WriteError(f"Cannot write files in {folder}: {reason}", "No file was published.") from None


class Staging(Struct, frozen=True):
    """Where a job's Tasks write."""

    folder: str

    @property
    def target(self) -> str:
        return os.path.dirname(self.folder)

    def part_path(self, series: str, number: int, has_rows: bool) -> str:
        """A series' files sort by number. One without rows is published only if no file has any."""
        return os.path.join(self.folder, f".{series}{number:08x}{_PART if has_rows else _EMPTY_PART}")


def new_series() -> str:
    return os.urandom(12).hex()


class Publisher:
    """The Job's side. Files end up as `<path>/<file_name>__<32 hex digits><suffix>`."""

    def __init__(self, path: str, file_name: str, suffix: str, mode: WriteMode) -> None:
        self._folder = os.path.join(os.getcwd(), path) if not os.path.isabs(path) else path
        self._file_name = file_name
        self._suffix = suffix
        self._mode = mode
        self._owner_lock: int | None = None
        self.staging = Staging(os.path.join(self._folder, _STAGING_PREFIX + new_series()))

    def check(self) -> None:
        if "://" in self._folder or "\0" in self._folder:
            raise ConfigError("`path` is not a local folder", "Give a plain path such as /data/orders.")
        longest = len(os.fsencode(self._final_name("0" * 32)))
        if "/" in self._file_name or "\0" in self._file_name or longest > _LONGEST_NAME:
            raise ConfigError(
                f"`fileName` {self._file_name!r} cannot begin a file's name",
                "Use a short name with no slash, and put folders in `path`.",
            )
        nearest = self._folder.rstrip("/") or "/"
        while not os.path.lexists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.path.isdir(nearest):
            raise ConfigError(f"{nearest} is not a folder", "Choose another `path`.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise ConfigError(f"The folder {nearest} is not writable", "Choose another `path`.")
        if os.path.isdir(self._folder):
            with disk_errors(self._folder):
                self._files_to_replace()

    def open(self) -> None:
        with disk_errors(self._folder):
            _make_folders(self._folder)
            with self._folder_locked():
                self._clear_leftovers()
                os.mkdir(self.staging.folder)
                self._owner_lock = _open_lock(os.path.join(self.staging.folder, _OWNER_LOCK))
                fcntl.flock(self._owner_lock, fcntl.LOCK_EX)

    def publish(self) -> None:
        """New files come in before old ones go, and an error undoes both."""
        with disk_errors(self._folder), self._folder_locked():
            staged = sorted(os.listdir(self.staging.folder))
            parts = [name for name in staged if name.endswith(_PART)]
            parts = parts or [name for name in staged if name.endswith(_EMPTY_PART)][:1]
            moves = [
                (self._staged(name), self._public(self._final_name(name.split(".")[1]))) for name in parts
            ]
            for number, name in enumerate(self._files_to_replace()):
                moves.append((self._public(name), self._staged(f".{number}{_REPLACED}")))
            done = []
            try:
                for old, new in moves:
                    os.rename(old, new)
                    done.append((old, new))
                _sync_folder(self._folder)
            except OSError:
                for old, new in reversed(done):
                    os.rename(new, old)
                raise

    def close(self) -> None:
        """Removes what is unpublished or replaced. What cannot go now is the next job's leftover."""
        with suppress(OSError):
            _remove_staging(self.staging.folder)
        if self._owner_lock is not None:
            os.close(self._owner_lock)
            self._owner_lock = None

    def _final_name(self, file_id: str) -> str:
        return f"{self._file_name}__{file_id}{self._suffix}"

    def _public(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def _staged(self, name: str) -> str:
        return os.path.join(self.staging.folder, name)

    def _files_to_replace(self) -> list[str]:
        if self._mode == "append":
            return []
        own = re.compile(rf"{re.escape(self._file_name)}__{_FILE_ID}(?:\.\w+)?{re.escape(self._suffix)}")
        earlier = [
            item.name for item in os.scandir(self._folder) if own.fullmatch(item.name) and item.is_file()
        ]
        if earlier and self._mode == "nonConflict":
            raise ConfigError(
                f"{self._folder} already holds {min(earlier)}, and `writeMode` is nonConflict",
                "Set it to truncate to replace the earlier output, or to append to add to it.",
            )
        return earlier

    def _clear_leftovers(self) -> None:
        for item in list(os.scandir(self._folder)):
            if (
                re.fullmatch(rf"{re.escape(_STAGING_PREFIX)}[0-9a-f]{{24}}", item.name)
                and not item.is_symlink()
            ):
                # A folder that is locked is in use, and one that is forbidden is another user's.
                with suppress(OSError), open(_open_lock(os.path.join(item.path, _OWNER_LOCK)), "wb") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove_staging(item.path)

    @contextmanager
    def _folder_locked(self) -> Iterator[None]:
        """Lets jobs take turns, or two that truncate could each remove the other's files."""
        path = self._public(_FOLDER_LOCK)
        while True:
            with open(_open_lock(path), "wb") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                # Each holder removes the file, so the one just locked may be gone.
                if os.fstat(lock.fileno()).st_nlink:
                    try:
                        yield
                    finally:
                        with suppress(OSError):
                            os.unlink(path)
                    return


def _open_lock(path: str) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)


def _remove_staging(folder: str) -> None:
    for name in os.listdir(folder):
        os.unlink(os.path.join(folder, name))
    os.rmdir(folder)


def _make_folders(folder: str) -> None:
    """Like `os.makedirs`, but the new folders outlast a power cut."""
    if not os.path.isdir(folder):
        parent = os.path.dirname(folder.rstrip("/"))
        _make_folders(parent)
        with suppress(FileExistsError):
            os.mkdir(folder)
        _sync_folder(parent)


def _sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
