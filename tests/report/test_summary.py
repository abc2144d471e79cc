import json

from fastdatax.engine.stats import Counts, Outcome
from fastdatax.errors import ConnectError
from fastdatax.report.summary import report_json, summary_text
from tests.report.outcomes import GROUP_PID, outcome, reader, writer


def finished():
    return outcome(
        reader(),
        writer(),
        seconds=2.0,
        counts=Counts(10_000, 9_990, 7, 3, 5_000_000),
        consistent=False,
        tallies={"zero_dates_as_null": 1200},
        rejected_file="/state/rejected.jsonl",
    )


def test_summary_of_a_finished_job():
    assert summary_text(finished()).splitlines() == [
        "Done in 2.00 s: 10,000 rows read, 9,990 written, 7 rejected, 3 filtered.",
        "5.0 MB at 5,000 rows/s (2.5 MB/s); 1 task, 1 channel, 1 task group.",
        "The source was not read as of one moment.",
        "zero dates as null: 1,200",
        "Rejected rows: /state/rejected.jsonl",
    ]


def test_summary_of_a_job_that_never_started():
    text = summary_text(Outcome(0.0, error=ConnectError("No route")))
    assert text == "Stopped after 0 ms: 0 rows read, 0 written, 0 rejected."


def test_report_of_a_finished_job():
    group = {"pid": GROUP_PID, "host": "here", "channels": 1, "tasks": 1}
    assert json.loads(report_json(finished(), None)) == {
        "status": "succeeded",
        "error": None,
        "records_read": 10_000,
        "records_written": 9_990,
        "records_dirty": 7,
        "records_filtered": 3,
        "bytes": 5_000_000,
        "transformer_passed": 0,
        "transformer_dirty": 0,
        "records_skipped": 0,
        "earlier_runs": {
            f"records_{name}": 0 for name in ("read", "written", "dirty", "filtered", "skipped")
        },
        "entries": [],
        "seconds": 2.0,
        "channels": 1,
        "tasks": 1,
        "task_groups": [{**group, "cpu_seconds": 1.5, "peak_rss": 80_000_000}],
        "consistent": False,
        "rejected_file": "/state/rejected.jsonl",
        "tallies": {"zero_dates_as_null": 1200},
    }


def test_a_failure_is_reported_even_if_its_text_is_not_utf8():
    report = json.loads(report_json(Outcome(0.0, error=ConnectError("No /tmp/\udcff", "Create it.")), None))
    assert report["status"] == "failed"
    assert report["error"] == {"code": "connect", "message": r"No /tmp/\udcff. Create it."}
