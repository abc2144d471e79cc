"""The source's connection ends before, during and between the reads of a job."""

import pytest

from tests.faults.proxy import Action, Proxy, Step
from tests.faults.scene import PostgresqlScene, marker, wait_until
from tests.jobs import connector, job

# Several batches, and more than the sockets and rings between the two ends hold.
MANY, PADDING = 6000, 10_000
SPLIT_ROWS = 50_000
FIRST_ROW = Step(marker(0), from_server=True)


def run_through(scene, cli, *steps, query=None, channel=1, **setting):
    with Proxy(scene.server, *steps) as proxy:
        reader = scene.database.reader("source", query, url=scene.url_through(proxy))
        run = cli.run(job(reader, scene.database.writer("target"), channel, **setting))
        assert not proxy.steps, run.stderr
    return run


@pytest.mark.parametrize(
    "steps",
    [
        pytest.param([FIRST_ROW], id="at the first row"),
        pytest.param([Step(marker(90), from_server=True)], id="within the first batch"),
        pytest.param([FIRST_ROW, Step(b"")], id="in the login that follows"),
    ],
)
def test_a_read_that_has_passed_nothing_on_starts_again(scene, cli, steps):
    scene.fill(100)
    run = run_through(scene, cli, *steps)
    scene.assert_whole(run)
    assert run.report["consistent"]


def test_a_cut_after_rows_were_passed_on_fails_with_exact_counts(scene, cli):
    scene.fill(1000, PADDING)
    run = run_through(scene, cli, Step(marker(900), from_server=True)).failed("cannot start again")
    assert run.report["error"]["code"] == "connect"
    scene.assert_counts_agree(run)


def test_a_rejected_row_counts_as_passed_on(scene, cli):
    scene.fill(100)
    is_postgresql = isinstance(scene, PostgresqlScene)
    unreadable = "DATE 'infinity'" if is_postgresql else "CAST('2024-05-00' AS DATE)"
    query = f"SELECT id, v, CASE WHEN id = 0 THEN {unreadable} END FROM source"
    with Proxy(scene.server, Step(marker(90), from_server=True)) as proxy:
        session = [] if is_postgresql else ["SET sql_mode = ''"]
        reader = scene.database.reader(querySql=query, url=scene.url_through(proxy), session=session)
        writer = connector("parquetwriter", path=str(cli.folder / "out"), fileName="t", writeMode="truncate")
        run = cli.run(job(reader, writer, errorLimit={"record": 9})).failed("cannot start again")
    assert len(run.rejected) == 1


def test_a_shared_snapshot_is_never_traded_for_a_new_one(scene, cli):
    scene.fill(SPLIT_ROWS, padding=200)
    scene.database.execute(scene.analyze)  # a table that looks small is not split
    run = run_through(scene, cli, Step(marker(1), from_server=True), channel=2, consistency="lock")
    run.failed("snapshot ended")
    scene.assert_counts_agree(run)


def test_without_a_snapshot_any_range_starts_again(scene, cli):
    scene.fill(SPLIT_ROWS, padding=200)
    run = run_through(scene, cli, Step(marker(1), from_server=True), channel=2, consistency="none")
    scene.assert_whole(run)
    assert run.report["tallies"]["reads_restarted"] == 1


def test_a_connection_closed_between_tables_is_replaced(scene, cli):
    scene.fill(2)
    queries = [f"SELECT * FROM source WHERE id = {number}" for number in range(2)]
    steps = [Step(marker(0), Action.NEXT, from_server=True), Step(b"id = 1")]
    scene.assert_whole(run_through(scene, cli, *steps, query=queries))


def test_a_killed_reader_fails_the_job_with_exact_counts(scene, cli):
    scene.fill(MANY, PADDING)
    definition = job(scene.database.reader("source"), scene.database.writer("target"))
    with scene.locked_target():
        process = cli.start(definition)
        wait_until(lambda: scene.sessions(scene.is_blocked))
        scene.kill(*wait_until(lambda: scene.sessions(scene.is_reading)))
    scene.assert_counts_agree(cli.finish(process).failed("cannot start again"))
