"""Files of records that may be grouped into compressed chunks: MCAP and ROS 1 bags."""

from __future__ import annotations

import abc
import functools
import io
import struct
import zlib
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from appearance_loc.recordings.bag.storage import (
    DamagedError,
    Record,
    check_block_size,
    topic_name,
    unpacked,
)

MCAP_FOOTER, MCAP_SCHEMA, MCAP_CHANNEL, MCAP_MESSAGE, MCAP_CHUNK = range(2, 7)
ROS1_MESSAGE, ROS1_CHUNK, ROS1_CHUNK_INFO, ROS1_CONNECTION = b"\x02", b"\x05", b"\x06", b"\x07"


class Chunk(NamedTuple):
    """Where a chunk's records lie in the file. `method` is "" if they are not compressed."""

    start: int
    size: int
    method: str
    checksum: int = 0


class Message(NamedTuple):
    """Where a payload lies: in the file, or in an unpacked `chunk`."""

    channel: int
    received: float
    start: int
    size: int
    chunk: Chunk | None = None


class Cursor:
    """Reads a stream up to `end`, so that a damaged length cannot ask for more."""

    def __init__(self, stream: BinaryIO, start: int, end: int) -> None:
        self._stream = stream
        self.position = start
        self.end = end

    @property
    def left(self) -> int:
        return self.end - self.position

    def part(self, size: int) -> Cursor:
        """Step over `size` bytes, and return a cursor for them."""
        if size > self.left:
            raise DamagedError("a record is cut short")
        self.position += size
        return Cursor(self._stream, self.position - size, self.position)

    def take(self, size: int) -> bytes:
        self._stream.seek(self.part(size).position)
        check_block_size(size)
        return self._stream.read(size)

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def sized(self) -> Cursor:
        """A part whose length stands before it."""
        return self.part(self.numbers("<I")[0])

    def text(self) -> str:
        return self.take(self.numbers("<I")[0]).decode(errors="replace")


class ChunkedFile(abc.ABC):
    """A `Storage`. It needs no index, which a recorder writes last and a power loss takes away."""

    MAGIC: bytes
    REPAIR: str

    def __init__(self, path: Path) -> None:
        self.damaged = False
        self._path = path
        self._channels: dict[int, tuple[str, str]] = {}
        self._complete = False

    @abc.abstractmethod
    def _next(self, cursor: Cursor) -> Chunk | Message | None:
        """Read one record. Note channels in `_channels`, and a proper end in `_complete`."""

    def records(self, wanted: Container[str]) -> Iterator[Record]:
        with self._path.open("rb") as file:
            cursor = Cursor(file, len(self.MAGIC), file.seek(0, io.SEEK_END))
            yield from self._walk(file, cursor, wanted)
        self.damaged |= not self._complete

    def fetch(self, place: Message) -> bytes:
        if place.chunk and place.chunk.method:
            return _recently_unpacked(self, place.chunk)[place.start : place.start + place.size]
        return self._read(place.start, place.size)

    def unpack(self, chunk: Chunk) -> bytes:
        content = unpacked(self._read(chunk.start, chunk.size), chunk.method)
        if chunk.checksum and zlib.crc32(content) != chunk.checksum:
            raise DamagedError("a chunk's checksum is wrong")
        return content

    def _read(self, start: int, size: int) -> bytes:
        check_block_size(size)
        with self._path.open("rb") as file:
            file.seek(start)
            return file.read(size)

    def _walk(
        self, file: BinaryIO, cursor: Cursor, wanted: Container[str], chunk: Chunk | None = None
    ) -> Iterator[Record]:
        """Damage ends the chunk that it is in, or else the file."""
        try:
            if chunk and chunk.method:
                content = self.unpack(chunk)
                file = io.BytesIO(content)
                cursor = Cursor(file, 0, len(content))
            while cursor.left:
                found = self._next(cursor)
                if isinstance(found, Chunk):
                    if chunk:
                        raise DamagedError("a chunk lies within a chunk")
                    inside = Cursor(file, found.start, found.start + found.size)
                    yield from self._walk(file, inside, wanted, found)
                elif isinstance(found, Message):
                    yield from self._record(file, found._replace(chunk=chunk), wanted)
        except (DamagedError, struct.error):
            self.damaged = True

    def _record(self, file: BinaryIO, place: Message, wanted: Container[str]) -> Iterator[Record]:
        if place.channel not in self._channels:
            self.damaged = True
            return
        topic, kind = self._channels[place.channel]
        content = Cursor(file, place.start, place.start + place.size)
        payload = content.take(place.size) if topic in wanted else b""
        yield Record(topic, kind, place.received, place, payload)

    def _add_channel(self, channel: int, topic: str, kind: str) -> None:
        self._channels[channel] = topic_name(topic), kind


@functools.lru_cache(maxsize=2)
def _recently_unpacked(file: ChunkedFile, chunk: Chunk) -> bytes:
    """Consecutive frames mostly share a chunk."""
    return file.unpack(chunk)


class McapFile(ChunkedFile):
    MAGIC = b"\x89MCAP0\r\n"
    REPAIR = "mcap recover"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, str] = {}

    def _next(self, cursor: Cursor) -> Chunk | Message | None:
        opcode, size = cursor.numbers("<BQ")
        if opcode == 0:
            raise DamagedError("zeros where a record should be")
        if opcode == MCAP_CHUNK:  # Of one that is cut short, the beginning is still good.
            return _chunk(cursor.part(min(size, cursor.left)))
        record = cursor.part(size)
        if opcode == MCAP_MESSAGE:
            channel, _, logged, _ = record.numbers("<HIQQ")
            return Message(channel, logged / 10**9, record.position, record.left)
        if opcode == MCAP_SCHEMA:
            (schema,) = record.numbers("<H")
            self._schemas[schema] = record.text()
        elif opcode == MCAP_CHANNEL:
            channel, schema = record.numbers("<HH")
            self._add_channel(channel, record.text(), self._schemas.get(schema, ""))
        elif opcode == MCAP_FOOTER:
            self._complete = True
            cursor.part(cursor.left)
        return None


def _chunk(record: Cursor) -> Chunk:
    *_, checksum = record.numbers("<QQQI")
    method = record.text()
    (size,) = record.numbers("<Q")
    if size > record.left:
        return Chunk(record.position, record.left, method)
    return Chunk(record.position, size, method, checksum)


class Ros1File(ChunkedFile):
    MAGIC = b"#ROSBAG V2.0\n"
    REPAIR = "rosbag reindex"

    def _next(self, cursor: Cursor) -> Chunk | Message | None:
        header = _fields(cursor.sized())
        (size,) = cursor.numbers("<I")
        if not header["op"]:
            raise DamagedError("a record has no type")
        if header["op"] == ROS1_CHUNK:
            # A chunk's size is filled in when it is closed; until then it is zero.
            body = cursor.part(min(size or cursor.left, cursor.left))
            method = header["compression"].decode(errors="replace")
            return Chunk(body.position, body.left, "" if method == "none" else method)
        body = cursor.part(size)
        if header["op"] == ROS1_MESSAGE:
            channel, seconds, nanoseconds = struct.unpack("<III", header["conn"] + header["time"])
            return Message(channel, seconds + nanoseconds / 10**9, body.position, body.left)
        if header["op"] == ROS1_CONNECTION:
            (channel,) = struct.unpack("<I", header["conn"])
            topic, kind = header["topic"], _fields(body)["type"]
            self._add_channel(
                channel, topic.decode(errors="replace"), kind.decode(errors="replace")
            )
        self._complete |= header["op"] == ROS1_CHUNK_INFO
        return None


def _fields(cursor: Cursor) -> dict[str, bytes]:
    fields: dict[str, bytes] = defaultdict(bytes)
    while cursor.left:
        name, separator, value = cursor.take(cursor.numbers("<I")[0]).partition(b"=")
        if not separator:
            raise DamagedError("a header's field has no name")
        fields[name.decode(errors="replace")] = value
    return fields
