"""Jobs that other copy tools are known to refuse, or to end wrongly."""

import pytest

from tests.jobs import job


@pytest.fixture
def tables(database):
    """A source of eight rows, and a target that already has the first two."""
    database.execute(
        "CREATE TABLE source (id INT PRIMARY KEY, v TEXT); CREATE TABLE target (id INT PRIMARY KEY, v TEXT);"
        f"INSERT INTO source VALUES {', '.join(f'({n}, {NEW!r})' for n in range(8))};"
        "INSERT INTO target VALUES (0, 'old'), (1, 'old')"
    )
    return database


NEW = "new"
UNTOUCHED = [(0, "old"), (1, "old")]
ALL_NEW = [(n, NEW) for n in range(8)]


def copying(database, reader=None, writer=None, **setting):
    return job(
        database.reader("source", **reader or {}), database.writer("target", **writer or {}), **setting
    )


def target(database):
    return database.rows("SELECT * FROM target ORDER BY id")


def test_a_job_whose_rows_are_all_duplicates_fails(tables, cli):
    definition = copying(tables, {"where": "id < 2"}, {"postSql": ["DELETE FROM target"]})
    assert len(cli.run(definition).failed("2 rows were rejected", "errorLimit").rejected) == 2
    assert target(tables) == UNTOUCHED


def test_passing_the_error_limit_says_what_stays(tables, cli):
    cli.run(copying(tables, errorLimit={"record": 1})).failed("6 written", "allows 1")
    assert target(tables) == UNTOUCHED + ALL_NEW[2:]


def test_an_error_percentage_that_is_overridden_draws_a_warning(tables, cli):
    run = cli.run(copying(tables, errorLimit={"record": 5, "percentage": 0.01})).succeeded()
    assert any("Warning" in line and "percentage" in line for line in run.stderr.splitlines())


def test_update_mode_is_an_upsert(tables, cli):
    cli.run(copying(tables, writer={"writeMode": "update (id)"})).succeeded()
    assert target(tables) == ALL_NEW


@pytest.mark.parametrize(
    ("mistake", "meant"),
    [
        ({"reader": {"were": "id > 5"}}, "where"),
        ({"reader": {"splitpk": "id"}}, "splitPk"),
        ({"writer": {"presql": ["DELETE FROM target"]}}, "preSql"),
        ({"errorlimit": {"record": 0}}, "errorLimit"),
    ],
)
def test_a_misspelt_option_is_refused_with_the_right_name(tables, cli, mistake, meant):
    cli.run(copying(tables, **mistake)).failed(meant)
    assert target(tables) == UNTOUCHED


def test_a_byte_limit_needs_no_channel_limit_and_may_pass_32_bits(tables, cli):
    cli.run(copying(tables, writer={"preSql": ["TRUNCATE target"]}, speed={"byte": 2**32})).succeeded()
    assert target(tables) == ALL_NEW


def test_a_wrong_speed_setting_is_found_before_pre_sql(tables, cli):
    cli.run(copying(tables, writer={"preSql": ["TRUNCATE target"]}, speed={"byte": "fast"})).failed("byte")
    assert target(tables) == UNTOUCHED


def test_a_quote_in_a_variable_reaches_the_query(tables, cli):
    definition = job(tables.reader(querySql="SELECT 9, '${v}'"), tables.writer("target"))
    cli.run(definition, "-p", "-Dv='a\"b'").succeeded()
    assert target(tables) == [*UNTOUCHED, (9, 'a"b')]


def test_a_wrong_password_fails_at_once_in_a_few_lines(tables, cli):
    run = cli.run(copying(tables, {"password": "wr0ng-Pw"})).failed("password")
    assert "tries" not in run.stderr
    assert len(run.stderr.splitlines()) < 5


def test_a_column_may_be_named_like_a_keyword(database, copy):
    copy(database, "`order` INT" if database.server.scheme == "mysql" else '"order" int', "(1)", database)
    assert database.rows("SELECT * FROM target") == [(1,)]


def test_columns_in_another_order_draw_a_warning(database, copy):
    run = copy(database, "id INT, a TEXT, b TEXT", "(1, 'a', 'b')", database, "id INT, b TEXT, a TEXT")
    assert "a goes into b" in run.stderr
