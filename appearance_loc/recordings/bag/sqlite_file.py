"""rosbag2's sqlite3 storage."""

from __future__ import annotations

import sqlite3
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from appearance_loc.recordings.bag.storage import DamagedError, Record, check_block_size, topic_name

# In the order of writing, which needs no index. The length of a blob is known without reading it.
SCAN = "SELECT id, topic_id, CAST(timestamp AS INTEGER), length(data) FROM messages ORDER BY id"


class SqliteFile:
    """A `Storage`."""

    MAGIC = b"SQLite format 3\0"
    REPAIR = "sqlite3's .recover"

    def __init__(self, path: Path) -> None:
        self.damaged = False
        # After a crash, the newest messages are still in a write-ahead log beside the file.
        log = path.with_name(f"{path.name}-wal")
        has_log = log.exists() and log.stat().st_size > 0
        self._uri = f"{path.resolve().as_uri()}?{'mode=ro' if has_log else 'immutable=1'}"

    def records(self, wanted: Container[str]) -> Iterator[Record]:
        try:
            with self._opened() as database:
                rows = database.execute("SELECT id, name, type FROM topics")
                topics = {key: (topic_name(str(name)), str(kind)) for key, name, kind in rows}
                for key, topic_key, received, size in database.execute(SCAN):
                    if topic_key not in topics or received is None or size is None:
                        self.damaged = True
                        continue
                    topic, kind = topics[topic_key]
                    check_block_size(size)
                    payload = _payload(database, key) if topic in wanted else b""
                    yield Record(topic, kind, received / 10**9, key, payload)
        except DamagedError:
            self.damaged = True

    def fetch(self, place: int) -> bytes:
        with self._opened() as database:
            return _payload(database, place)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._uri, uri=True)) as database:
                # Despite its name, this only lets SQLite read a file that is cut short.
                database.execute("PRAGMA writable_schema = ON")
                yield database
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise DamagedError(str(error)) from error


def _payload(database: sqlite3.Connection, key: int) -> bytes:
    query = "SELECT CAST(data AS BLOB) FROM messages WHERE id = ?"
    row = database.execute(query, (key,)).fetchone()
    if row is None:
        raise DamagedError("a message is missing")
    return row[0] or b""
