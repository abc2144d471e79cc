import pytest

from tests.jobs import constant_rows, discard, job

GROUPS_OF_TWO = {"container": {"taskGroup": {"channel": 2}}}


def test_the_life_cycle_runs_in_order(cli, stage):
    cli.run(stage.job({"rows": 1})).succeeded()
    assert [step for step in stage.steps() if "close" not in step] == [
        *("reader init", "writer init", "prepare", "reader split", "writer split"),
        *("read", "write", "post", "writer destroy", "reader destroy"),
    ]


def test_fifteen_channels_are_three_processes_of_five(cli):
    process = cli.start(job(constant_rows(1000), discard(), channel=15))
    report = cli.finish(process).succeeded().report
    assert (report["channels"], report["tasks"], report["records_written"]) == (15, 15, 15_000)
    assert [(group["channels"], group["tasks"]) for group in report["task_groups"]] == [(5, 5)] * 3
    assert len({group["pid"] for group in report["task_groups"]} - {process.pid}) == 3


@pytest.mark.parametrize(("slices", "channel"), [(1, 5), (2, 5), (4, 5), (5, 5), (23, 5), (7, 1)])
def test_each_row_arrives_once_with_its_slice_on_every_channel(cli, stage, slices, channel):
    definition = stage.job({"slices": slices, "rows": 200}, channel=channel, core=GROUPS_OF_TWO)
    report = cli.run(definition).succeeded().report
    assert sorted((row.id, row.slice) for row in stage.rows()) == [(n, n // 200) for n in range(slices * 200)]
    assert len(stage.rows_by_channel()) == report["channels"] == channel
    assert report["records_read"] == report["records_written"] == slices * 200
    assert sum(group["tasks"] for group in report["task_groups"]) == report["tasks"] == max(slices, channel)


def test_one_reader_feeds_writers_in_other_processes(cli, stage):
    # A channel limit makes the shares equal. Without one, a group that starts late may find nothing left.
    core = {"transport": {"channel": {"speed": {"record": 10**9}}}, **GROUPS_OF_TWO}
    report = cli.run(stage.job({"rows": 200}, channel=5, core=core)).succeeded().report
    assert len(report["task_groups"]) == 3
    assert [len(rows) for rows in stage.rows_by_channel()] == [40] * 5


def test_order_keeps_one_channel_and_says_why(cli, stage):
    run = cli.run(stage.job(writer={"ordered": True}, channel=7)).succeeded()
    assert [row.id for row in stage.rows()] == list(range(100))
    assert (run.report["channels"], len(run.report["task_groups"])) == (1, 1)
    assert "the test says so" in run.stderr


def test_an_idle_group_takes_a_busy_groups_tasks(cli, stage):
    core = {"container": {"taskGroup": {"channel": 1}}}
    run = cli.run(stage.job({"slices": 10, "slowSlices": [0]}, channel=2, core=core)).succeeded()
    assert [group["tasks"] for group in run.report["task_groups"]] == [1, 9]
    assert len({row.id for row in stage.rows()}) == 1000


def test_a_value_larger_than_the_ring_passes(cli, stage):
    core = {"transport": {"channel": {"byteCapacity": 65536}}, **GROUPS_OF_TWO}
    cli.run(stage.job({"rows": 6, "batchRows": 1, "textBytes": 3_000_000}, channel=3, core=core)).succeeded()
    assert [row.text_bytes for row in stage.rows()] == [3_000_000] * 6


def test_every_content_entry_runs(cli, stage):
    definition = stage.job({"rows": 30}, channel=2)
    definition["job"]["content"] += stage.job({"rows": 12})["job"]["content"]
    report = cli.run(definition).succeeded().report
    assert len(stage.rows()) == report["records_written"] == 42
    assert stage.steps().count("post") == 2


def test_a_bad_option_in_a_later_entry_stops_the_first(cli, stage):
    definition = stage.job()
    definition["job"]["content"] += stage.job({"rows": "many"})["job"]["content"]
    cli.run(definition).failed("job.content[1].reader.parameter.rows")
    assert stage.steps() == []


def test_a_writer_that_loses_rows_fails_the_job(cli, stage):
    cli.run(stage.job(writer={"losesRows": True})).failed("100 rows were read, but 0 were written")
    assert "post" not in stage.steps()


def test_too_many_channels_are_refused_before_anything_runs(cli, stage):
    cli.run(stage.job(channel=100_000)).failed("the limit is 1,024")
    assert stage.steps() == []


@pytest.mark.parametrize("how", ["plan", "dryRun"])
def test_planning_changes_nothing(cli, stage, how):
    (cli.plan(stage.job()) if how == "plan" else cli.run(stage.job(dryRun=True))).succeeded()
    assert not {"prepare", "read", "post"} & set(stage.steps())
    assert "writer init" in stage.steps()


@pytest.mark.parametrize(
    ("alignment", "answers", "rows"), [("succeeds", 3, 500), ("fails", 3, 100), ("times out", 0, 100)]
)
def test_readers_are_aligned_before_any_row_or_the_job_is_planned_again(cli, stage, alignment, answers, rows):
    definition = stage.job({"slices": 5, "alignment": alignment}, channel=3, core=GROUPS_OF_TWO)
    report = cli.run(definition).succeeded().report
    assert stage.steps().index(f"{answers} answers") < stage.steps().index("read")
    assert sorted(row.id for row in stage.rows()) == list(range(rows))
    assert (len(report["task_groups"]), stage.steps().count("prepare")) == (2, 1)
