"""A location or a pattern is understood or refused. None is taken for something else."""

import os
import subprocess
from json import dumps

import pyarrow as pa
import pytest

import fastdatax
from tests.jobs import COMMAND, connector, discard, job

SECRET = "hunter2"
NO_PATHS = [
    f"host=db password={SECRET} dbname=shop",
    "host=db dbname=shop",
    "dbname=shop",
    f"Server=db;Database=shop;Uid=app;Pwd={SECRET}/x;",
    f"Driver={{MySQL}};PWD={SECRET}",
    "Data Source=shop.db",
    "app@db:5432/shop",
    "app@db/shop",
    "db:5432/shop",
    "localhost/shop",
    f"app:{SECRET}@tcp(db)/shop",
    f"app:{SECRET}/x@db/shop",
    f"scott/{SECRET}@orcl",
    f"//app:{SECRET}@db/shop",
    f"postgresq://app:{SECRET}@db/shop",
    f"postgresql//app:{SECRET}@db/shop",
    "postgresql//db/shop",
    f"postgresql:/app:{SECRET}@db/shop",
    f"postgresql://db/shop;user=app;password={SECRET}",
    f"sftp:/app:{SECRET}@db/out",
    f"s3://bucket/out?secret={SECRET}",
    "s3:/bucket/out",
    "sqlite3:shop.db",
    f"sqlite://app:{SECRET}@/shop.db",
    "shop.db?mode=ro",
    "$DATABASE_URL",
    "-",
]


@pytest.fixture
def shop(new_database, tmp_path, monkeypatch):
    """A SQLite file, with an empty working folder beside it."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("FASTDATAX_STATE_DIR", str(tmp_path / "state"))
    database = new_database("sqlite")
    database.execute("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1)")
    return database


def refusal(call, *arguments, **keywords):
    with pytest.raises(fastdatax.ConfigError) as raised:
        call(*arguments, **keywords)
    assert SECRET not in f"{raised.value!r} {raised.value.result}"
    return str(raised.value)


def test_a_connection_string_is_no_folder(shop):
    for text in NO_PATHS:
        assert refusal(fastdatax.copy, shop.location, text).startswith("The target "), text
    assert refusal(fastdatax.verify, NO_PATHS[0], shop.location).startswith("The source ")
    assert refusal(fastdatax.read, NO_PATHS[0], "t").startswith("The source ")
    assert refusal(fastdatax.write, pa.table({"id": [1]}), NO_PATHS[0], "t").startswith("The target ")
    assert os.listdir() == []


def test_the_command_does_not_repeat_it(cli, shop):
    run = cli.copy(shop, NO_PATHS[0]).failed("not a location", "write ./ before it")
    assert SECRET not in run.stderr + dumps(run.report)


def test_unusual_paths_are_still_paths(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    os.mkdir("exports")
    paths = ("dt=2024/host=a", "host=a/dt=2024", "at-10:30:00", "v@2024", "exports/a@b.org", "./a@db:1/x")
    for path in paths:
        assert os.path.abspath(path) in fastdatax.copy(shop.location, path, dry_run=True).target
    assert fastdatax.copy(shop.location, "~/out", dry_run=True).target == str(tmp_path / "out")


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("postgresql://db/shop?shema=x", "currentSchema"),
        ("postgresql://db/shop?colour=red", "use one of"),
        ("postgresql://db/shop?port=5433", "before the question mark"),
        ("mysql://db/shop?schema=x", "use one of"),
        ("mysql://db/shop?ssl_verify_identity=true", "sslMode"),
        ("mysql://db/shop?useUnicode=true;sslMode=REQUIRED", "Put & between"),
        (f"mysql://db/shop?password=a&{SECRET}", "%26"),
        ("sqlite:///new.db?foreign_key=on", "foreign_keys"),
        (f"sqlite:///new.db?key={SECRET}", "encrypted"),
    ],
)
def test_an_unknown_option_is_refused(shop, url, advice):
    assert advice in refusal(fastdatax.copy, shop.location, url)


@pytest.mark.parametrize("engine", ["mysql", "postgresql"])
def test_options_that_tune_another_driver_pass(shop, new_database, engine):
    target = new_database(engine)
    fastdatax.copy(shop.location, f"{target.location}?useUnicode=true&characterEncoding=utf8&useSSL=false")
    assert list(target.rows("SELECT id FROM t")) == [(1,)]


def test_a_job_keeps_its_options_but_for_near_misses_and_unsafe_ones(tmp_path):
    cases = {
        "mysql://db/shop?useUnicode=true&someVendorOption=1&tls=false&enabledTLSProtocols=TLSv1.2": "ok",
        "postgresql://db/shop?stringtype=unspecified&useSSL=false&loginTimeout=5": "ok",
        "mysql://db/shop?ssl-mode=REQUIRED": "Did you mean sslMode?",
        "mysql://db/shop?requireSLL=true": "Did you mean requireSSL?",
        "mysql://db/shop?tls=true": "Ask for TLS",
        "mysql://db/shop?zeroDateTimeBehavior=convertToNul": "convertToNull",
        "mysql://db/shop?forceConnectionTimeZoneToSession=true": "time_zone",
        "postgresql://db/shop?currentShema=sales": "Did you mean currentSchema?",
        "postgresql://db/shop?searchpath=sales": "Did you mean currentSchema?",
        "postgresql://db/shop?host=other": "before the question mark",
    }
    for number, url in enumerate(cases):
        connection = [{"jdbcUrl": [f"jdbc:{url}"], "table": ["t"]}]
        reader = connector(f"{url.partition(':')[0]}reader", column=["id"], connection=connection)
        (tmp_path / f"{number}.json").write_text(dumps(job(reader, discard())))
    done = subprocess.run([COMMAND, "check", "--offline", tmp_path], capture_output=True, text=True)
    verdicts = done.stdout.replace("\n    ", " ").splitlines()[:-1]
    for (url, expected), verdict in zip(cases.items(), verdicts, strict=True):
        assert verdict.startswith("ok: ") if expected == "ok" else expected in verdict, url


@pytest.mark.parametrize("engine", ["mysql", "postgresql", "sqlite"])
def test_patterns_match_qualified_names_and_must_match_something(cli, new_database, engine, tmp_path):
    source, target = new_database(engine), new_database("sqlite")
    for name in ("actor", "secrets", "people"):
        source.execute(f"CREATE TABLE {name} (id int PRIMARY KEY)")
    source.execute("CREATE VIEW totals AS SELECT 1 AS n")
    schema = {"postgresql": "public", "sqlite": "main"}.get(engine) or source.name
    tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
    cli.copy(source, target, "--exclude", "secret").failed("--exclude secret matches no", "mean secrets?")
    assert "matches no" in refusal(fastdatax.verify, source.location, target.location, exclude="secret")
    assert target.rows(tables) == []
    flags = ("--exclude", f"{schema}.secrets", "--exclude", "p*", "--exclude", "totals")
    cli.copy(source, target, "--table", f"{schema}.*", *flags).succeeded()
    assert target.rows(tables) == [("actor",)]
    cli.verify(source, target, "--table", f"{schema}.actor").succeeded()
    assert fastdatax.read(source.location, f"{schema}.actor").read_all().column_names == ["id"]
