"""The `${name}` and `$name` variables of a job file."""

import re
from collections.abc import Callable, Mapping

from fastdatax.errors import ConfigError

VARIABLE = re.compile(r"\$\{(?P<braced>\w+)\}|\$(?P<bare>\w+)", re.ASCII)


def parse_params(text: str) -> dict[str, str]:
    """Reads `-Dname=value` items, quoted as in a shell but never run by one."""
    import shlex

    remedy = """Write -p "-Dname=value -Dother='two words'"."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise ConfigError(f"-p cannot be split into words: {error}", remedy) from None
    params = {}
    for position, word in enumerate(words, 1):
        name, equals, value = word.partition("=")
        if not (name.startswith("-D") and equals):
            # The word itself may be part of a password.
            raise ConfigError(f"Word {position} of -p is not -Dname=value", remedy)
        params[name.removeprefix("-D")] = value
    return params


class Variables:
    """As in DataX, a variable with no value or a blank one stays as it is written."""

    def __init__(self, params: Mapping[str, str]) -> None:
        self._values = {name: value for name, value in params.items() if value.strip()}
        self.undefined: set[str] = set()

    def value(self, match: re.Match[str]) -> str | None:
        value = self._values.get(match["braced"] or match["bare"])
        # A bare $word is usually meant as it stands: a JSON path, a price, part of a password.
        if value is None and match["braced"]:
            self.undefined.add(match["braced"])
        return value

    def substitute(self, text: str, escape: Callable[[str], str]) -> str:
        def replacement(match: re.Match[str]) -> str:
            value = self.value(match)
            return match[0] if value is None else escape(value)

        return VARIABLE.sub(replacement, text)
