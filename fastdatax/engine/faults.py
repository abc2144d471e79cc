"""Gives any exception the form in which users see it."""

import errno
import os
import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from fastdatax.errors import EngineError, FastdataxError

# How a cap on memory shows in what is no MemoryError: from the loader of libraries, and from threads.
_OUT_OF_MEMORY = ("failed to map segment", "cannot allocate memory", "out of memory", "bad_alloc")
_NO_THREAD = ("can't start new thread", "can't allocate lock", "failed to launch worker thread")


class WorkerLostError(EngineError):
    """A cluster's worker, or a group on it, died or fell silent. A job that keeps progress goes on."""


def how_it_ended(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with {status}"


@contextmanager
def naming(label: str) -> Iterator[None]:
    """Puts an entry's label, if it has one, before the cause of an error."""
    try:
        yield
    except Exception as fault:
        error = as_job_error(fault)
        if label:
            error.reword(f"{label}: {error.cause}", error.remedy)
        raise error from None


def memory_remedy() -> str:
    """Advises on a lack of memory, and names a cap that this process is under."""
    for flag, limit in (("-v", resource.RLIMIT_AS), ("-d", resource.RLIMIT_DATA)):
        if (cap := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            return (
                f"Raise `ulimit {flag}`, which allows a process {cap // 10**6:,} MB, or use fewer channels."
            )
    return "Use fewer channels, or raise the limits of the container or service."


def as_job_error(error: BaseException) -> FastdataxError:
    if isinstance(error, FastdataxError):
        return error
    text = str(error).lower()
    is_short = isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
    if is_short or any(sign in text for sign in _OUT_OF_MEMORY):
        return EngineError("The machine ran out of memory", memory_remedy())
    if any(sign in text for sign in _NO_THREAD):
        return EngineError(
            "The operating system refused another thread, for lack of memory or at a limit on processes",
            memory_remedy(),
        )
    if isinstance(error, OSError):
        return EngineError(
            f"The operating system refused: {error}", "Check free space, permissions and ulimit."
        )
    from traceback import extract_tb

    frame = extract_tb(error.__traceback__)[-1]
    return EngineError(
        f"{type(error).__name__} in {os.path.basename(frame.filename)}, line {frame.lineno}: {error}",
        "This is a fault in fastdatax or a connector; please report it.",
    )
