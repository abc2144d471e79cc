"""The progress line on a terminal."""

from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.segment import Segment, Segments
from rich.text import Text

from fastdatax.engine.stats import Progress
from fastdatax.report.pace import Pace
from fastdatax.report.text import clock, counted, size

_REDRAW_SECONDS = 0.15
_SHORTEST_BAR = 5


class LiveLine:
    """One line, exactly as wide as the terminal.

    What another process prints therefore wraps onto a line of its own, and a redraw never moves up over it.
    """

    def __init__(self, stream: TextIO) -> None:
        self._console = Console(file=stream, force_terminal=True, force_interactive=True)
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._next_draw = 0.0
        self._live.start()
        self._console.show_cursor()  # at once, so that not even SIGKILL or Ctrl-Z leaves it hidden

    def draw(self, progress: Progress, pace: Pace) -> None:
        if progress.seconds < self._next_draw:
            return
        self._next_draw = progress.seconds + _REDRAW_SECONDS
        width = self._console.width
        figures = _figures(progress, pace)
        bar_width = width - figures.cell_len - 1
        line: list[Segment] = []
        if bar_width >= _SHORTEST_BAR:
            total = None if pace.fraction is None else 1
            bar = ProgressBar(total=total, completed=pace.fraction or 0, width=bar_width)
            line = Segment.adjust_line_length(list(self._console.render(bar)), bar_width + 1)
        line.extend(figures.render(self._console))
        self._live.update(Segments(Segment.adjust_line_length(line, width)), refresh=True)

    def print_above(self, text: str) -> None:
        self._console.print(Text(text), soft_wrap=True)

    def close(self) -> None:
        self._live.stop()


def _figures(progress: Progress, pace: Pace) -> Text:
    counts = progress.counts
    parts = [Text(counted(counts.records_read, "row"), "bold"), Text(size(counts.bytes))]
    if counts.records_dirty:
        parts.append(Text(f"{counts.records_dirty:,} rejected", "red"))
    if progress.phase == "schedule":
        parts.append(Text(f"{pace.rows_per_second:,.0f} rows/s", "green"))
    else:
        parts.insert(0, Text(progress.phase, "magenta"))
    if pace.fraction is not None:
        parts.insert(0, Text(f"{int(pace.fraction * 100)}%", "magenta"))
    if pace.seconds_left is None:
        parts.append(Text(f"{clock(progress.seconds)} so far", "cyan"))
    else:
        parts.append(Text(f"{clock(pace.seconds_left)} left", "cyan"))
    return Text("  ").join(parts)
