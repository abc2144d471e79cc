"""Finds the variables that have no value where a job would take them for text, and so move other rows."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from fastdatax.config.secrets import names_a_secret, without_secrets
from fastdatax.config.variables import DOLLAR, Variables, how_to_set
from fastdatax.errors import ConfigError

_NAME = r"\$([A-Za-z_][A-Za-z0-9_]*+)"
# A variable, with nothing around it but the rest of a number or date: $day, $day 00:00:00, %$year-$month%.
_VALUE = rf"[\d :./%-]*{_NAME}(?:[\d :./%-]|\$\w+)*+"
_BRACED = (
    r"\$\{([\w.:+ -]+)\}",
    r"(?<![$\w])\$\{([A-Za-z_][\w.:+ -]*+)(?!\})",  # with no closing brace, or a scheduler's ${day,-1}
)
_IN_PATH = rf"(?<![^/=:_.*-]){_NAME}(?![$\w])"
_QUOTED = r"'(?:[^'\\]|\\.)*+'|\"[^\"]*\""
_COMPARED = r"(?i:[=<>]|\b(?:like|between|in\s*\())\s*"
_IN_SQL = (
    # The key of a JSON object, such as Mongo's '$oid', follows an arrow or comes before a colon.
    rf"(?<!->)(?<!->>)(?<!->\s)(?<!->>\s)'{_VALUE}'(?!\s*:[^:])",
    # Elsewhere double quotes are likelier to hold a column's name, such as "$browser".
    rf'(?<!-)(?<!->){_COMPARED}"{_VALUE}"',
)
_SEARCH_PATH = r"(?i)search_path|currentSchema"  # in which $user is PostgreSQL's own

_SQL_OPTIONS = {"where", "querySql", "preSql", "postSql", "session", "column", "expression", "filter"}
_VALUE_OPTIONS = {"value", "paras", "expr", "table", "where", "querySql", "preSql", "postSql"}
_PATH_OPTIONS = {"path", "fileName", "object", "jdbcUrl", "defaultFS", "bucket"}
_HADOOP_OPTIONS = "hadoopConfig"  # whose ${user.name} and the like are Hadoop's own


class UnsetVariables:
    """Refuses options that hold one. For a job that is only checked, it collects the `names` instead."""

    def __init__(self, variables: Variables, warn: Callable[[str], None]) -> None:
        self.names: set[str] = set()
        self._warn = warn
        self._variables = variables

    def check(self, options: object, path: str) -> None:
        """Given typed options, it passes over those that have no effect."""
        if not (unfilled := self._variables.unfilled):
            return
        for place, option, text in _texts(msgspec.to_builtins(options, enc_hook=str), path, ""):
            for name in _names(without_secrets(unfilled.get(text, "")), option):
                if self._variables.tolerates_unset:
                    self.names.add(name)
                elif option == "value" and getattr(options, "is_sample_data", False):
                    self._warn(f"${{{name}}} has no value and stays as it is; {how_to_set(name)} sets it")
                else:
                    raise ConfigError(
                        f"{place} uses the variable {name}, which has no value",
                        f"Set it with {how_to_set(name)}, or write {DOLLAR} for a plain dollar sign.",
                    )


def _texts(node: Any, path: str, option: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(node, dict):
        for key, value in node.items():
            if not (key == _HADOOP_OPTIONS or names_a_secret(key)):
                yield from _texts(value, f"{path}.{key}", key)
    elif isinstance(node, list | tuple):
        for position, item in enumerate(node):
            yield from _texts(item, f"{path}[{position}]", option)
    elif isinstance(node, str):
        yield path, option, node


def _names(text: str, option: str) -> list[str]:
    searches = [(rf"\A{_VALUE}\Z", text)] if option in _VALUE_OPTIONS else []
    if option in _PATH_OPTIONS:
        searches.append((_IN_PATH, text))
    if option in _SQL_OPTIONS:
        text = re.sub(rf"(?s)({_QUOTED})|--\s[^\n]*|/\*[^!+].*?\*/", lambda found: found[1] or " ", text)
        code = re.sub(rf"(?s){_QUOTED}|\$\$.*?\$\$", "0", text)
        searches += [*((pattern, text) for pattern in _IN_SQL), (rf"{_COMPARED}{_NAME}(?![$\w])", code)]
    searches += ((pattern, text) for pattern in _BRACED)
    names = [name for pattern, part in searches for name in re.findall(pattern, part)]
    return [name for name in names if not (name == "user" and re.search(_SEARCH_PATH, text))]
