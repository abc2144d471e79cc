"""Many duplicate keys are found by a query, with the result of having the server refuse each."""

import random

import pytest

from fastdatax.connectors.mysql.grants import grants_trigger
from tests.faults.series import numbers
from tests.jobs import connector, job

ROWS = 3000


@pytest.fixture(params=["mysql", "postgresql"])
def target(request):
    return request.getfixturevalue(request.param)


def load(cli, target, rows, **writing):
    path = cli.folder / "rows.tsv"
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    reader = connector("txtfilereader", path=[str(path)], column=["*"], fieldDelimiter="\t")
    writer = target.writer("t", **{"batchSize": 500, **writing})
    return cli.run(job(reader, writer, errorLimit={"record": len(rows)})).succeeded()


def found_by_query(run):
    return sum(row["reason"].startswith("Duplicate key:") for row in run.rejected)


@pytest.mark.parametrize(("seed", "spread", "bad_share"), [(1, 1, 0), (2, 1000, 0), (3, 1, 0.004)])
def test_the_first_good_row_with_each_key_is_kept(cli, target, seed, spread, bad_share):
    rng = random.Random(seed)
    target.execute("CREATE TABLE t (id bigint PRIMARY KEY, code varchar(30) UNIQUE, n int CHECK (n >= 0))")
    target.execute("INSERT INTO t VALUES (0, 'old', 0)")
    rows = []
    for n in range(1, ROWS):
        twin = rng.randrange(n)
        repeats = rng.choices(["", "id", "code"], [8, 1, 1])[0]
        code = f"o'k\\{twin if repeats == 'code' else n}%s"
        rows.append(((twin if repeats == "id" else n) * spread, code, -n if rng.random() < bad_share else n))
    kept, refused, keys = [(0, "old", 0)], [], {0}
    for row in rows:
        if row[2] < 0 or keys.intersection(row[:2]):
            refused.append(row[2])
        else:
            kept.append(row)
            keys.update(row[:2])
    run = load(cli, target, rows)
    assert list(target.rows("SELECT * FROM t ORDER BY n")) == kept
    assert [int(row["values"][2]) for row in run.rejected] == refused
    assert run.report["records_written"] == len(kept) - 1


def test_a_second_run_is_rejected_whole_and_names_the_key(cli, target):
    target.execute("CREATE TABLE t (id int PRIMARY KEY, code varchar(30))")
    target.execute("CREATE TABLE s (id int PRIMARY KEY, code varchar(30))")
    load(cli, target, [(n, "x") for n in range(ROWS)])
    target.execute("INSERT INTO s SELECT * FROM t")
    run = cli.run(job(target.reader("s"), target.writer("t"), errorLimit={"record": ROWS})).succeeded()
    assert sorted(row["values"][0] for row in run.rejected) == list(range(ROWS))
    assert found_by_query(run) > ROWS - 10
    assert f"Duplicate key: the table has a row whose id is {ROWS - 1}" in str(run.rejected)


def test_keys_that_differ_only_in_case_are_left_to_the_server(cli, mysql):
    mysql.execute("CREATE TABLE t (code varchar(30) COLLATE utf8mb4_general_ci PRIMARY KEY, n int)")
    mysql.execute("INSERT INTO t SELECT CONCAT('k', seq), 0 FROM seq_0_to_399")
    run = load(cli, mysql, [(f"{'kK'[n % 2]}{n}", 1) for n in range(600)])
    assert (len(run.rejected), run.report["records_written"]) == (400, 200)
    assert 190 < found_by_query(run) <= 200


def test_a_rule_that_changes_keys_is_noticed(cli, postgresql):
    postgresql.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(0, 99), 0; "
        "CREATE TABLE other (id int, n int CHECK (n % 5 <> 4)); "
        "CREATE RULE moved AS ON INSERT TO t DO INSTEAD INSERT INTO other VALUES (new.id, new.n)"
    )
    assert len(load(cli, postgresql, [(n, n) for n in range(200)]).rejected) == 40
    assert postgresql.rows("SELECT COUNT(*) FROM other") == [(160,)]


def test_a_rule_that_diverts_only_some_rows_gets_them(cli, postgresql):
    postgresql.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(0, 199), 0; "
        "CREATE TABLE other (id int); "
        "CREATE RULE moved AS ON INSERT TO t WHERE new.n >= 100 DO INSTEAD INSERT INTO other VALUES (new.id)"
    )
    assert len(load(cli, postgresql, [(n, n) for n in range(200)]).rejected) == 100
    assert postgresql.rows("SELECT COUNT(*) FROM other") == [(100,)]


def test_an_account_that_may_not_read_has_each_row_refused(cli, postgresql):
    role = postgresql.name
    postgresql.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT generate_series(0, 99), 0; "
        f"CREATE ROLE {role}; GRANT INSERT ON t TO {role}"
    )
    run = load(cli, postgresql, [(n, n) for n in range(200)], session=[f"SET ROLE {role}"])
    assert (len(run.rejected), found_by_query(run), run.report["records_written"]) == (100, 0, 100)


@pytest.mark.parametrize(
    ("grant", "is_known"),
    [
        ("TRIGGER ON {}.t", True),
        ("TRIGGER ON {}.*", True),
        ("ALL ON {}.*", True),
        ("TRIGGER ON {}.other", False),
        ("UPDATE (`TRIGGER`) ON {}.t", False),
    ],
)
def test_a_mysql_account_that_might_not_see_a_trigger_has_each_row_refused(cli, mysql, grant, is_known):
    user = mysql.name
    mysql.execute(
        "CREATE TABLE t (id int PRIMARY KEY, `TRIGGER` int); CREATE TABLE other LIKE t; "
        f"INSERT INTO t SELECT n, 0 FROM {numbers(100)}; CREATE USER {user} IDENTIFIED BY 'pw'; "
        f"GRANT SELECT, INSERT ON {mysql.name}.* TO {user}; GRANT {grant.format(mysql.name)} TO {user}"
    )
    run = load(cli, mysql, [(n, n) for n in range(200)], username=user, password="pw")
    assert (len(run.rejected), found_by_query(run) > 0, run.report["records_written"]) == (100, is_known, 100)


@pytest.mark.parametrize(
    ("grants", "shows"),
    [
        (["GRANT SELECT, TRIGGER, CREATE TABLESPACE ON *.* TO `u`@`%`"], True),
        (["GRANT TRIGGER ON *.* TO `u`@`%`", "REVOKE INSERT, TRIGGER ON `my_db`.* FROM `u`@`%`"], False),
        (["GRANT TRIGGER ON *.* TO `u`@`%`", "REVOKE TRIGGER ON `mysql`.* FROM `u`@`%`"], True),
        ([r"GRANT ALL PRIVILEGES ON `my\_db`.* TO 'u'@'%'"], True),
        (['GRANT TRIGGER ON "my_db"."t" TO "u"@"%"'], True),
        (["GRANT USAGE ON *.* TO `u`@`%`", "GRANT `TRIGGER`@`%` TO `u`@`%`"], False),
    ],
)
def test_grants_as_mysql_shows_them(grants, shows):
    assert grants_trigger(grants, "my_db", "t") == shows
