import random
import sqlite3
from contextlib import closing
from itertools import pairwise

import pytest

from fastdatax.connectors.columns import Column, Kind
from fastdatax.connectors.sql.ranges import boundaries, range_conditions
from fastdatax.connectors.sql.widening import widen


def test_ranges_are_as_even_as_can_be():
    rng = random.Random(1)
    for _ in range(2000):
        low, high = sorted(rng.randint(-(2 ** rng.randint(0, 63)), 2 ** rng.randint(0, 64)) for _ in "ab")
        count = rng.randint(1, 50)
        widths = [stop - start for start, stop in pairwise([low, *boundaries(low, high, count), high])]
        assert len(widths) == max(1, min(count, high - low))
        assert widths == sorted(widths, reverse=True)
        assert widths[0] - widths[-1] <= 1


def test_every_key_meets_exactly_one_condition():
    rng = random.Random(2)
    with closing(sqlite3.connect(":memory:")) as database:
        for _ in range(300):
            limit = 2 ** rng.randint(1, 62)
            low, high = sorted(rng.randint(-limit, limit) for _ in "ab")
            count = rng.randint(1, 20)
            matches = " + ".join(f"(({part}) IS TRUE)" for part in range_conditions("?1", low, high, count))
            near = [edge + step for edge in (low, *boundaries(low, high, count), high) for step in (-1, 0, 1)]
            for key in (None, -(2**63), 2**63 - 1, *near):
                assert database.execute(f"SELECT {matches}", [key]).fetchone() == (1,)


@pytest.mark.parametrize(
    ("first", "second", "wide"),
    [
        ((Kind.INT8,), (Kind.UINT8,), (Kind.INT16,)),
        ((Kind.UINT32,), (Kind.UINT64,), (Kind.UINT64,)),
        ((Kind.INT8,), (Kind.UINT64,), (Kind.DECIMAL, 20, 0)),
        ((Kind.DECIMAL, 10, 2), (Kind.DECIMAL, 6, 4), (Kind.DECIMAL, 12, 4)),
        ((Kind.INT32,), (Kind.DECIMAL, 6, 4), (Kind.DECIMAL, 14, 4)),
        ((Kind.FLOAT32,), (Kind.FLOAT64,), (Kind.FLOAT64,)),
        ((Kind.DATE,), (Kind.DATETIME, 0, 3), (Kind.DATETIME, 0, 3)),
        ((Kind.INT64,), (Kind.FLOAT64,), None),
        ((Kind.DECIMAL, 65, 0), (Kind.DECIMAL, 65, 30), None),
    ],
)
def test_widening_holds_both_types(first, second, wide):
    first, second = Column("c", *first), Column("c", *second)
    assert widen(first, second) == widen(second, first) == (wide and Column("c", *wide))


def test_the_opaque_form_needs_one_native_type():
    short, long = (Column("c", Kind.TEXT, native_type=name, other_kinds=(Kind.OPAQUE,)) for name in "ab")
    assert widen(short, short).other_kinds == (Kind.OPAQUE,)
    assert widen(short, long).other_kinds == ()
