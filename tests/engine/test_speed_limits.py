"""A limit is a ceiling, which a busy machine cannot break; tests/native checks the 2% from below."""

import pytest

GROUPS_OF_ONE = {"container": {"taskGroup": {"channel": 1}}}


def rate(rows):
    times = sorted(row.time for row in rows)
    return (len(times) - 1) / (times[-1] - times[0])


def test_the_job_wide_record_limit_holds_over_processes(cli, stage):
    definition = stage.job({"slices": 3, "rows": 20}, speed={"channel": 3, "record": 30}, core=GROUPS_OF_ONE)
    report = cli.run(definition).succeeded().report
    assert len(report["task_groups"]) == 3
    assert report["seconds"] >= 2
    assert rate(stage.rows()) == pytest.approx(30, rel=0.25)


def test_the_job_wide_byte_limit_counts_arrow_bytes(cli, stage):
    reader = {"slices": 2, "rows": 500, "batchRows": 500, "textBytes": 988}
    report = cli.run(stage.job(reader, speed={"channel": 2, "byte": 1_000_000})).succeeded().report
    assert report["bytes"] == 1000 * (8 + 4 + 988)
    assert report["seconds"] >= 1


@pytest.mark.parametrize("slices", [1, 3])
def test_each_channel_has_its_own_limit_with_and_without_fan_out(cli, stage, slices):
    core = {"transport": {"channel": {"speed": {"record": 20}}}}
    report = (
        cli.run(stage.job({"slices": slices, "rows": 120 // slices}, channel=3, core=core)).succeeded().report
    )
    assert report["seconds"] >= 2
    assert [rate(rows) for rows in stage.rows_by_channel()] == pytest.approx([20] * 3, rel=0.25)
