import pytest

from fastdatax.connectors.mysql.url import TlsMode, parse_url
from fastdatax.errors import ConfigError


@pytest.mark.parametrize(
    ("url", "place"),
    [
        ("jdbc:mysql://db.example/shop", "db.example:3306/shop"),
        (" JDBC:MariaDB://a:1,b_2:2/shop?useUnicode=true&anything=else ", "a:1,b_2:2/shop"),
        ("jdbc:mysql:loadbalance://[::1]:3307,[fe80::1]/my%20db", "[::1]:3307,[fe80::1]:3306/my db"),
        ("jdbc:mysql:///shop", "localhost:3306/shop"),
        ("jdbc:mysql://h?password=a@b/c", "h:3306/"),
    ],
)
def test_hosts_and_database(url, place):
    assert repr(parse_url(url)) == place


@pytest.mark.parametrize(
    ("url", "mode"),
    [
        ("mysql://h", TlsMode.PREFERRED),
        ("mysql://h?useSSL=false&requireSSL=true", TlsMode.DISABLED),
        ("mysql://h?useSSL=true", TlsMode.PREFERRED),
        ("mysql://h?useSSL=true&amp;requireSSL=true", TlsMode.REQUIRED),
        ("mysql://h?verifyServerCertificate=true", TlsMode.VERIFY_CA),
        ("mysql://h?sslCa=/ca.pem", TlsMode.VERIFY_CA),
        ("mysql://h?useSSL=false&sslMode=verify_identity", TlsMode.VERIFY_IDENTITY),
        ("mariadb://h?sslMode=trust", TlsMode.REQUIRED),
        ("mariadb://h?sslMode=verify-ca", TlsMode.VERIFY_CA),
        ("mariadb://h?useSsl=true", TlsMode.VERIFY_IDENTITY),
        ("mariadb://h?useSsl=true&trustServerCertificate=true", TlsMode.REQUIRED),
    ],
)
def test_tls_mode(url, mode):
    assert parse_url(f"jdbc:{url}").tls is mode


def test_options():
    url = parse_url(
        "jdbc:mysql://h/d?connectTimeout=1500&socketTimeout=0&allowMultiQueries=true&serverTimezone=GMT%2B8"
        "&zeroDateTimeBehavior=CONVERT_TO_NULL&sessionVariables=time_zone='+08:00';@a='x;y',b=2"
    )
    assert (url.connect_seconds, url.socket_seconds) == (1.5, None)
    assert url.multi_statements
    assert url.zero_dates_as_null
    assert url.session_variables == "time_zone='+08:00',@a='x;y',b=2"


@pytest.mark.parametrize("text", ["jdbc:mysql://ann:p%40ss@h/d", "jdbc:mysql://h/d?user=ann&password=p%40ss"])
def test_the_job_s_login_wins_over_the_url_s(text):
    assert (parse_url(text).username, parse_url(text).password) == ("ann", "p@ss")
    url = parse_url(text, "bob", "other")
    assert (url.username, url.password) == ("bob", "other")


@pytest.mark.parametrize(
    ("url", "phrase"),
    [
        ("jdbc:postgresql://h/d?", "not a MySQL"),
        ("jdbc:mysql://h:99999/d?", "port"),
        ("jdbc:mysql://h:port/d?", "port"),
        ("jdbc:mysql://h/d?sslMode=sometimes", "VERIFY_CA"),
        ("jdbc:mysql://h/d?useSSL=perhaps", "useSSL"),
        ("jdbc:mysql://h/d?connectTimeout=5s", "milliseconds"),
        ("jdbc:mysql://h/d?sslMode=VERIFY_CA&trustCertificateKeyStoreUrl=file:/a.jks", "sslCa"),
    ],
)
def test_a_bad_url_is_explained_but_not_quoted(url, phrase):
    with pytest.raises(ConfigError, match=phrase) as caught:
        parse_url(f"{url}&password=hush")
    assert "hush" not in str(caught.value)
