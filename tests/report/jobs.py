"""Jobs whose bottleneck is known."""

import sqlite3
from contextlib import closing

from tests.jobs import connector

CONSTANTS = [{"type": "long", "value": 7}, {"type": "string", "value": "seven"}]


def generated(rows, columns=CONSTANTS):
    return connector("streamreader", sliceRecordCount=rows, column=columns)


def discarded(**options):
    return connector("streamwriter", print=False, **options)


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return f"jdbc:sqlite:{path}"
