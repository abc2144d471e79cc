import stat
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({}, 1),
        ({"record": 10}, 0),
        ({"record": 9}, 1),
        ({"percentage": 0.1}, 0),
        ({"percentage": 0.09}, 1),
        ({"record": 10, "percentage": 0}, 0),
        ({"record": 0, "percentage": 1}, 1),
    ],
)
def test_ten_rejects_in_a_hundred(cli, stage, limit, status):
    run = cli.run(stage.job(writer={"rejectEvery": 10}, errorLimit=limit))
    assert (run.status, "post" in stage.steps()) == (status, status == 0)
    assert run.report["status"] == ["succeeded", "failed"][status]


def test_with_no_limit_the_job_runs_to_its_end_saves_the_rows_and_fails(cli, stage):
    definition = stage.job({"rejectEvery": 50, "password": "hunter2"}, {"rejectEvery": 33}, channel=2)
    run = cli.run(definition).failed("5 rows were rejected", '"errorLimit": {"record": 5}')
    assert [run.report[f"records_{name}"] for name in ("read", "written", "dirty")] == [100, 95, 5]
    assert len(run.rejected) == 5
    assert {"side": "writer", "reason": "unwanted", "values": [33, "x"]} in run.rejected
    assert {
        "side": "reader",
        "reason": "unreadable ***",
        "values": [50, "0xff", "nan", str(2**70)],
    } in run.rejected
    path = Path(run.report["rejected_file"])
    assert [stat.S_IMODE(item.stat().st_mode) for item in (path, path.parent, cli.state)] == [
        0o600,
        0o700,
        0o700,
    ]


def test_the_record_limit_stops_a_running_job(cli, stage):
    run = cli.run(stage.job({"rows": 10**12, "rejectEvery": 2}, errorLimit={"record": 5})).failed("allows 5")
    assert run.report["records_dirty"] > 5


def test_a_flood_of_rejects_is_all_saved_and_little_shown(cli, stage):
    run = cli.run(stage.job({"rows": 20_000, "batchRows": 5000}, {"rejectEvery": 1}, channel=2)).failed()
    assert sorted(row["values"][0] for row in run.rejected) == list(range(20_000))
    assert run.stderr.count("rejected a row") == 10


def test_rejects_that_cannot_be_saved_fail_the_job(cli, stage):
    cli.state.write_text("a file in the way")
    cli.run(stage.job({"rejectEvery": 10}, errorLimit={"record": 99})).failed("FASTDATAX_STATE_DIR")
    assert "post" not in stage.steps()


def test_a_clean_job_stores_nothing(cli, stage):
    assert cli.run(stage.job()).succeeded().report["rejected_file"] is None
    assert not cli.state.exists()
