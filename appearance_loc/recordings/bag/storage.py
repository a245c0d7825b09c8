"""What the readers of the three file formats share: records, damage, and bounded unpacking."""

from __future__ import annotations

import bz2
import io
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import lz4.frame

from appearance_loc.errors import InputError
from appearance_loc.recordings.limits import MAX_BLOCK_BYTES


class DamagedError(Exception):
    """A part of a file cannot be read."""


class Record(NamedTuple):
    """One stored message.

    Attributes:
        kind: Its type, such as `sensor_msgs/msg/Image`.
        received: When it was recorded, in seconds.
        place: What `Storage.fetch` needs to find it again.
        payload: Its bytes, or none if its topic was not asked for.
    """

    topic: str
    kind: str
    received: float
    place: Any
    payload: bytes


class Storage(Protocol):
    """One file of a bag.

    Attributes:
        REPAIR: The tool that repairs files of this format.
        damaged: Set once a pass has had to leave a part of the file out.
    """

    REPAIR: str
    damaged: bool

    def records(self, wanted: Container[str]) -> Iterator[Record]:
        """Every message in the order of the file, with payloads for the `wanted` topics."""

    def fetch(self, place: Any) -> bytes:
        """One payload. Thread-safe. Raises DamagedError."""


def topic_name(name: str) -> str:
    return "/" + name.strip("/")


if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
UNPACKERS: dict[str, Callable[[], Any]] = {
    "zstd": zstd.ZstdDecompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "bz2": bz2.BZ2Decompressor,
}
# Data is unpacked in small pieces, because the piece in which damage is found is lost whole.
PIECE_BYTES = 1 << 16


def unpacked(packed: bytes, method: str) -> bytes:
    """As much of `packed` as is intact. Whoever reads the result notices a missing end."""
    if method not in UNPACKERS:
        raise DamagedError(f"unknown compression {method!r}")
    unpacker, content = UNPACKERS[method](), io.BytesIO()
    with suppress(zstd.ZstdError, OSError, RuntimeError):
        for start in range(0, len(packed), PIECE_BYTES):
            piece = packed[start : start + PIECE_BYTES]
            while not unpacker.eof and content.write(unpacker.decompress(piece, PIECE_BYTES)):
                check_block_size(content.tell())
                piece = b""
    return content.getvalue()


def unpack_file(packed: Path, target: Path) -> None:
    """Unpack a .zstd file as far as it is intact. The reader of `target` notices the rest."""
    with zstd.open(packed) as source, target.open("wb") as out, suppress(EOFError, zstd.ZstdError):
        while piece := source.read1(PIECE_BYTES):
            out.write(piece)


def check_block_size(size: int) -> None:
    if size > MAX_BLOCK_BYTES:
        raise InputError(
            f"the bag holds a message or chunk past the limit of {MAX_BLOCK_BYTES:,} bytes"
        )
