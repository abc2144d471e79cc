"""Fetches the text of a job, from a file or over HTTP."""

import io
import os
import re
from typing import IO

from fastdatax.errors import ConfigError
from fastdatax.passwords import without_passwords

MAX_CHARACTERS = 8 * 1024 * 1024

_URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^?#]*)", re.IGNORECASE)
_URL_SECONDS = 10


def source_name(location: str) -> str:
    """What messages call it. A URL's login and query can be secret, and so can a word that names no file."""
    if url := _URL.match(location):
        return url[1] + url[2]
    return location if os.path.exists(location) else without_passwords(location)


def read_source(location: str) -> str:
    name = source_name(location)
    try:
        with io.TextIOWrapper(_open(location, name), encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise ConfigError(f"Cannot read {name}: {error.strerror or error}", "Check the path.") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{name} is not UTF-8 text", "Save it as UTF-8.") from None
    if len(text) > MAX_CHARACTERS:
        raise ConfigError(
            f"{name} has more than {MAX_CHARACTERS:,} characters", "Split it into several jobs."
        )
    return text


def _open(location: str, name: str) -> IO[bytes]:
    return io.BytesIO(_download(location, name)) if _URL.match(location) else open(location, "rb")


def _download(url: str, name: str) -> bytes:
    from base64 import b64encode
    from http.client import HTTPException
    from urllib.parse import quote, unquote_to_bytes, urlsplit
    from urllib.request import Request, urlopen

    try:
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        request = Request(quote(parts._replace(netloc=host).geturl(), safe="!#$%&'()*+,/:;=?@[]"))
        if login:
            request.add_unredirected_header(
                "Authorization", f"Basic {b64encode(unquote_to_bytes(login)).decode()}"
            )
        with urlopen(request, timeout=_URL_SECONDS) as response:
            content: bytes = response.read(4 * (MAX_CHARACTERS + 2))  # too many characters, of any width
            if response.length and len(content) <= MAX_CHARACTERS:
                raise OSError("the answer was cut short")
            return content
    except OSError as error:
        raise ConfigError(f"Cannot fetch {name}: {error}", "Check the URL and its server.") from None
    except (HTTPException, ValueError):
        raise ConfigError(
            f"Cannot fetch {name}: the URL or the answer is not HTTP", "Check the URL."
        ) from None
