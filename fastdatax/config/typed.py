"""Turns a tree into typed options, in the user's terms when it does not fit."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from fastdatax.connectors.contract import Options
from fastdatax.errors import ConfigError

OptionsT = TypeVar("OptionsT", bound=Options)

_NEAR_MISS_RATIO = 0.8
_TYPE_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "str": "a single value",
    "array": "a list in [ ]",
    "object": "an object in { }",
}


def convert(tree: Any, options_type: type[OptionsT], path: str, warn: Callable[[str], None]) -> OptionsT:
    _check_keys(tree, inspect.type_info(options_type), path, warn)
    try:
        return msgspec.convert(tree, options_type, strict=False)
    except msgspec.ValidationError as error:
        problem, _, location = str(error).partition(" - at `$")
        where = (path + location.rstrip("`")).lstrip(".") or "The job file"
        raise ConfigError(f"{where}: {_in_plain_words(problem)}") from None


def _in_plain_words(problem: str) -> str:
    if missing := re.fullmatch(r"Object missing required field `(.+)`", problem):
        return f'"{missing[1]}" is required'
    if expected := re.fullmatch(r"Expected `(.+?)`(.*?)(, got `.+`)?", problem):
        kinds = [_TYPE_WORDS.get(kind, kind) for kind in expected[1].split(" | ") if kind != "null"]
        return f"must be {' or '.join(kinds)}{expected[2]}"
    return problem


def _check_keys(node: Any, expected: inspect.Type, path: str, warn: Callable[[str], None]) -> None:
    if isinstance(expected, inspect.UnionType):
        for choice in expected.types:
            _check_keys(node, choice, path, warn)
    elif isinstance(expected, inspect.LiteralType) and node not in expected.values:
        raise ConfigError(f"{path}: must be one of {', '.join(map(str, expected.values))}")
    elif isinstance(expected, inspect.CollectionType) and isinstance(node, list):
        for position, item in enumerate(node):
            _check_keys(item, expected.item_type, f"{path}[{position}]", warn)
    elif isinstance(expected, inspect.StructType) and isinstance(node, dict):
        fields = {field.encode_name: field.type for field in expected.fields}
        for key, value in node.items():
            key_path = f"{path}.{key}".lstrip(".")
            if key in fields:
                _check_keys(value, fields[key], key_path, warn)
            elif key not in getattr(expected.cls, "ignored", ()):
                _refuse_near_miss(key, [name for name in fields if name not in node], key_path)
                warn(f"{key_path} is not an option, and has no effect")


def _refuse_near_miss(key: str, unused_options: list[str], key_path: str) -> None:
    """A misspelt `where` would otherwise copy the whole table."""
    from difflib import get_close_matches

    by_folded_name = {name.casefold(): name for name in unused_options}
    for close in get_close_matches(key.casefold(), by_folded_name, n=1, cutoff=_NEAR_MISS_RATIO):
        raise ConfigError(f"{key_path} is not an option", f'Did you mean "{by_folded_name[close]}"?')
