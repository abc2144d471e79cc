"""A transformer never takes a wall clock for one of another zone."""

from pathlib import Path

import pytest

import fastdatax
from tests.jobs import job

ROOT = Path(__file__).parents[2]
NOON_UTC = 1704110400


def test_a_filter_on_a_mysql_timestamp_needs_the_sessions_zone(cli, new_database):
    database = new_database("mysql")
    database.execute("CREATE TABLE source (id int, at timestamp NULL)")
    database.execute("CREATE TABLE target (id int, at datetime)")
    database.execute("INSERT INTO target VALUES (9, NULL)")
    times = (f"FROM_UNIXTIME({NOON_UTC + seconds})" for seconds in (-60, 60))
    database.execute("INSERT INTO source VALUES (1, {}), (2, {})".format(*times))
    reader = database.reader("source", session=["SET time_zone = '+02:00'"])
    definition = job(reader, database.writer("target", preSql=["DELETE FROM target"]))
    step = {"name": "dx_filter", "parameter": {"columnIndex": 1, "paras": ["<", NOON_UTC * 1000]}}
    definition["job"]["content"][0]["transformer"] = [step]
    cli.run(definition).failed("would shift the times of column at", "UTC+02:00")
    assert list(database.rows("SELECT id FROM target")) == [(9,)]
    cli.run(definition | {"common": {"column": {"timeZone": "GMT+2"}}}).succeeded()
    assert list(database.rows("SELECT id FROM target")) == [(2,)]


def unchanged(batch):
    return batch


@pytest.mark.parametrize(
    "step",
    [
        {"name": "dx_sql", "parameter": {"column": [{"name": "at", "expression": "COALESCE(at, at)"}]}},
        {"name": "dx_python", "parameter": {"function": f"{__name__}:unchanged", "path": str(ROOT)}},
    ],
    ids=["sql", "python"],
)
def test_a_returned_timestamp_keeps_its_instant_or_its_wall_clock(new_database, step):
    database = new_database("mysql")
    database.execute(
        "CREATE TABLE source (at timestamp NULL); CREATE TABLE instant (at timestamp NULL);"
        "CREATE TABLE clock (at datetime); CREATE TABLE words (at text);"
        f"INSERT INTO source VALUES (FROM_UNIXTIME({NOON_UTC}))"
    )

    def run(table, zone):
        reader = database.reader("source", session=["SET time_zone = '+02:00'"])
        definition = job(reader, database.writer(table)) | {"common": {"column": {"timeZone": zone}}}
        definition["job"]["content"][0]["transformer"] = [step]
        fastdatax.run(definition)

    for table in ("clock", "words"):
        with pytest.raises(fastdatax.ConfigError, match="would shift the times of column at"):
            run(table, "GMT+8")
    run("clock", "GMT+2")
    run("instant", "GMT+8")
    assert database.rows("SELECT CAST(at AS char) FROM clock") == [("2024-01-01 14:00:00",)]
    assert database.rows("SELECT UNIX_TIMESTAMP(at) FROM instant") == [(NOON_UTC,)]
