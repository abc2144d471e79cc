"""Reads an account's privileges from SHOW GRANTS."""

import re
from collections.abc import Iterable

_LINE = re.compile(r"(?P<verb>GRANT|REVOKE) (?P<privileges>.+?) ON (?P<scope>.+?) (?:TO|FROM) ")


def grants_trigger(grants: Iterable[str], schema: str, table: str) -> bool:
    """Errs towards False, as for a grant on a pattern of names."""
    scopes = {"*.*", f"{schema}.*", f"{schema}.{table}"}
    verbs = {
        line["verb"]
        for line in filter(None, map(_LINE.match, grants))
        if re.sub(r'[`"\\]', "", line["scope"]) in scopes
        and {"TRIGGER", "ALL PRIVILEGES"}.intersection(line["privileges"].split(", "))
    }
    return verbs == {"GRANT"}
