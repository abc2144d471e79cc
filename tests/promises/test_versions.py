"""Copies between versions and flavours of one engine."""

import pytest

from tests.migrate.databases.test_types import TYPES
from tests.promises.test_not_carried import account, listed, missing

pytestmark = pytest.mark.releases


@pytest.mark.parametrize(
    ("origin", "release"), [("postgresql-11", "postgresql"), ("postgresql", "postgresql-11")]
)
def test_postgresql_11_is_a_source_and_a_target(cli, new_database, origin, release):
    source, target = new_database(origin), new_database(release)
    source.execute("""
        CREATE TABLE people (id serial PRIMARY KEY, name text NOT NULL UNIQUE);
        CREATE TABLE visits (person int REFERENCES people, day date) PARTITION BY RANGE (day);
        CREATE TABLE all_visits PARTITION OF visits DEFAULT;
        INSERT INTO people (name) VALUES ('ann'); INSERT INTO visits VALUES (1, '2030-01-02')
    """)
    for mode in ("fail", "replace"):
        cli.copy(source, target, "--verify", "--if-exists", mode).succeeded()
    assert target.rows("SELECT name, day::text FROM people JOIN visits ON person = id") == [
        ("ann", "2030-01-02")
    ]
    assert target.rows("INSERT INTO people (name) VALUES ('bob') RETURNING id") == [(2,)]


def pairs(*names):
    return [(first, second) for first in names for second in names if first != second]


def copied(cli, source, target):
    """Copies, and then replaces that copy. Gives what is not carried."""
    first = listed(cli.copy(source, target, "--verify"))
    cli.copy(source, target, "--verify", "--if-exists", "replace").succeeded()
    return first


@pytest.mark.parametrize(
    ("origin", "engine"),
    [
        *pairs("mariadb", "mysql-9", "mysql-5.7"),
        *pairs("mariadb", "mysql-8.4"),
        *pairs("postgresql-18", "postgresql", "postgresql-11"),
    ],
)
def test_every_type(cli, new_database, origin, engine):
    source, target = new_database(origin), new_database(engine)
    types = {
        declared: values
        for declared, values in TYPES[source.server.scheme].items()
        if origin != "postgresql-11" or not ("-2)" in declared or "gen_random_uuid" in declared)
    }
    columns = ", ".join(f"c{number} {declared}" for number, declared in enumerate(types))
    source.execute(f"CREATE TABLE t (id int PRIMARY KEY, {columns})")
    for number, values in enumerate([*zip(*types.values(), strict=True), ["NULL"] * len(types)]):
        source.execute(f"INSERT INTO t VALUES ({number}, {', '.join(values)})")
    listed(cli.copy(source, target, "--verify"))
    # Servers print floats and JSON each in their own way.
    names = [
        f"c{at}"
        for at, declared in enumerate(types)
        if not declared.startswith(("json", "real", "float", "double"))
    ]
    as_text = "{}::text" if source.server.scheme == "postgresql" else "cast({} AS binary)"
    rows = f"SELECT {', '.join(map(as_text.format, names))} FROM t ORDER BY id"
    assert target.rows(rows) == source.rows(rows)
    target.execute("INSERT INTO t (id) VALUES (9)")


@pytest.mark.parametrize("engine", ["mysql-9", "mysql-8.4", "mysql-5.7"])
def test_from_mariadb_to_mysql(cli, new_database, engine):
    source, target = new_database("mariadb"), new_database(engine)
    source.execute("""
        CREATE TABLE t (
            id int PRIMARY KEY, body text NOT NULL DEFAULT '', doc json DEFAULT '{}',
            day date DEFAULT current_date,
            code char(36) DEFAULT uuid(), own uuid DEFAULT sys_guid(), host inet6, old inet4,
            word text UNIQUE,
            seen datetime(3) DEFAULT now(3) ON UPDATE now(3), stamp date DEFAULT now(),
            n int DEFAULT (id + 1),
            packed text COMPRESSED, shy int INVISIBLE, low int CHECK (low < id), age int AS (year(now())),
            name varchar(9) COLLATE utf8mb4_uca1400_ai_ci, KEY unused (low) IGNORED, FULLTEXT (body),
            CHECK (id > 0), CONSTRAINT positive CHECK (n > 0)
        ) PAGE_COMPRESSED = 1;
        CREATE TABLE u (id int, CHECK (id > 0), CONSTRAINT positive CHECK (id <> 7)) ENGINE = Aria;
        CREATE TABLE history (id int PRIMARY KEY, since timestamp(6) AS ROW START,
            until timestamp(6) AS ROW END,
            PERIOD FOR SYSTEM_TIME (since, until)) WITH SYSTEM VERSIONING;
        CREATE TABLE rooms (id int, a date, b date, PERIOD FOR stay (a, b),
            UNIQUE once (id, stay WITHOUT OVERLAPS));
        INSERT INTO t (id, host, old, word, packed) VALUES (1, '::1', '1.2.3.4', repeat('x', 5000), 'p');
        INSERT INTO history (id) VALUES (1)
    """)
    phrases = copied(cli, source, target)
    assert not missing(
        phrases,
        "type uuid (it becomes char(36)) in column own",
        "type inet6",
        "the default sys_guid() of column own",
        "the uniqueness of unique index word",
        "the expression of generated column age",
        "collation utf8mb4_uca1400_ai_ci",
        "the history of table history",
        "unique index once of table rooms",
    )
    rows = "SELECT id, body, doc, day, code, own, host, old, word, seen, packed, age FROM t"
    assert target.rows(rows) == source.rows(rows)
    if engine == "mysql-5.7":
        assert not missing(phrases, "the default '' of column body", "check positive of table u", "INVISIBLE")
        return
    target.execute("INSERT INTO t (id) VALUES (2)")
    assert target.rows("SELECT body, doc, day = curdate(), length(code), n FROM t WHERE id = 2") == [
        ("", "{}", 1, 36, 3)
    ]
    for breach in (
        "t (id, low) VALUES (3, 4)",
        "t (id, doc) VALUES (3, '{')",
        "u VALUES (7)",
        "u VALUES (0)",
    ):
        with pytest.raises(Exception, match="Check constraint"):
            target.execute(f"INSERT INTO {breach}")


def test_mariadbs_own_types_need_no_temporary_table(cli, new_database):
    source, target = new_database("mariadb"), new_database("mysql-9")
    source.execute("""
        CREATE TABLE t (id uuid DEFAULT uuid() PRIMARY KEY, word text DEFAULT '' UNIQUE);
        INSERT INTO t () VALUES ()
    """)
    rights = f"SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, INDEX ON {target.name}.*"
    with account(target, rights) as (_, location):
        assert not missing(listed(cli.copy(source, location, "--verify")), "type uuid", "the uniqueness")
    assert target.rows("SELECT * FROM t") == source.rows("SELECT * FROM t")


@pytest.mark.parametrize("engine", ["mariadb", "mysql-5.7", "mysql-9"])
def test_from_mysql_9(cli, new_database, engine):
    source, target = new_database("mysql-9"), new_database(engine)
    source.execute(f"""
        CREATE TABLESPACE {source.name};
        CREATE TABLE t (
            id int PRIMARY KEY, doc json DEFAULT (json_array()), word varchar(9), shy int INVISIBLE,
            code binary(16) DEFAULT (uuid_to_bin(uuid())), twice int AS (id * 2) STORED NOT NULL,
            inner_id varchar(9) AS (doc ->> '$.id'), spot point SRID 4326, shapes geomcollection,
            near vector(2),
            UNIQUE KEY lowered ((lower(word))), KEY unused (word DESC) INVISIBLE,
            FULLTEXT KEY grams (word) WITH PARSER ngram,
            CONSTRAINT idle CHECK (id > 5) NOT ENFORCED, CONSTRAINT known CHECK (word IN ('it''s', 'é'))
        ) TABLESPACE {source.name};
        CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY HASH (id) PARTITIONS 2;
        INSERT INTO t (id, word, near) VALUES (1, 'it''s', string_to_vector('[1, 2]'))
    """)
    phrases = copied(cli, source, target)
    assert target.rows("SELECT id, word, twice, hex(near) FROM t") == [(1, "it's", 2, "0000803F00000040")]
    if engine == "mysql-9":
        assert phrases == [f"the option TABLESPACE `{source.name}` of table t"]
    else:
        wanted = ("TABLESPACE", "check idle", "unique index lowered", "type vector", "of column code", "SRID")
        assert not missing(phrases, *wanted)
    assert bool(missing(phrases, "check known")) == (engine != "mysql-5.7")
    target.execute("INSERT INTO t (id, word) VALUES (2, 'é')")


@pytest.mark.parametrize("engine", ["mysql-9", "mariadb"])
def test_the_collations_that_mysql_5_7_leaves_unsaid(cli, new_database, engine):
    source, target = new_database("mysql-5.7"), new_database(engine)
    source.execute("""
        CREATE TABLE t (word varchar(5) PRIMARY KEY) CHARSET utf8mb4; INSERT INTO t VALUES ('ss'), ('ß');
        CREATE TABLE u (word varchar(5) CHARSET utf8mb4, old text CHARSET utf8) CHARSET latin1
    """)
    assert copied(cli, source, target) == []
    found = "SELECT collation_name FROM information_schema.columns WHERE table_schema = database()"
    assert sorted(target.rows(found)) == [("utf8mb3_general_ci",), *[("utf8mb4_general_ci",)] * 2]


def test_from_postgresql_to_mysql_5_7(cli, new_database):
    source, target = new_database("postgresql"), new_database("mysql-5.7")
    source.execute("""
        CREATE TABLE t (id serial PRIMARY KEY, at timestamptz DEFAULT now(), body text DEFAULT '',
            day date DEFAULT current_date, local timestamp DEFAULT now(), word varchar(5) DEFAULT '😀');
        INSERT INTO t DEFAULT VALUES
    """)
    phrases = copied(cli, source, target)
    assert [phrase.split()[-4] for phrase in phrases] == ["at", "body", "day"]
    target.execute("INSERT INTO t () VALUES ()")
    assert target.rows("SELECT id, word, local IS NULL FROM t") == [(1, "😀", 0), (2, "😀", 0)]


@pytest.mark.parametrize("engine", ["postgresql-18", "postgresql-17", "postgresql-11", "mysql-9"])
def test_from_postgresql_18(cli, new_database, engine):
    source, target = new_database("postgresql-18"), new_database(engine)
    source.execute("""
        CREATE EXTENSION btree_gist;
        CREATE TABLE rooms (id int, during daterange, PRIMARY KEY (id, during WITHOUT OVERLAPS));
        CREATE TABLE people (id int PRIMARY KEY, code uuid DEFAULT uuidv7(),
            name text CONSTRAINT named NOT NULL,
            twice int GENERATED ALWAYS AS (id * 2) VIRTUAL, mail text UNIQUE NULLS NOT DISTINCT, doc text,
            spans int4multirange, CONSTRAINT idle CHECK (id > 5) NOT ENFORCED,
            CONSTRAINT valid CHECK (doc IS JSON)
        ) WITH (fillfactor = 70, autovacuum_vacuum_max_threshold = 5);
        CREATE INDEX folded ON people (casefold(name));
        CREATE INDEX lean ON people (name) WITH (deduplicate_items = off);
        CREATE INDEX sorted ON people (name COLLATE pg_unicode_fast);
        CREATE TABLE stays (room int, during daterange, person int, ghost int, late int,
            CONSTRAINT covered FOREIGN KEY (room, PERIOD during) REFERENCES rooms (id, PERIOD during),
            CONSTRAINT cleared FOREIGN KEY (person) REFERENCES people ON DELETE SET NULL (person),
            CONSTRAINT loose FOREIGN KEY (ghost) REFERENCES people NOT ENFORCED);
        INSERT INTO rooms VALUES (1, '[2030-01-01,2030-02-01)'), (1, '[2030-02-01,2030-03-01)');
        INSERT INTO people (id, name, spans) VALUES (1, 'ann', '{[1,2)}');
        INSERT INTO stays VALUES (1, '[2030-01-20,2030-02-03)', 1, 99, NULL);
        ALTER TABLE stays ADD CONSTRAINT given NOT NULL late NOT VALID
    """)
    phrases = copied(cli, source, target)
    assert target.rows("SELECT twice, late, ghost FROM people, stays") == [(2, None, 99)]
    target.execute("INSERT INTO stays (ghost, late) VALUES (98, 1)")
    if engine == "postgresql-18":
        assert phrases == []
        constraints = """
            SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint
            WHERE connamespace = 'public'::regnamespace AND conname !~ '_not_null$' ORDER BY 1
        """
        assert target.rows(constraints) == source.rows(constraints)
        assert target.rows("SELECT attgenerated FROM pg_attribute WHERE attname = 'twice'") == [("v",)]
        return
    wanted = (
        "column twice",
        "uuidv7()",
        "check idle",
        "index folded",
        "key covered",
        "key loose",
        "table rooms",
    )
    assert not missing(phrases, *wanted)
    if engine != "mysql-9":
        for breach in ("rooms VALUES (1, '[2030-01-05,2030-01-06)')", "stays (late) VALUES (NULL)"):
            with pytest.raises(Exception, match="violates"):
                target.execute(f"INSERT INTO {breach}")
