import random

import pytest

from tests.splitting.plans import assert_balanced, plan_of, range_sizes
from tests.sqlite.files import Database


def sizes_of(database):
    return range_sizes(database, plan_of(database.reader(column=["n"], splitPk="n", splitFactor=2)))


@pytest.mark.parametrize("columns", ["k INTEGER PRIMARY KEY", "k", "_rowid_"])
def test_rowids_cut_evenly_whatever_their_gaps(tmp_path, columns):
    database = Database(tmp_path / "db", f"CREATE TABLE t (n INT, {columns})")
    database.insert("t", [(n, (n - 400) ** 5) for n in range(2000)])
    assert sizes_of(database) == [250] * 8


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le"])
@pytest.mark.parametrize("kind", ["", "TEXT COLLATE NOCASE", "NUMERIC"])
def test_a_table_without_rowid_is_cut_by_its_key(tmp_path, kind, encoding):
    rng = random.Random(kind)
    table = f"CREATE TABLE t (n INT, k {kind}, PRIMARY KEY (k, n)) WITHOUT ROWID"
    database = Database(tmp_path / "db", f"PRAGMA encoding = '{encoding}'; {table}")
    values = [7, 7, -(2**63), 0.1, "7", "", "a\0b", "A", "a", "'", "é", b"", b"\xff'"]
    database.insert("t", [(n, rng.choice(values)) for n in range(2000)])
    assert_balanced(sizes_of(database), 8)


def test_the_default_is_one_consistent_reader(tmp_path):
    database = Database(tmp_path / "db", "CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2), (3)")
    plan = plan_of(database.reader(splitPk="n"), consistency="snapshot")
    assert (len(plan.slices), plan.consistent, plan.align) == (1, True, None)
