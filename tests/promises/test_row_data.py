"""Row data appears only in the file of rejects, and never in the log, an error or the report."""

import json

import pytest

from tests.jobs import constant_rows, job

SECRET = "hush-hush"
TABLES = {
    "checked": "id int CHECK (id < 0), v varchar(20)",
    "required": "id int, v varchar(20), missing int NOT NULL",
    "repeated": "id int, v varchar(20) UNIQUE",
}
OWN_TABLES = {
    "mysql": {"narrow": "id int, v varchar(20) CHARACTER SET ascii"},
    "postgresql": {"parsed": "id int, v inet", "arrays": "id int, v int[]", "documents": "id int, v jsonb"},
    "sqlite": {},
}
TRIGGERS = {
    "mysql": "FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'no hush-hush'",
    "postgresql": "FOR EACH ROW EXECUTE FUNCTION refuse()",
    "sqlite": "BEGIN SELECT RAISE(ABORT, 'no hush-hush'); END",
}


def shown(run):
    return run.stdout + run.stderr + json.dumps(run.report)


@pytest.mark.parametrize("name", OWN_TABLES)
def test_reasons_in_the_log_quote_no_value(cli, new_database, name):
    source, target = new_database("sqlite"), new_database(name)
    value = f"{SECRET}é"
    source.execute(f"CREATE TABLE s (id INT, v TEXT); INSERT INTO s VALUES (1, '{value}'), (2, '{value}')")
    tables = {**TABLES, **OWN_TABLES[name], "watched": "id int, v text"}
    for table, columns in tables.items():
        target.execute(f"CREATE TABLE {table} ({columns})")
    if name == "postgresql":
        target.execute(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql"
            " AS $$ BEGIN RAISE 'no %', new.v; END $$"
        )
    target.execute(f"CREATE TRIGGER g BEFORE INSERT ON watched {TRIGGERS[name]}")
    definition = job(None, None, core={"statistics": {"collector": {"plugin": {"maxDirtyNumber": -1}}}})
    definition["job"]["setting"]["together"] = True
    definition["job"]["content"] = [
        {
            "reader": source.reader("s", column=["id", "v", "NULL"][: 2 + (table == "required")]),
            "writer": target.writer(table),
        }
        for table in tables
    ]
    run = cli.run(definition).failed("rejected a row")
    assert run.report["records_dirty"] == 2 * len(tables) - 1
    assert SECRET not in shown(run)
    assert any(SECRET in row["reason"] for row in run.rejected)


@pytest.mark.parametrize("name", ["mysql", "postgresql"])
def test_a_failed_statement_quotes_no_value(cli, new_database, name):
    source, target = new_database("sqlite"), new_database(name)
    source.execute(f"CREATE TABLE s (v TEXT); INSERT INTO s VALUES ('{SECRET}'), ('{SECRET}')")
    target.execute("CREATE TABLE t (v varchar(20))")
    run = cli.run(job(source.reader("s"), target.writer("t", postSql="CREATE UNIQUE INDEX i ON t (v)")))
    assert SECRET not in shown(run.failed("postSql failed"))


def test_the_jobs_own_statement_may_raise_a_message(cli, new_database):
    target = new_database("postgresql")
    target.execute("CREATE TABLE t (v text)")
    writer = target.writer("t", preSql="DO $$ BEGIN RAISE 'not ready'; END $$")
    cli.run(job(constant_rows(1), writer)).failed("not ready")


def test_a_readers_reason_quotes_no_value(cli, new_database):
    source, target = new_database("sqlite"), new_database("postgresql")
    source.execute(f"CREATE TABLE s (v INT); INSERT INTO s VALUES (1), ('{SECRET}')")
    target.execute("CREATE TABLE t (v int)")
    run = cli.run(job(source.reader("s"), target.writer("t"))).failed("The reader rejected a row")
    assert SECRET not in shown(run)
    assert SECRET in run.rejected[0]["reason"]
