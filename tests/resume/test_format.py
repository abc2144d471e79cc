"""format_1 holds a job, and each format_N a target that its killed run left. Later releases resume them."""

from pathlib import Path

import pytest

from tests.resume.sides import SqliteSide, expected

JOB = Path(__file__).with_name("format_1") / "job.json"
TABLES = {"finished": (1, "integer"), "keyed": (20, "integer"), "keyless": (20, "none")}


@pytest.fixture(params=["format_1", "format_2"])
def target(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target = SqliteSide(tmp_path / "source.db"), SqliteSide(tmp_path / "target.db")
    for table, (rows, key) in TABLES.items():
        source.fill(rows, key, table)
    target.execute((Path(__file__).with_name(request.param) / "target.sql").read_text())
    return target


def resume(cli):
    return cli.run(JOB.read_text(), "--resume")


def test_the_sample_resumes(cli, target):
    written = sum(map(target.count, TABLES))
    run = resume(cli).succeeded()
    assert run.report["earlier_runs"]["records_written"] == written > 0
    assert "Looking for" not in run.stderr  # the stored counts and checksums still add up
    for table, shape in TABLES.items():
        assert target.content(table) == expected(*shape)
    assert not target.has_progress()


@pytest.mark.parametrize(
    ("item", "detail", "message"),
    [("run", '{"version":3}', "format 3, and this release knows 2"), ("plan 1", "[", "is damaged")],
)
def test_a_record_that_cannot_be_understood_is_refused(cli, target, item, detail, message):
    target.execute(f"UPDATE fastdatax_progress SET detail = '{detail}' WHERE item = '{item}'")
    before = list(map(target.content, TABLES))
    resume(cli).failed(message)
    assert list(map(target.content, TABLES)) == before


def test_marks_without_their_plan_are_refused(cli, target):
    target.execute("DELETE FROM fastdatax_progress WHERE item = 'plan 1'")
    resume(cli).failed("lost some of the progress records")
