"""Turns a signal into the end of the running job."""

import os
import signal
import threading
import time

from fastdatax.engine.halt import Halt
from fastdatax.errors import InterruptError

# Even the last message can block, on a pipe that nobody reads.
_EXIT_ANYWAY_SECONDS = 1.7


def halt_on_signals(status: int) -> Halt:
    """With a `status` of 0, a job that cannot end in time exits with 128 + the signal."""
    halt = Halt()

    def exit_anyway(number: int, is_first: bool) -> None:
        time.sleep(halt.extra_seconds if is_first else 0)
        os._exit(status or 128 + number)

    def interrupt(number: int, _frame: object) -> None:
        is_first = not isinstance(halt.error, InterruptError)
        halt.trigger(InterruptError(f"Interrupted by {signal.Signals(number).name}", signal_number=number))
        threading.Timer(_EXIT_ANYWAY_SECONDS, exit_anyway, [number, is_first]).start()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        # nohup has asked for the job to outlive its terminal.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    return halt
