"""Reads a file in DataX's JSON dialect as a tree whose scalars are all text.

DataX converts every value from its text, and `1.50` must keep its last digit, so numbers are quoted before
the JSON parser sees them. The same pass fills in variables, and evens out comments, quotes and commas.
"""

import re
from collections.abc import Iterator
from typing import Any

import orjson

from fastdatax.config.variables import VARIABLE, Variables
from fastdatax.errors import ConfigError

Tree = dict[str, Any]

MAX_CHARACTERS = 8 * 1024 * 1024
MAX_DEPTH = 64

_TOKEN = re.compile(
    r"""(?P<skipped> [\s,]++ | //[^\n]* | /\*.*?\*/ )
      | (?P<string> "(?:[^"\\]++|\\.)*+" | '(?:[^'\\]++|\\.)*+' )
      | (?P<mark> [{}\[\]:] )
      | (?P<variable> \$\{\w+\} | \$\w+ )
      | (?P<literal> (?: -?\d+(?:\.\d*)?(?:[eE][-+]?\d+)? | true | false ) (?![\w.-]) | \w+(?=\s*:) )
      | (?P<null> null\b )
      | (?P<unknown> . )""",
    re.VERBOSE | re.DOTALL,
)
_NEEDS_ESCAPE = re.compile(r"""\\.|["\x00-\x1f]""", re.DOTALL)


class _SyntaxError(Exception):
    def __init__(self, problem: str, offset: int) -> None:
        self.problem = problem
        self.offset = offset


def read_document(path: str, variables: Variables | None = None) -> Tree:
    text = _read_text(path)
    try:
        tree = _parse(text, variables or Variables({}))
    except _SyntaxError as error:
        line = text.count("\n", 0, error.offset) + 1
        column = error.offset - text.rfind("\n", 0, error.offset)
        # The text itself is left out, since it may be a password.
        raise ConfigError(
            f"{path} is not valid JSON at line {line}, column {column}: {error.problem}"
        ) from None
    if not isinstance(tree, dict):
        raise ConfigError(f"{path} is not a JSON object", 'A job file starts with {"job": {.')
    return tree


def overlay(base: Tree, top: Tree) -> Tree:
    """`top` laid over `base`, leaf by leaf."""
    merged = dict(base)
    for key, value in top.items():
        below = base.get(key)
        merged[key] = overlay(below, value) if isinstance(value, dict) and isinstance(below, dict) else value
    return merged


def _read_text(path: str) -> str:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}", "Check the path.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None
    if len(text) > MAX_CHARACTERS:
        raise ConfigError(
            f"{path} has more than {MAX_CHARACTERS:,} characters", "Split it into several jobs."
        )
    return text


def _parse(text: str, variables: Variables) -> Any:
    pieces: list[tuple[str, int]] = []
    depth = 0
    for token, offset in _strict_tokens(text, variables):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        if depth > MAX_DEPTH:
            raise _SyntaxError(f"it nests more than {MAX_DEPTH} levels deep", offset)
        follows_value = pieces and pieces[-1][0][-1] not in "{[:"
        pieces.append(("," + token if follows_value and token not in ("}", "]", ":") else token, offset))
    if not pieces:
        raise _SyntaxError("the file is empty", 0)
    try:
        return _without_nulls(orjson.loads("".join(token for token, _ in pieces)))
    except orjson.JSONDecodeError as error:
        remaining = error.pos
        for token, offset in pieces:
            remaining -= len(token)
            if remaining < 0:
                raise _SyntaxError(error.msg, offset) from None
        raise _SyntaxError("it ends before every { and [ is closed", len(text)) from None


def _strict_tokens(text: str, variables: Variables) -> Iterator[tuple[str, int]]:
    """Yields each token but commas as strict JSON, with its place in `text`."""
    for match in _TOKEN.finditer(text):
        token, offset = match[0], match.start()
        match match.lastgroup:
            case "mark" | "null":
                yield token, offset
            case "literal":
                yield f'"{token}"', offset
            case "string":
                content = _NEEDS_ESCAPE.sub(_strict_escape, token[1:-1])
                yield f'"{variables.substitute(content, _escaped)}"', offset
            case "variable":
                yield _unquoted_variable(token, offset, variables), offset
            case "unknown" if token in "\"'":
                raise _SyntaxError("a string is not closed; look for a missing quote here or above", offset)
            case "unknown":
                raise _SyntaxError("expected a number, true, false, null, or text in straight quotes", offset)


def _unquoted_variable(token: str, offset: int, variables: Variables) -> str:
    """One whole JSON value, so that a variable cannot change what stands around it."""
    match = VARIABLE.fullmatch(token)
    value = variables.value(match) if match else None
    if value is None:
        raise _SyntaxError(f'{token} has no value; give it one with -p "-D{token.strip("${}")}=…"', offset)
    if value.lstrip()[0] not in "[{\"'":
        return f'"{_escaped(value)}"'
    try:
        return orjson.dumps(_parse(value, Variables({}))).decode()
    except _SyntaxError as error:
        raise _SyntaxError(f"in the value of {token}, {error.problem}", offset) from None


def _strict_escape(match: re.Match[str]) -> str:
    if match[0] == "\\'":
        return "'"
    return match[0] if match[0].startswith("\\") else _escaped(match[0])


def _escaped(text: str) -> str:
    try:
        return orjson.dumps(text).decode()[1:-1]
    except orjson.JSONEncodeError:
        raise ConfigError("A value in -p is not UTF-8 text", "Run the command in a UTF-8 locale.") from None


def _without_nulls(node: Any) -> Any:
    """In DataX, null means that an option is absent."""
    if isinstance(node, dict):
        return {key: _without_nulls(value) for key, value in node.items() if value is not None}
    return [_without_nulls(item) for item in node] if isinstance(node, list) else node
