"""Finds out whether a session's wall clock names instants without ambiguity."""

import re

from fastdatax.connectors.mysql.connection import Connection

_OFFSET = re.compile(r"([+-])(\d\d?):(\d\d)")
# Not GMT: a host in London reports that all winter.
_ALWAYS_UTC = {"UTC", "ETC/UTC"}


def fixed_utc_offset(connection: Connection) -> int | None:
    """The seconds by which the session's zone is ahead of UTC, or None if that may depend on the date."""
    [(zone, host_zone)] = connection.run("SELECT @@session.time_zone, @@system_time_zone LIMIT 1")
    if offset := _OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups()
        return int(f"{sign}1") * (int(hours) * 3600 + int(minutes) * 60)
    return 0 if (host_zone if zone == "SYSTEM" else zone).upper() in _ALWAYS_UTC else None
