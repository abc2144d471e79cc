"""How rows are connected across MySQL's tables and views."""

import os
from collections.abc import Iterable
from contextlib import suppress

from fastdatax.connectors.sql.dialect import Dialect
from fastdatax.connectors.sql.own_source import Identity, Lineage
from fastdatax.errors import ConfigError

_DEFINITION = (
    "SELECT VIEW_DEFINITION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}"
)
# Only the table's own database is searched, since MariaDB opens every table in the ones that it looks at.
_REFERRERS = """
SELECT TABLE_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS
WHERE CONSTRAINT_SCHEMA = {0} AND UNIQUE_CONSTRAINT_SCHEMA = {0} AND REFERENCED_TABLE_NAME = {1}
  AND DELETE_RULE = 'CASCADE' AND @@foreign_key_checks
"""


class MysqlLineage(Lineage):
    can_try = True
    trial_limit = " LIMIT 10000"

    def is_same(self, database: Dialect, other: Dialect) -> bool:
        lock = f"'fastdatax {os.urandom(16).hex()}'"
        with suppress(ConfigError):  # some clusters and proxies have no such locks
            database.query(f"DO GET_LOCK({lock}, 0)")
            holders = other.query(f"SELECT IS_USED_LOCK({lock})")
            database.query(f"DO RELEASE_LOCK({lock})")
            return holders[0][0] is not None
        return False

    def definition(self, database: Dialect, table: Identity) -> str | None:
        found = database.query(_DEFINITION.format(*map(_literal, table[1:])))
        return (found[0][0] or "") if found else None

    def referrers(self, database: Dialect, table: Identity, by_any_key: bool) -> Iterable[Identity]:
        return [
            (*table[:-1], name) for (name,) in database.query(_REFERRERS.format(*map(_literal, table[1:])))
        ]


def _literal(name: str) -> str:
    """Means the same in every sql_mode."""
    return f"_utf8mb4 x'{name.encode().hex()}'"
