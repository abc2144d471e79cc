"""Gives any exception the form in which users see it."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from fastdatax.errors import EngineError, FastdataxError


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


def as_job_error(error: BaseException) -> FastdataxError:
    if isinstance(error, FastdataxError):
        return error
    if isinstance(error, MemoryError):
        return EngineError("The machine ran out of memory", "Use fewer channels.")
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
