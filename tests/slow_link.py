"""A proxy on loopback that delays what crosses it, as a long network does."""

import socket
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from queue import Queue

_CHUNK_BYTES = 1 << 18
_CHUNKS_UNDER_WAY = 64


@contextmanager
def slow_link(server, round_trip_seconds, watch=lambda: lambda is_reply, data: None):
    """Yields the port. `watch` makes a function for each connection, which may raise OSError to end it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _start(_accept, listener, (server.host, server.port), round_trip_seconds / 2, watch)
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def _start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def _accept(listener, address, delay, watch):
    with suppress(OSError):
        while True:
            ends = listener.accept()[0], socket.create_connection(address)
            see = watch()
            for is_reply, (source, destination) in enumerate((ends, reversed(ends))):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                under_way = Queue(_CHUNKS_UNDER_WAY)
                _start(_take, source, under_way, delay)
                _start(_deliver, under_way, destination, partial(see, is_reply))


def _take(source, under_way, delay):
    with suppress(OSError):
        while data := source.recv(_CHUNK_BYTES):
            under_way.put((time.monotonic() + delay, data))
    under_way.put(None)


def _deliver(under_way, destination, see):
    with suppress(OSError):
        for due, data in iter(under_way.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            see(data)
            destination.sendall(data)
    with suppress(OSError):
        destination.shutdown(socket.SHUT_WR)
