"""Output files. They appear whole or not at all, and replace only their own kind."""

import errno
import fcntl
import os
import re
import shutil
import stat
import struct
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from appearance_loc.errors import InputError

DRAFT_PREFIX, DRAFT_LOCK = ".appearance-loc-draft-", ".lock"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A PDF names its creator at its end, so this much must hold a whole plot.
SIGNATURE_BYTES = 1 << 22
STDOUT = Path("/dev/stdout")


class Kind(NamedTuple):
    """A kind of output: what messages call it, and whether a file's content is one."""

    name: str
    recognises: Callable[[Path], bool]


def starts_like(*patterns: bytes) -> Callable[[Path], bool]:
    """A test of whether a file's start matches one of these regular expressions."""

    def test(path: Path) -> bool:
        with path.open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
        return any(re.match(pattern, start, re.DOTALL) for pattern in patterns)

    return test


def png_signature(creator: str, *sizes: tuple[int, int]) -> bytes:
    """A pattern for a PNG that names `creator`. Release 0.1.0's figures are known by `sizes`."""
    named = rb".{,200}tEXtCreator\0" + re.escape(creator.encode())
    sized = (re.escape(struct.pack(">II", *size)) + rb".{,30}Matplotlib" for size in sizes)
    return rb"\x89PNG.{8}IHDR(" + b"|".join([named, *sized]) + b")"


def check_replaceable(outputs: Mapping[Path, Kind], inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that is an input, or holds anything but an earlier output of its kind."""
    taken = {_identity(path) for path in inputs}
    for path, kind in outputs.items():
        with _naming(path):
            if _identity(path) in taken:
                raise InputError(f"cannot write {path}: it is an input; choose another name")
            if path.is_dir():
                raise InputError(f"cannot write {path}: it is a folder")
            if not (is_vacant(path) or (path.is_file() and kind.recognises(path))):
                raise InputError(
                    f"cannot write {path}: it exists, and is not {kind.name} from appearance-loc; "
                    "choose another name, or remove it"
                )


def check_writable(path: Path) -> None:
    """Refuse now, not after minutes of work, an output whose folder takes no new files."""
    with _naming(path):
        if not is_stream(path):
            with draft_folder(real_path(path).parent, path):
                pass


def is_vacant(path: Path) -> bool:
    """Whether writing `path` would lose nothing."""
    return not path.exists() or is_stream(path) or (path.is_file() and not path.stat().st_size)


def is_stream(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo() or is_stdout(path)


def is_stdout(path: Path) -> bool:
    return _identity(path) == _identity(STDOUT)


def real_path(path: Path) -> Path:
    """Like `Path.resolve`, which raises RuntimeError for a loop of links."""
    return Path(os.path.realpath(path))


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """Yield a draft's path. If the block succeeds, the draft replaces `path` or is sent to it."""
    stream = is_stream(path)
    parent = Path(tempfile.gettempdir()) if stream else real_path(path).parent
    with draft_folder(parent, path) as folder:
        draft = folder / f"draft{path.suffix}"
        yield draft
        with draft.open("rb+") as written:
            if stream:
                with path.open("ab") as out:
                    shutil.copyfileobj(written, out)
            else:
                os.fsync(written.fileno())
                put_in_place(draft, path)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename `draft` to `path`. A link there stays, as do the file's mode, owner and group."""
    target = real_path(path)
    if target.exists():
        earlier = target.stat()
        # Only root may give a file away, only a member may choose its group, and FAT has no modes.
        for owner, group in ((-1, earlier.st_gid), (earlier.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
        with suppress(OSError):
            draft.chmod(stat.S_IMODE(earlier.st_mode))
    try:
        draft.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with written_atomically(path) as nearer:  # The link leads to another file system.
            shutil.copyfile(draft, nearer)


@contextmanager
def draft_folder(parent: Path, output: Path) -> Iterator[Path]:
    """Yield a hidden folder in `parent` for drafts of `output`, which a full disk's error names.

    The folder is locked while in use. The system unlocks that of a killed process, and the next
    writer in `parent` removes it.
    """
    with _naming(output):
        _remove_abandoned_drafts(parent)
        folder = Path(tempfile.mkdtemp(prefix=DRAFT_PREFIX, dir=parent))
    try:
        with _naming(output, NO_ROOM), (folder / ".new").open("wb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            # Named only now, so that nobody finds a live draft unlocked.
            (folder / ".new").rename(folder / DRAFT_LOCK)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_abandoned_drafts(parent: Path) -> None:
    for folder in parent.glob(f"{DRAFT_PREFIX}*"):
        with suppress(OSError):  # It is in use, or not ours.
            with (folder / DRAFT_LOCK).open("rb+") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


def _identity(path: Path) -> tuple[int, int] | str:
    """Equal for all names of one file, also of one that does not exist yet."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    except ValueError:  # A damaged table can name an image with a null byte.
        return str(path)
    return status.st_dev, status.st_ino


@contextmanager
def _naming(path: Path, only: tuple[int, ...] = ()) -> Iterator[None]:
    """The system's errors name a draft or no file at all, where the user knows only `path`."""
    try:
        yield
    except OSError as error:
        if only and error.errno not in only:
            raise
        raise InputError(f"cannot write {path}: {error.strerror}") from error
