"""A failure leaves the target as it was found, apart from committed rows."""

import signal
from itertools import repeat

import pyarrow as pa
import pytest

import fastdatax
from tests.promises.targets import owner_of, tables, until
from tests.releases.servers import release

POSTGRESQL = ["postgresql", release("postgresql-11"), release("postgresql-18")]
# Children sort first, so their rows come before their parents'.
SCHEMA = """
CREATE TABLE people (id int PRIMARY KEY, name varchar(3));
CREATE TABLE bills (id int, person int CONSTRAINT owed REFERENCES people ON DELETE CASCADE);
COMMENT ON CONSTRAINT owed ON bills IS 'it''s owed';
CREATE TABLE calls (id int, person int CONSTRAINT made REFERENCES people) PARTITION BY RANGE (id);
CREATE TABLE calls_1 PARTITION OF calls FOR VALUES FROM (0) TO (10);
CREATE TABLE calls_2 PARTITION OF calls DEFAULT;
CREATE TABLE notes (id int, person int) PARTITION BY RANGE (id);
CREATE TABLE notes_1 PARTITION OF notes DEFAULT;
ALTER TABLE notes_1 ADD CONSTRAINT about FOREIGN KEY (person) REFERENCES people
"""


def _keys(target):
    return target.rows("""
        SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid), conparentid > 0,
            obj_description(oid, 'pg_constraint')
        FROM pg_constraint WHERE contype = 'f' ORDER BY 1, 2
    """)


def _source(new_database, people=20):
    source = new_database("sqlite")
    source.execute("CREATE TABLE people (id int NOT NULL PRIMARY KEY, name text)")
    source.insert("people", [(number, "ann") for number in range(people)])
    for name in ("bills", "calls", "notes"):
        source.execute(f"CREATE TABLE {name} (id int, person int)")
        source.insert(name, [(number, number % 19) for number in range(people * 2)])
    return source


@pytest.mark.parametrize("server", POSTGRESQL)
@pytest.mark.parametrize("is_superuser", [True, False])
def test_keys_on_partitions_wait_for_the_rows(cli, new_database, server, is_superuser):
    source, target = _source(new_database), new_database(server)
    owner = owner_of(target, SCHEMA)
    keys = _keys(target)
    cli.copy(source, owner, "--print-job").failed("could not put that back")
    cli.copy(source, target if is_superuser else owner, "--channels", 1).succeeded()
    assert (_keys(target), target.rows("SELECT count(*) FROM notes")) == (keys, [(40,)])


@pytest.mark.parametrize("server", POSTGRESQL)
def test_a_rejected_row_leaves_the_foreign_keys(cli, new_database, server):
    source, target = _source(new_database), new_database(server)
    owner = owner_of(target, SCHEMA)
    keys = _keys(target)
    source.execute("UPDATE people SET name = 'too long' WHERE id = 19")
    assert "foreign key" not in cli.copy(source, owner).failed("rejected 1 row").stderr
    assert _keys(target) == keys
    assert not [name for name in tables(target) if name.startswith("_fastdatax")]


@pytest.mark.parametrize("server", POSTGRESQL)
def test_keys_that_the_rows_break_bind_new_rows_until_a_run_succeeds(cli, new_database, server):
    source, target = _source(new_database), new_database(server)
    owner = owner_of(target, SCHEMA)
    keys = _keys(target)
    source.execute("UPDATE people SET name = 'too long' WHERE id = 3")
    cli.copy(source, owner).failed("foreign key owed of table bills", "NOT VALID")
    for table in ("bills", "calls", "notes"):
        with pytest.raises(Exception, match="violates foreign key"):
            target.execute(f"INSERT INTO {table} VALUES (1, 99)")
    target.execute("INSERT INTO people VALUES (3, 'bob')")
    cli.copy(source, owner, "--resume", "--error-limit", 1).succeeded()
    assert _keys(target) == keys


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_keys_come_back_after_a_signal(cli, new_database, postgresql, number):
    source, owner = _source(new_database), owner_of(postgresql, SCHEMA)
    keys = _keys(postgresql)
    process = cli.start_between("copy", source, owner, "--rows-per-second", 5)
    until(lambda: not _keys(postgresql))
    process.send_signal(number)
    process.communicate()
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert {"owed", "made", "about"} == {name for _, name, *_ in _keys(postgresql)}
    resumed = cli.copy(source, owner, "--resume").succeeded()
    assert number != signal.SIGKILL or "An unfinished copy has suspended foreign key" in resumed.stderr
    assert _keys(postgresql) == keys


def test_an_interrupted_write_leaves_nothing(postgresql):
    batch = pa.record_batch({"id": [1]})
    endless = pa.RecordBatchReader.from_batches(batch.schema, repeat(batch))

    def interrupt(_):
        raise KeyboardInterrupt

    postgresql.execute("CREATE TABLE old (id bigint)")
    with pytest.raises(KeyboardInterrupt):
        fastdatax.write(endless, postgresql.location, "old", if_exists="replace", progress=interrupt)
    assert tables(postgresql) == ["old"]


@pytest.mark.parametrize("engine", ["mysql", "postgresql", "sqlite"])
def test_a_failed_write_leaves_nothing(new_database, engine):
    target = new_database(engine)
    target.execute("CREATE TABLE old (id bigint); INSERT INTO old VALUES (7)")
    rows = pa.table({"id": [1, 1]})

    def cut_short():
        yield from rows.to_batches()
        raise ZeroDivisionError

    for table, mode in (("old", "replace"), ("new", "fail"), ("new", "append")):
        with pytest.raises((ZeroDivisionError, fastdatax.FastdataxError)):
            data = pa.RecordBatchReader.from_batches(rows.schema, cut_short())
            fastdatax.write(data, target.location, table, if_exists=mode)
        assert tables(target) == ["old"]
        with pytest.raises(fastdatax.FastdataxError):
            fastdatax.write(rows, target.location, table, if_exists=mode, key="id")
        assert (tables(target), list(target.rows("SELECT * FROM old"))) == (["old"], [(7,)])


def test_a_copy_that_cannot_create_every_table_creates_none(cli, new_database):
    source, target = new_database("sqlite"), new_database("mysql")
    columns = ", ".join(f"c{number} int" for number in range(1100))
    source.execute(f"CREATE TABLE a (id int); CREATE TABLE wide ({columns}); CREATE TABLE z (id int)")
    cli.copy(source, target).failed("Cannot create table wide")
    assert set(tables(target)) <= {"fastdatax_progress"}


@pytest.mark.parametrize("engine", ["mysql", "postgresql"])
def test_a_writers_refusal_leaves_no_table_of_ours(cli, new_database, engine):
    source, target = new_database("sqlite"), new_database(engine)
    source.execute("CREATE TABLE t (at int); CREATE TABLE u (id int); INSERT INTO t VALUES (1)")
    target.execute("CREATE TABLE t (at date)")
    before = tables(target)
    assert "--resume" not in cli.copy(source, target).failed().stderr
    assert tables(target) == before
