"""How fast a running job moves, and how long it still needs."""

from collections import deque

from msgspec import Struct

from fastdatax.engine.stats import Progress

_WINDOW_SECONDS = 10.0


class Pace(Struct, frozen=True):
    rows_per_second: float = 0.0
    bytes_per_second: float = 0.0
    fraction: float | None = None  # of the work that is done, where that can be told
    seconds_left: float | None = None


class Speedometer:
    """Measures over the last few seconds in which rows could move."""

    def __init__(self) -> None:
        self._recent: deque[Progress] = deque()
        self._moving_since = 0.0

    def measure(self, now: Progress) -> Pace:
        if now.phase != "schedule":
            self._recent.clear()
            return Pace()
        if not self._recent:
            self._moving_since = now.seconds
        self._recent.append(now)
        while len(self._recent) > 2 and now.seconds - self._recent[1].seconds >= _WINDOW_SECONDS:
            self._recent.popleft()

        then, rows = self._recent[0], now.counts.records_read
        seconds = now.seconds - then.seconds
        if seconds <= 0:
            return Pace()
        row_rate = (rows - then.counts.records_read) / seconds
        byte_rate = (now.counts.bytes - then.counts.bytes) / seconds
        if now.expected_rows and rows <= now.expected_rows:
            left = (now.expected_rows - rows) / row_rate if row_rate > 0 else None
            return Pace(row_rate, byte_rate, rows / now.expected_rows, left)
        if now.tasks_done:
            fraction = now.tasks_done / now.tasks
            return Pace(
                row_rate, byte_rate, fraction, (now.seconds - self._moving_since) * (1 / fraction - 1)
            )
        return Pace(row_rate, byte_rate)
