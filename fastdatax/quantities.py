"""Reads a count that may have a unit, such as 10M, for the command line and the Python API."""

import re

EXAMPLES = "such as 5000, 10k, 1.5M or 64MiB"

_QUANTITY = r"(?i)\s*(\d[\d_]*)(?:\.(\d+))?\s*(?:([kmgt])(i?))?b?\s*"


def parse_quantity(text: str) -> int:
    """Raises ValueError unless it is a whole number. k, M, G and T are powers of 1000, and Ki of 1024."""
    found = re.fullmatch(_QUANTITY, text)
    if not found:
        raise ValueError("not a quantity")
    whole, fraction, prefix, is_binary = found.groups("")
    unit = (1024 if is_binary else 1000) ** ("kmgt".index(prefix.lower()) + 1) if prefix else 1
    count, rest = divmod(int(whole + fraction) * unit, 10 ** len(fraction))
    if rest and not is_binary:
        raise ValueError("not a whole number")
    return int(count)
