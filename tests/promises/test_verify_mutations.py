"""`copy --verify` catches a load that is broken, each time in another way."""

from pathlib import Path

import pytest

from tests.jobs import job
from tests.promises.verdicts import (
    ENGINES,
    assert_clean,
    changed,
    create,
    each_engine,
    output,
    part,
    slow,
    tables,
)
from tests.releases.servers import release

DIFFERENT = "The sides differ"
# The source's type, the target's, and a value. Each is named after the rule that converts it.
RULES = {
    "same": ("varchar(9)", "varchar(9)", "'abc'"),
    "flag": ("smallint", "boolean", 1),
    "whole": ("decimal(9,0)", "bigint", 12),
    "near": ("decimal(9,2)", "double precision", 0.25),
    "round": ("double precision", "decimal(9,2)", 1.25),
    "print": ("int", "varchar(9)", 12),
    "parse": ("varchar(40)", "timestamp(6)", "'2024-01-02 03:04:05.678901'"),
    "encode": ("varchar(9)", "bytea", "'abc'"),
    "decode": ("bytea", "varchar(9)", "'abc'"),
    "clock": ("date", "timestamp(6)", "'2024-01-02'"),
    "zone": ("timestamp(6)", "timestamptz", "'2024-01-02 03:04:05'"),
}
IN_MYSQL = {"bytea": "blob", "timestamp(6)": "datetime(6)", "timestamptz": "timestamp(6) NULL"}


def _spelt(types, engine):
    return {name: IN_MYSQL.get(each, each) if "mysql" in engine else each for name, each in types.items()}


@pytest.fixture
def broken_by(tmp_path, monkeypatch):
    """Runs a load under a mutation. Gives the run, and what was broken."""

    def broken_by(mutation, load):
        marks = tmp_path / mutation
        marks.mkdir()
        with monkeypatch.context() as patch:
            patch.setenv("PYTHONPATH", str(Path(__file__).with_name("mutations")), prepend=":")
            patch.setenv("FASTDATAX_TEST_MUTATION", mutation)
            patch.setenv("FASTDATAX_TEST_MARKS", str(marks))
            run = load()
        broken = {path.name for path in marks.iterdir()}
        assert broken and "sitecustomize" not in run.stderr, f"{mutation} took no effect: {run.stderr}"
        return run, broken

    return broken_by


@pytest.fixture
def mutated(cli, broken_by):
    """Runs `copy --verify` with a broken load, which must fail."""

    def copy(mutation, source, target, *flags):
        run, broken = broken_by(mutation, lambda: cli.copy(source, target, "--verify", *flags))
        return run.failed(DIFFERENT), broken

    return copy


@pytest.mark.parametrize(
    ("ours", "theirs", "rules"),
    [
        ("mysql", "postgresql", [each for each in RULES if each != "round"]),
        ("postgresql", "mysql", ["same", "whole", "near", "round", "print", "encode", "decode", "clock"]),
    ],
)
def test_each_broken_conversion_rule_is_caught(new_database, mutated, ours, theirs, rules):
    source, target, cases = (
        new_database(ours),
        new_database(theirs),
        {f"c_{each}": RULES[each] for each in rules},
    )
    create(source, "t", _spelt(part(cases, 0), ours), part(cases, 2).values())
    create(target, "t", _spelt(part(cases, 1), theirs))
    run, broken = mutated("conversions", source, target)
    assert (changed(run), broken) == (set(cases), set(rules))


def test_a_job_s_broken_milliseconds_are_caught(cli, new_database, broken_by):
    source, target = new_database("sqlite"), new_database("postgresql")
    create(source, "t", {"at": "int"}, [1_893_553_445_678])
    target.execute("CREATE TABLE t (at timestamp)")
    definition = job(source.reader("t", column=["at"]), target.writer("t", column=["at"]))
    run, broken = broken_by("conversions", lambda: cli.run(definition))
    assert (run.status, broken) == (0, {"epoch"})
    cli.verify("--job", cli.job_file).failed(DIFFERENT)
    target.execute("UPDATE t SET at = at - interval '1 microsecond'")
    cli.verify("--job", cli.job_file).succeeded()


@pytest.mark.parametrize("theirs", ["t.csv", slow("t.db"), slow("t.jsonl")])
def test_broken_printing_is_caught(new_database, mutated, theirs):
    source = new_database("postgresql")
    columns = {"at": "timestamptz", "span": "time"}
    source.execute(f"CREATE TABLE t ({', '.join(map(' '.join, columns.items()))})")
    source.execute("INSERT INTO t VALUES ('2024-01-02 03:04:05.678901Z', '03:04:05')")
    run, _ = mutated("conversions", source, theirs)
    extra, missing = sorted(tables(run)["t"]["examples"], key=lambda row: row["kind"])
    assert all(extra["key"][name] != missing["key"][name] for name in columns)


@pytest.mark.parametrize("engine", each_engine("postgresql"))
def test_broken_parsing_of_a_file_is_caught(tmp_path, new_database, mutated, engine):
    target = new_database(engine)
    (tmp_path / "t.csv").write_text("id,n,day\n1,1.25,2024-01-05\n")
    target.execute("CREATE TABLE t (id varchar(9) PRIMARY KEY, n double precision, day date)")
    run, _ = mutated("conversions", "t.csv", target)
    assert changed(run) == {"n", "day"}


@pytest.mark.parametrize(
    ("ours", "theirs"), [("mysql", "postgresql"), slow("postgresql", "sqlite"), slow("sqlite", "mysql")]
)
def test_a_dropped_a_swapped_and_a_retyped_column_are_caught(new_database, mutated, ours, theirs):
    source = new_database(ours)
    create(source, "t", {"m": "int", "n": "int"}, (1, 2))
    assert changed(mutated("dropped_column", source, new_database(theirs))[0]) == {"n"}
    assert changed(mutated("swapped_columns", source, new_database(theirs))[0]) == {"m", "n"}
    run, _ = mutated("created_as_text", source, new_database(theirs))
    assert "column n has numbers in the source, and text in the target" in output(run)


@pytest.mark.parametrize("theirs", ["mysql", slow("postgresql"), release("mysql-9")])
def test_what_a_target_rounds_or_renumbers_is_caught(new_database, mutated, theirs):
    source, target = new_database("postgresql"), new_database(theirs)
    cases = {
        "amount": ("numeric(9,4)", "decimal(9,2)", 1.2345),
        "at": ("timestamp(6)", "timestamp(3)", "'2024-01-02 03:04:05.678901'"),
        "large": ("bigint", "double precision", 2**53 + 1),
        "code": ("text", "char(5)", "'a '"),
        "number": ("int", "serial UNIQUE", "NULL"),
    }
    if theirs == "postgresql":  # which numbers no NULL
        del cases["number"]
    if theirs == "mysql-9":
        cases["doc"] = ("jsonb", "json", """'{"amt": 12345678901234567.89}'""")
    create(source, "t", part(cases, 0), part(cases, 2).values())
    create(target, "t", part(cases, 1))
    assert changed(mutated("unguarded", source, target)[0]) == set(cases)


@pytest.mark.parametrize(
    ("theirs", "key"), [("mysql", "varchar(9) COLLATE utf8mb4_general_ci"), ("sqlite", "text COLLATE NOCASE")]
)
@pytest.mark.parametrize("is_file", [True, slow(False)])
def test_keys_that_a_collation_merges_are_caught(tmp_path, new_database, mutated, theirs, key, is_file):
    source, target = new_database("sqlite"), new_database(theirs)
    source.execute("CREATE TABLE t (k text PRIMARY KEY, n int); INSERT INTO t VALUES ('a', 1), ('A', 1)")
    (tmp_path / "t.csv").write_text("k,n\na,1\nA,1\n")
    target.execute(f"CREATE TABLE t (k {key} PRIMARY KEY, n int)")
    run, _ = mutated("unguarded", "t.csv" if is_file else source, target, "--if-exists", "upsert")
    assert tables(run)["t"]["missing"] == 1


def test_a_zero_date_that_a_reader_turns_into_null_is_caught(new_database, mutated):
    source = new_database("mysql")
    source.execute("SET sql_mode = ''")
    create(source, "t", {"day": "date", "at": "datetime"}, (0, 0))
    assert changed(mutated("lossy_forms", source, new_database("mysql"))[0]) == {"day", "at"}


@pytest.mark.parametrize("engine", each_engine("sqlite"))
def test_a_guessed_type_is_caught(cli, tmp_path, new_database, mutated, engine):
    target = new_database(engine)
    (tmp_path / "t.csv").write_text("id,code,at\n1,1.5e3,2030-01-02T03:04:05Z\n")
    create(target, "t", {"code": "varchar(9)", "at": "varchar(40)"})
    assert changed(mutated("guessed_types", "t.csv", target)[0]) == {"code", "at"}
    target.execute("DELETE FROM t")
    assert_clean(cli.copy("t.csv", target, "--verify"))


@pytest.mark.parametrize(
    ("engine", "trigger"),
    [
        ("mysql", "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 9"),
        (
            "postgresql",
            "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n = 9; RETURN NEW; END';"
            "CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE PROCEDURE f()",
        ),
        ("sqlite", "CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE t SET n = 9; END"),
    ],
    ids=ENGINES,
)
def test_a_trigger_and_a_generated_column_that_change_values_are_caught(cli, new_database, engine, trigger):
    source, target = new_database(engine), new_database(engine)
    times = "int GENERATED ALWAYS AS ({} * id) STORED".format
    create(source, "t", {"n": "int", "plain": "int", "a": times(2), "b": times(2)})
    create(target, "t", {"n": "int", "plain": times(20), "a": times(2), "b": times(3)})
    source.execute("INSERT INTO t (id, n, plain) VALUES (1, 1, 999)")
    target.execute(trigger)
    run = cli.copy(source, target, "--verify", "--fire-triggers").failed(DIFFERENT)
    assert changed(run) == {"n", "plain", "b"}
