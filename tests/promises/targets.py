"""Accounts, catalog queries and waiting, for the tests of what a copy does to its target."""

import time
import uuid
from dataclasses import replace

from tests.servers import Database

PASSWORD = "Plain-pw-1"


class Account:
    """A login on a test database. In `grants`, {user} is its name and {db} the database's."""

    def __init__(self, database, grants=""):
        self.name = f"u{uuid.uuid4().hex[:10]}"
        is_mysql = database.server.scheme == "mysql"
        database.execute(
            f"CREATE USER {self.name} {'IDENTIFIED BY' if is_mysql else 'PASSWORD'} '{PASSWORD}'"
        )
        self._database = database
        self.server = replace(database.server, user=self.name, password=PASSWORD)
        self.location = Database(self.server, database.name, None).location
        if grants:
            self.grant(grants)

    def grant(self, sql):
        self._database.execute(sql.format(user=self.name, db=self._database.name))


def owner_of(database, schema=""):
    """A PostgreSQL account that is no superuser, and has made the schema."""
    owner = Account(database, "GRANT CREATE ON SCHEMA public TO {user}")
    database.execute(f"SET ROLE {owner.name}; {schema}; RESET ROLE")
    return owner


def tables(database):
    if not isinstance(database, Database):
        sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    elif database.server.scheme == "mysql":
        sql = "SHOW TABLES"
    else:
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    return sorted(row[0] for row in database.rows(sql))


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def line_with(process, phrase):
    """Reads a running command's messages up to one that holds the phrase."""
    return next(line for line in process.stderr if phrase in line)
