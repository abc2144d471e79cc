"""Makes tables of cases, and reads what `verify` reports of them."""

import pytest

ENGINES = ("mysql", "postgresql", "sqlite")


def slow(*values):
    """Parameters that only `make test-servers` runs."""
    return pytest.param(*values, marks=pytest.mark.releases)


def each_engine(first):
    """Parameters for all engines, of which the default suite takes one."""
    return [each if each == first else slow(each) for each in ENGINES]


def create(database, table, columns, *rows):
    """`columns` has the type for each name, after an `id`. Each row has the SQL of their values."""
    items = "".join(f", {name} {declared}" for name, declared in columns.items())
    database.execute(f"CREATE TABLE {table} (id int PRIMARY KEY{items})")
    for number, row in enumerate(rows, 1):
        database.execute(f"INSERT INTO {table} VALUES ({number}, {', '.join(map(str, row))})")


def part(cases, position):
    return {name: case[position] for name, case in cases.items()}


def tables(run):
    assert run.report["verify"], run.stderr
    return {table["table"]: table for table in run.report["verify"]["tables"]}


def changed(run, table="t"):
    """The columns that are named as changed."""
    return {cell["column"] for row in tables(run)[table]["examples"] for cell in row["cells"]}


def intended(run, table="t"):
    return {(each["column"], each["kind"]): each["count"] for each in tables(run)[table]["intended"]}


def output(run):
    return run.stdout + run.stderr


def assert_clean(run):
    assert run.status == 0, output(run)
    assert "No difference in" in output(run)
    assert not any(table["intended"] for table in tables(run).values()), output(run)
