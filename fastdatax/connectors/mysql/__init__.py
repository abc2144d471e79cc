"""MySQL and MariaDB.

PyMySQL imports `cryptography` as it loads, which costs a tenth of a small job and serves only a SHA-2 login
without TLS. So it is loaded here, ahead of every module that uses it, with that import put off until then.
"""

import sys
from importlib import import_module
from itertools import cycle

_FIRST_CRYPTOGRAPHY_IMPORT = "cryptography.hazmat.backends"


def _encrypt_password(password: bytes, salt: bytes, public_key: bytes) -> bytes:
    from cryptography.hazmat.primitives.asymmetric import padding, rsa
    from cryptography.hazmat.primitives.hashes import SHA1
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    key = load_pem_public_key(public_key)
    if not isinstance(key, rsa.RSAPublicKey):
        raise ValueError("the server's public key is not an RSA key")
    message = bytes(a ^ b for a, b in zip(password + b"\0", cycle(salt[:20])))
    return key.encrypt(message, padding.OAEP(padding.MGF1(SHA1()), SHA1(), None))


if "pymysql" not in sys.modules and "cryptography" not in sys.modules:
    sys.modules[_FIRST_CRYPTOGRAPHY_IMPORT] = None  # type: ignore[assignment]
    try:
        vars(import_module("pymysql._auth"))["sha2_rsa_encrypt"] = _encrypt_password
    finally:
        del sys.modules[_FIRST_CRYPTOGRAPHY_IMPORT]
