import socket
import subprocess
import sys

import pytest

from fastdatax.connectors.mysql.connection import connect
from fastdatax.connectors.mysql.url import parse_url
from fastdatax.errors import ConfigError, ConnectError
from tests.mysql.login_mock import greet, mock_server, sha2_login
from tests.mysql.server import free_port, make_certificate, throwaway_server

PASSWORD = "pä55-密码 longer than the salt is"


@pytest.fixture(scope="module")
def own_server():
    """These tests need its certificate and add accounts, so they never use a server given by URL."""
    with throwaway_server() as server:
        yield server


def cipher(connection):
    with connection:
        return connection.run("SHOW SESSION STATUS LIKE 'Ssl_cipher'")[0][1]


def test_tls_is_used_unless_it_is_turned_off(own_server):
    assert cipher(own_server.connect())
    assert cipher(own_server.connect(requireSSL="true"))
    assert cipher(own_server.connect(sslMode="VERIFY_IDENTITY", sslCa=own_server.ca_file))
    assert not cipher(own_server.connect(useSSL="false"))


def test_only_verify_identity_checks_the_host_name(own_server):
    def by_name(mode):
        url = own_server.url(sslMode=mode, sslCa=own_server.ca_file).replace("127.0.0.1", "localhost")
        return connect(parse_url(url, own_server.user, own_server.password))

    assert cipher(by_name("VERIFY_CA"))
    with pytest.raises(ConnectError, match="not trusted"):
        by_name("VERIFY_IDENTITY")


def test_a_certificate_from_another_authority_is_refused(own_server, tmp_path):
    with pytest.raises(ConnectError, match=r"not trusted.*sslCa"):
        own_server.connect(verifyServerCertificate="true")
    with pytest.raises(ConnectError, match="not trusted"):
        own_server.connect(sslCa=make_certificate(tmp_path)[0])
    with pytest.raises(ConfigError, match=r"missing\.pem"):
        own_server.connect(sslCa=tmp_path / "missing.pem")


def test_a_server_without_tls_serves_only_those_who_do_not_require_it():
    with throwaway_server(tls=False) as server:
        assert not cipher(server.connect())
        with pytest.raises(ConnectError, match="does not offer TLS"):
            server.connect(sslMode="REQUIRED")


def test_passwords_need_not_be_ascii(own_server):
    with own_server.connect() as admin:
        admin.run(f"CREATE USER 'zoë'@'%' IDENTIFIED BY '{PASSWORD}'")
        users = ["zoë"]
        if admin.is_mariadb:
            admin.run("INSTALL SONAME 'auth_ed25519'")
            admin.run(f"CREATE USER edward@'%' IDENTIFIED VIA ed25519 USING PASSWORD('{PASSWORD}')")
            users.append("edward")
    for user in users:
        with connect(parse_url(own_server.url(), user, PASSWORD)) as connection:
            assert connection.run("SELECT CURRENT_USER()") == [(f"{user}@%",)]


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("method", ["cached", "uncached", "sha256"])
def test_sha2_logins(method, tls, tmp_path):
    serve = sha2_login(PASSWORD, method, make_certificate(tmp_path) if tls else None)
    with mock_server(serve) as url, connect(parse_url(url, "ann", PASSWORD)) as connection:
        assert connection.server_version == "8.0.40"
    with mock_server(serve) as url, pytest.raises(ConnectError, match="Access denied"):
        connect(parse_url(url, "ann", "wrong"))


def test_a_password_is_not_sent_in_clear_text_without_tls():
    def serve(peer):
        greet(peer, None)
        peer.send(b"\xfemysql_clear_password\0")

    with mock_server(serve) as url, pytest.raises(ConnectError, match="clear text"):
        connect(parse_url(url, "ann", PASSWORD))


def test_the_ed25519_extra_is_named_when_it_is_missing(monkeypatch):
    def serve(peer):
        greet(peer, None)
        peer.send(b"\xfeclient_ed25519\0" + bytes(32))

    monkeypatch.setitem(sys.modules, "nacl", None)
    monkeypatch.setattr("pymysql._auth._nacl_bindings", False)
    with mock_server(serve) as url, pytest.raises(ConnectError, match=r"fastdatax\[ed25519\]"):
        connect(parse_url(url, "ann", PASSWORD))


def test_cryptography_is_imported_only_by_the_login_that_needs_it():
    script = """
import sys
from fastdatax.connectors.mysql.connection import connect
from fastdatax.connectors.mysql.url import parse_url
print("cryptography" in sys.modules)
connect(parse_url(sys.argv[1], "ann", sys.argv[2])).close()
print("cryptography" in sys.modules)
"""
    with mock_server(sha2_login(PASSWORD, "uncached")) as url:
        output = subprocess.check_output([sys.executable, "-c", script, url, PASSWORD], text=True)
    assert output.split() == ["False", "True"]


def test_the_next_host_serves_when_the_first_is_down(mysql_server):
    url = mysql_server.url().replace("//", f"//127.0.0.1:{free_port()},")
    with connect(parse_url(url, mysql_server.user, mysql_server.password)) as connection:
        assert connection.address.port == mysql_server.port


def test_a_silent_server_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"jdbc:mysql://127.0.0.1:{listener.getsockname()[1]}/d?connectTimeout=200"
        with pytest.raises(ConnectError, match=r"answered within 0\.2 s"):
            connect(parse_url(url, "ann"))


@pytest.mark.parametrize("greeting", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n", b"\1\0\0\0\x0a"])
def test_a_peer_that_is_not_mysql_is_named(greeting):
    with (
        mock_server(lambda peer: peer.connection.sendall(greeting)) as url,
        pytest.raises(ConnectError, match="did not complete a MySQL login"),
    ):
        connect(parse_url(url, "ann"))


def test_connect_timeout_does_not_limit_queries(mysql_server):
    with mysql_server.connect(connectTimeout=400) as connection:
        assert connection.run("SELECT SLEEP(0.6)") == [(0,)]


def test_session_statements_cannot_change_the_character_set_or_autocommit(mysql_server):
    url = parse_url(mysql_server.url(sessionVariables="@a=1"), mysql_server.user, mysql_server.password)
    with connect(url, ["SET NAMES gbk", "SET @b = '😀'", "SET autocommit = 0"]) as connection:
        assert connection.run("SELECT @a, @b, CHAR_LENGTH('😀'), @@autocommit") == [(1, "😀", 1, 1)]
    with pytest.raises(ConfigError, match="SET nonsense"):
        connect(url, ["SET nonsense = 1"])
