"""Keeps the passwords on the command line out of the list of processes."""

import os
import sys

from fastdatax.passwords import without_passwords

_RESTARTED = "FASTDATAX_RESTARTED"  # holds the name that the process had


def hide_from_process_list() -> None:
    """Overwrites the arguments that `ps` shows. Python has its own copy of them."""
    shown = list(map(without_passwords, sys.orig_argv))
    if shown == sys.orig_argv:
        return
    # Without this it would erase /proc/PID/environ, by which some schedulers find the processes to stop.
    os.environ.setdefault("SPT_NOENV", "1")
    from setproctitle import getproctitle, getthreadtitle, setproctitle, setthreadtitle

    name = os.environ.get(_RESTARTED) or getthreadtitle()
    # It finds the arguments by the first variable, and fails if there was none or Python has replaced it, as
    # it does LC_CTYPE=C. A process that starts with the present variables has neither trouble.
    if not getproctitle() and _RESTARTED not in os.environ:
        os.execve(sys.executable, sys.orig_argv, {_RESTARTED: name, **os.environ})
    setproctitle(" ".join(shown).encode(errors="replace").decode())
    setthreadtitle(name)  # `pgrep -x fastdatax` goes by it
