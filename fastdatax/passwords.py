"""Hides the passwords in a word of the command line. Every command loads this, so it imports little."""

import re

# Each errs on the side of hiding too much, since a password may hold any character. All values of -p are
# hidden, as only the job file shows which of them are passwords.
_ASSIGNED = r"(?s)(?:-D[^=]*|(?i:password|passwd|pwd|secret|token|key)\w*\s*)=(.*)"
_IN_LOGIN = r"(?s)(?:.*?://)?+[^:]*:(.*)@"


def without_passwords(word: str) -> str:
    """Puts *** in the place of whatever may be a password. The result is never longer than the word."""
    spans = [found.span(1) for found in (re.search(_ASSIGNED, word), re.match(_IN_LOGIN, word)) if found]
    if not spans:
        return word
    start, end = min(span[0] for span in spans), max(span[1] for span in spans)
    return word[:start] + "*" * min(end - start, 3) + word[end:]
