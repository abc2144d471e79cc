"""Reads a delimiter as people type it, for readers and writers alike."""

import re

USUAL_DELIMITERS = (",", "\t", "\x01", ";", "|", "\N{FULLWIDTH COMMA}")
_LETTERS = {"t": "\t", "n": "\n", "r": "\r"}
_ESCAPE = r"\\(?:([tnr])|u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|x([0-7][0-9a-fA-F])|([01][0-7]{2}))"


def spelt_out(text: str) -> str:
    r"""Turns a typed \t, \n, \r, \001, \x01 or \u0001 into the character that it stands for."""
    return re.sub(_ESCAPE, _character, text)


def _character(escape: re.Match[str]) -> str:
    letter, unicode, byte, octal = escape.groups()
    return _LETTERS[letter] if letter else chr(int(octal, 8) if octal else int(unicode or byte, 16))
