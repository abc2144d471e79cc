"""The server's side of MySQL 8's SHA-2 logins, which MariaDB does not have. It answers OK to every query."""

import socket
import ssl
import struct
import threading
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from itertools import cycle

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from pymysql.constants import CLIENT, COMMAND

SALT = b"abcdefghij0123456789"
OK = b"\0\0\0\2\0\0\0"
DENIED = b"\xff" + struct.pack("<H", 1045) + b"#28000Access denied"


@cache
def private_key():
    return rsa.generate_private_key(65537, 2048)


def xor(data, mask):
    return bytes(a ^ b for a, b in zip(data, cycle(mask)))


class Peer:
    def __init__(self, connection):
        self.connection = connection
        self.sequence = 0

    def send(self, payload):
        self.connection.sendall(len(payload).to_bytes(3, "little") + bytes([self.sequence]) + payload)
        self.sequence += 1

    def receive(self):
        header = self.take(4)
        self.sequence = header[3] + 1
        return self.take(int.from_bytes(header[:3], "little"))

    def take(self, size):
        data = b""
        while len(data) < size:
            data += self.connection.recv(size - len(data)) or self.hung_up()
        return data

    def hung_up(self):
        raise ConnectionError


def greet(peer, certificate):
    """Greets as MySQL 8 does, and returns the client's answer to caching_sha2_password."""
    flags = CLIENT.CAPABILITIES | (CLIENT.SSL if certificate else 0)
    details = struct.pack("<xHBHHB10x", flags & 0xFFFF, 255, 2, flags >> 16, 21)
    peer.send(b"\x0a8.0.40\0\1\0\0\0" + SALT[:8] + details + SALT[8:] + b"\0caching_sha2_password\0")
    response = peer.receive()
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*certificate)
        peer.connection = context.wrap_socket(peer.connection, server_side=True)
        response = peer.receive()
    after_user = response[32:].partition(b"\0")[2]
    return after_user[1 : 1 + after_user[0]]


def check_password(peer, password, method, certificate):
    scramble = greet(peer, certificate)
    if method == "cached":
        digest = sha256(password).digest()
        if xor(scramble, sha256(sha256(digest).digest() + SALT).digest()) == digest:
            peer.send(b"\1\3")
            return True
    peer.send(b"\xfesha256_password\0" + SALT + b"\0" if method == "sha256" else b"\1\4")
    answer = peer.receive()
    if not certificate:
        if answer != (b"\1" if method == "sha256" else b"\2"):
            return False
        formats = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        peer.send(b"\1" + private_key().public_key().public_bytes(*formats))
        oaep = padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None)
        answer = xor(private_key().decrypt(peer.receive(), oaep), SALT)
    return answer == password + b"\0"


def sha2_login(password, method, certificate=None):
    """`method` is "cached" or "uncached" for caching_sha2_password, or "sha256"."""

    def serve(peer):
        if not check_password(peer, password.encode(), method, certificate):
            peer.send(DENIED)
            return
        peer.send(OK)
        while peer.receive()[0] != COMMAND.COM_QUIT:
            peer.send(OK)

    return serve


@contextmanager
def mock_server(serve):
    """Calls `serve` with the first peer that connects. Yields a URL."""

    def accept():
        peer = Peer(listener.accept()[0])
        try:
            serve(peer)
        finally:
            peer.connection.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=accept, daemon=True)
        thread.start()
        yield f"jdbc:mysql://127.0.0.1:{listener.getsockname()[1]}/"
        thread.join(10)
