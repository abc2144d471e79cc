"""Lifts the defaults of a MySQL server or account that would cut a statement short, or change its result."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import pymysql

from fastdatax.connectors.mysql.server_version import version_numbers

Variables = Mapping[str, int | str]  # each value as SQL

_LONGEST_SECONDS = 2_147_483  # the most that Windows allows

# A throttled job, or a slow other side, leaves the server waiting.
# A sql_select_limit would end a result early, and without a word.
FOR_READING = {
    "net_write_timeout": _LONGEST_SECONDS,
    "wait_timeout": _LONGEST_SECONDS,
    "sql_select_limit": 2**63 - 1,
}
_SHARED = {
    **FOR_READING,
    "sql_big_selects": 1,  # lifts max_join_size
    "sql_safe_updates": 0,  # refuses a DELETE with no key, which keeping progress needs
    "group_concat_max_len": 1 << 30,
    # The driver goes by the server's status flag, which misses a global default and init_connect.
    "autocommit": 1,
    "completion_type": 0,  # otherwise COMMIT begins a transaction, or hangs up
}
# Not 0, which some relatives take for no time at all.
_MYSQL = {"max_execution_time": _LONGEST_SECONDS * 1000}
_MARIADB = {
    "max_statement_time": 0,
    "idle_transaction_timeout": 0,
    "idle_readonly_transaction_timeout": 0,
    "idle_write_transaction_timeout": 0,
}


def lift_limits(run: Callable[[str], object], is_mariadb: bool, more: Variables) -> None:
    """Sets each variable that the server has. A relative or a proxy may lack some."""
    variables = {**_SHARED, **(_MARIADB if is_mariadb else _MYSQL), **more}
    try:
        run(set_statement(variables))
    except pymysql.Error:
        for name, value in variables.items():
            with suppress(pymysql.Error):
                run(set_statement({name: value}))


def no_dirty_reads(is_mariadb: bool) -> Variables:
    """Raises the isolation level if it would show rows that are not committed."""
    name = "tx_isolation" if is_mariadb else "transaction_isolation"
    return {name: f"IF(@@{name} = 'READ-UNCOMMITTED', 'READ-COMMITTED', @@{name})"}


def no_hidden_keys(version: str) -> Variables:
    """Shows the primary key that MySQL gives a table without one, which the catalogue may leave out."""
    can_hide = "mariadb" not in version.lower() and version_numbers(version) >= (8, 0, 30)
    return {"show_gipk_in_create_table_and_information_schema": 1} if can_hide else {}


def set_statement(variables: Variables) -> str:
    return "SET " + ", ".join(f"{name} = {value}" for name, value in variables.items())
