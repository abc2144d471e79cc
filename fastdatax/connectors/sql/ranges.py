"""Cuts a table into ranges of an integer key."""

from itertools import pairwise


def boundaries(low: int, high: int, count: int) -> list[int]:
    """The inner boundaries of DataX's `count` ranges, of which the first ones take the remainder."""
    count = max(1, min(count, high - low))
    width, wider = divmod(high - low, count)
    return [low + index * width + min(index, wider) for index in range(1, count)]


def range_conditions(key: str, low: int, high: int, count: int) -> list[str]:
    """Conditions of which every row meets exactly one, even a row that arrives outside `low` to `high`."""
    cuts = boundaries(low, high, count)
    if not cuts:
        return [f"{key} IS NOT NULL", f"{key} IS NULL"]
    inner = [f"{key} >= {start} AND {key} < {stop}" for start, stop in pairwise(cuts)]
    return [f"{key} < {cuts[0]}", *inner, f"{key} >= {cuts[-1]}", f"{key} IS NULL"]
