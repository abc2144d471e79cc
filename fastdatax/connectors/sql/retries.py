"""How often, and how soon, a step that failed for a passing reason is tried again."""

import time

from fastdatax.errors import ConnectError, FastdataxError, WriteError

DELAYS = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)


class Retries:
    """The tries left to one step."""

    def __init__(self) -> None:
        self._delays = iter(DELAYS)

    def wait_after(self, error: FastdataxError) -> None:
        """Ends the job with `error` if it came from the last try."""
        delay = next(self._delays, None)
        if delay is None:
            kind = ConnectError if error.code == ConnectError.code else WriteError
            raise kind(f"{error.cause.rstrip('.')} ({len(DELAYS) + 1} tries)", error.remedy) from None
        time.sleep(delay)
