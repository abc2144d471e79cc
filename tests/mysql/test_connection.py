def test_the_default_is_tls_when_the_server_offers_it(mysql):
    assert mysql.rows("SHOW SESSION STATUS LIKE 'Ssl_cipher'")[0][1]
