"""Words the end of a `read` or `write` that rejected rows, since neither has a job file to set limits in."""

from fastdatax.engine.stats import Outcome
from fastdatax.errors import RejectedRowsError
from fastdatax.report.text import counted, printable


def explain_rejects(outcome: Outcome, remedy: str) -> None:
    if not (isinstance(outcome.error, RejectedRowsError) and outcome.rejected_file):
        return
    rows, reason = counted(outcome.counts.records_dirty, "row"), printable(outcome.first_rejection)
    outcome.error = RejectedRowsError(
        f"{rows} could not arrive exactly, and went to {outcome.rejected_file}. The first: {reason}", remedy
    )
