"""One round: damage a result, feed it to the decoder, and check whatever comes out."""

import ctypes
from itertools import cycle

import pymysql

from fastdatax.errors import ReadError
from tests.conformance.harness import FakeTaskContext

SLACK = 16  # the decoders copy in blocks, and allocate this much more for it
_EDGES = bytes.fromhex("00 01 02 04 07 08 0b 0c 10 27 2d 2e 30 39 40 7f 80 c0 e0 ed f0 f4 fa fb fc fd fe ff")

_runtime = ctypes.CDLL(None)
_poison, _unpoison = _runtime["__asan_poison_memory_region"], _runtime["__asan_unpoison_memory_region"]
_poison.argtypes = _unpoison.argtypes = (ctypes.c_void_p, ctypes.c_size_t)


def address_of(view):
    return ctypes.addressof(ctypes.c_char.from_buffer(view))


class Feed:
    """Hands out a stream in pieces.

    A decoder owns its input buffer. Poisoning the unfilled rest makes that a block of the exact size.
    """

    def __init__(self, stream, piece_sizes, filler):
        self._rest = memoryview(stream)
        self._piece_sizes = cycle(piece_sizes)
        self._slack = bytes([filler]) * SLACK

    def receive_into(self, room):
        if not self._rest:
            raise EOFError
        count = min(len(room) - SLACK, len(self._rest), next(self._piece_sizes))
        _unpoison(address_of(room), count + SLACK)
        room[: count + SLACK] = bytes(self._rest[:count]) + self._slack
        self._rest = self._rest[count:]
        _poison(address_of(room) + count + SLACK, len(room) - count - SLACK)
        return count


def damage(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        # Lengths and headers come first.
        at = rng.randrange(min(len(data), rng.choice([12, 1 << 30])) + 1)
        size = rng.choice([1, 1, 2, 4, 8])
        match rng.randrange(7):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + size]
            case 2:
                data[at:at] = rng.choices(_EDGES, k=size)
            case 3:
                data[at : at + size] = rng.randbytes(len(data[at : at + size]))
            case 4:
                data[at : at + size] = [rng.choice(_EDGES)] * len(data[at : at + size])
            case _:
                data[at : at + 1] = rng.choices(_EDGES, k=len(data[at : at + 1]))
    return bytes(data)


def play(result, rng):
    """`result.stream(rng)` is damaged inside sound framing, and `result.batches` decodes."""
    stream = result.stream(rng)
    if rng.random() < 0.3:
        stream = damage(stream, rng)
    piece_sizes = [rng.choice([1 << 20, rng.randint(1, 1 + len(stream) // 4)]) for _ in range(3)]
    batch_bytes = rng.choice([1, 200, 5000])
    first, second = (
        _decode(result, Feed(stream, piece_sizes, filler), batch_bytes) for filler in (0x30, 0xFF)
    )
    assert first == second, "bytes past the input changed the outcome"
    return first[0]


def _decode(result, feed, batch_bytes):
    context, contents = FakeTaskContext(batch_bytes), []
    try:
        for batch in result.batches(feed, context):
            batch.validate(full=True)
            # Unlike the buffers themselves, this ignores what lies under a NULL and takes NaN for NaN.
            contents.append([array.to_string(window=100, skip_new_lines=True) for array in batch.columns])
        outcome = "with rejects" if context.rejected else "whole"
    except EOFError:
        outcome = "cut"
    except (pymysql.Error, ReadError):
        outcome = "refused"
    return outcome, contents, repr(context.rejected)
