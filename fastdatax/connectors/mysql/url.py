"""Reads JDBC URLs. A URL can hold a password, so no message quotes one."""

import re
from enum import Enum
from urllib.parse import unquote

from msgspec import Struct

from fastdatax.errors import ConfigError

_DEFAULT_PORT = 3306
_DEFAULT_CONNECT_SECONDS = 15.0
_URL_FORM = "Write it as jdbc:mysql://host:3306/database."

_URL = re.compile(
    r"jdbc:(?P<driver>mysql|mariadb)(?::(?:loadbalance|replication|sequential|failover|aurora))?://"
    r"(?:(?P<user>[^:/?@]*)(?::(?P<password>[^/?]*))?@)?"
    r"(?P<hosts>[^/?]*)(?:/(?P<database>[^?]*))?(?:\?(?P<options>.*))?",
    re.IGNORECASE | re.DOTALL,
)
_HOST = re.compile(r"(?:\[(?P<ipv6>[\w:.%]+)\]|(?P<name>[\w.-]*))(?::(?P<port>[0-9]{1,5}))?")
_ASSIGNMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^;])+""")


class TlsMode(Enum):
    DISABLED = "DISABLED"
    PREFERRED = "PREFERRED"
    REQUIRED = "REQUIRED"
    VERIFY_CA = "VERIFY_CA"
    VERIFY_IDENTITY = "VERIFY_IDENTITY"


_TLS_MODES = {mode.value: mode for mode in TlsMode} | {
    # MariaDB Connector/J's names.
    "DISABLE": TlsMode.DISABLED,
    "TRUST": TlsMode.REQUIRED,
    "VERIFY_FULL": TlsMode.VERIFY_IDENTITY,
}
_FLAGS = {"true": True, "yes": True, "1": True, "": True, "false": False, "no": False, "0": False}


class Address(Struct, frozen=True):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class MysqlUrl(Struct, frozen=True):
    addresses: tuple[Address, ...]  # tried in order
    database: str
    username: str
    password: str
    tls: TlsMode
    ca_file: str  # without one, the system's authorities are trusted
    connect_seconds: float
    socket_seconds: float | None
    session_variables: str  # assignments, to follow SET
    multi_statements: bool
    zero_dates_as_null: bool

    def __repr__(self) -> str:
        return f"{','.join(map(str, self.addresses))}/{self.database}"


def parse_url(jdbc_url: str, username: str = "", password: str = "") -> MysqlUrl:
    """`username` and `password` are the job's own, which win over any in the URL."""
    match = _URL.fullmatch(jdbc_url.strip())
    if not match:
        raise ConfigError("jdbcUrl is not a MySQL or MariaDB URL", _URL_FORM)
    options = _Options(match["options"] or "")
    ca_file = options.text("sslCa") or options.text("serverSslCert")
    tls = _tls_mode(options, bool(ca_file), mariadb=match["driver"].lower() == "mariadb")
    verifies = tls in (TlsMode.VERIFY_CA, TlsMode.VERIFY_IDENTITY)
    if verifies and options.text("trustCertificateKeyStoreUrl") and not ca_file:
        raise ConfigError(
            "jdbcUrl names a Java key store, which fastdatax cannot read",
            "Export its certificate as PEM and name that file with sslCa=/path/ca.pem.",
        )
    return MysqlUrl(
        addresses=tuple(_address(host.strip()) for host in match["hosts"].split(",")),
        database=unquote(match["database"] or ""),
        username=username or options.text("user") or unquote(match["user"] or ""),
        password=password or options.text("password") or unquote(match["password"] or ""),
        tls=tls,
        ca_file=ca_file,
        connect_seconds=options.seconds("connectTimeout") or _DEFAULT_CONNECT_SECONDS,
        socket_seconds=options.seconds("socketTimeout"),
        session_variables=",".join(_ASSIGNMENT.findall(options.text("sessionVariables"))),
        multi_statements=options.flag("allowMultiQueries"),
        zero_dates_as_null=options.text("zeroDateTimeBehavior").replace("_", "").lower() == "converttonull",
    )


class _Options:
    def __init__(self, query: str) -> None:
        # Jobs pasted from XML keep its "&amp;".
        pairs = (pair.partition("=") for pair in re.split("&(?:amp;)?", query))
        self._values = {name.strip().lower(): unquote(value) for name, _, value in pairs}

    def text(self, name: str) -> str:
        return self._values.get(name.lower(), "")

    def flag(self, name: str, default: bool = False) -> bool:
        if name.lower() not in self._values:
            return default
        value = _FLAGS.get(self.text(name).strip().lower())
        if value is None:
            raise ConfigError(f"The jdbcUrl option {name} must be true or false")
        return value

    def seconds(self, name: str) -> float | None:
        milliseconds = self.text(name).strip() or "0"
        if not re.fullmatch("[0-9]{1,10}", milliseconds):
            raise ConfigError(f"The jdbcUrl option {name} must be a number of milliseconds")
        return int(milliseconds) / 1000 or None


def _address(text: str) -> Address:
    match = _HOST.fullmatch(text)
    port = int(match["port"] or _DEFAULT_PORT) if match else 0
    if not match or not 0 < port < 65536:
        raise ConfigError("jdbcUrl has a host or port that is not valid", _URL_FORM)
    return Address(match["ipv6"] or match["name"] or "localhost", port)


def _tls_mode(options: _Options, has_ca_file: bool, mariadb: bool) -> TlsMode:
    if name := options.text("sslMode"):
        mode = _TLS_MODES.get(name.strip().upper().replace("-", "_"))
        if mode is None:
            names = ", ".join(known.value for known in TlsMode)
            raise ConfigError(f"The jdbcUrl option sslMode must be one of {names}")
        return mode
    if not options.flag("useSSL", default=True):
        return TlsMode.DISABLED
    if mariadb and options.flag("useSSL"):
        return TlsMode.REQUIRED if options.flag("trustServerCertificate") else TlsMode.VERIFY_IDENTITY
    if options.flag("verifyServerCertificate", default=has_ca_file):
        return TlsMode.VERIFY_CA
    return TlsMode.REQUIRED if options.flag("requireSSL") else TlsMode.PREFERRED
