"""Every frame of a recording without its people, and their masks, as files."""

from __future__ import annotations

import logging
import struct
import zlib
from collections import Counter
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath

import cv2
import numpy as np

from appearance_loc.arrays import Bytes
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.files import Kind, draft_folder, png_signature, put_in_place, starts_like
from appearance_loc.frames import Drive
from appearance_loc.papers.background.model import Background
from appearance_loc.parallel import Progress, silently

Size = tuple[int, int]
MIN_FRAMES = 5
LEARNING_FRAMES = 128
NUMBER_WIDTH = 6
ENDINGS = (".mask.png", ".png")  # in this order, a picture is never there without its mask
MAX_RELATIVE_RESIDUAL = 0.5  # changes of light leave less; above it, the camera moves
CREATOR = "appearance-loc background"
RESULT = Kind("a background or mask", starts_like(png_signature(CREATOR)))
PNG_HEADER_BYTES = 33

log = logging.getLogger(__name__)


def planned_files(drive: Drive, folder: Path) -> dict[Path, Kind]:
    """What `write_backgrounds` would write. Refuses a folder that holds a recording."""
    names = [frame.name for frame in drive.frames()]
    stems = _stems(names)
    _check_folder(folder, set(stems), {Path(drive.name, name).parent for name in names})
    return {folder / (stem + ending): RESULT for stem in stems for ending in ENDINGS}


def write_backgrounds(drive: Drive, folder: Path, axes: int, progress: Progress = silently) -> int:
    """Write `<stem>.png` and `<stem>.mask.png`, for all frames or none. Returns how many."""
    stems, written = _stems([frame.name for frame in drive.frames()]), []
    # Drafts lie on the folder's own file system, so that they are moved and not copied.
    with draft_folder(_nearest_folder(folder), folder) as drafts:
        size = _usual_size(drive)
        background = _learn(drive, size, axes, progress)
        everything = _pictures(drive, size, range(len(drive)), warn=True)
        for index, picture in progress(everything, "Separating", len(drive)):
            clean, mask = background.separate(picture)
            for ending, pixels in zip(ENDINGS, (mask * np.uint8(255), clean), strict=True):
                (drafts / (stems[index] + ending)).write_bytes(_signed_png(pixels))
            written.append(stems[index])
        folder.mkdir(parents=True, exist_ok=True)
        for file in (stem + ending for stem in written for ending in ENDINGS):
            put_in_place(drafts / file, folder / file)
    if skipped := len(drive) - len(written):
        log.warning("skipped %d of %d frames, which cannot be read", skipped, len(drive))
    return len(written)


def _signed_png(pixels: Bytes) -> bytes:
    """A PNG with a text chunk that names its creator, which OpenCV cannot write."""
    png, text = cv2.imencode(".png", pixels)[1].tobytes(), f"Creator\0{CREATOR}".encode()
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text
    chunk += struct.pack(">I", zlib.crc32(b"tEXt" + text))
    return png[:PNG_HEADER_BYTES] + chunk + png[PNG_HEADER_BYTES:]


def _learn(drive: Drive, size: Size, axes: int, progress: Progress) -> Background:
    chosen = set(np.linspace(0, len(drive) - 1, LEARNING_FRAMES).round().astype(int).tolist())

    def pictures() -> Iterator[Bytes]:
        count = 0
        for _, picture in progress(_pictures(drive, size, chosen), "Learning", len(chosen)):
            count += 1
            yield picture
        if count < MIN_FRAMES:
            raise InputError(
                f"too few frames: {drive.name} has {count} that can be read, "
                f"and telling people from the background takes {MIN_FRAMES}"
            )

    background = Background(pictures, axes)
    if background.relative_residual() > MAX_RELATIVE_RESIDUAL:
        log.warning("the camera of %s seems to move; backgrounds need one that stands", drive.name)
    return background


def _usual_size(drive: Drive) -> Size:
    sizes: Counter[Size] = Counter()
    for frame in islice(drive.frames(), 0, None, len(drive) // LEARNING_FRAMES + 1):
        with suppress(UnreadableImageError):
            sizes[frame.image.size] += 1
    return max(sizes, key=sizes.__getitem__, default=(0, 0))


def _pictures(
    drive: Drive, size: Size, chosen: Container[int], warn: bool = False
) -> Iterator[tuple[int, Bytes]]:
    """The readable frames of `size`, among those with the `chosen` numbers."""
    for index, frame in enumerate(drive.frames()):
        if index not in chosen:
            continue
        try:
            picture = frame.image.colour()
        except UnreadableImageError:
            continue
        if picture.shape[1::-1] == size:
            yield index, picture
        elif warn:
            log.warning("skipping %s: it is not %dx%d like most frames", frame.name, *size)


def _stems(names: list[str]) -> list[str]:
    """A file's stem, or a frame's number padded so that the outputs sort in order."""
    stems, owners = [], dict[str, str]()
    for name in names:
        stem = name.zfill(NUMBER_WIDTH) if name.isdigit() else PureWindowsPath(name).stem
        for file in (stem + ending for ending in ENDINGS):
            if owners.setdefault(file, name) != name:
                raise InputError(f"frames {owners[file]} and {name} would both write {file}")
        stems.append(stem)
    return stems


def _check_folder(folder: Path, stems: set[str], sources: set[Path]) -> None:
    if not _nearest_folder(folder).is_dir():
        raise InputError(f"cannot write into {folder}: {_nearest_folder(folder)} is not a folder")
    if folder.resolve() in {source.resolve() for source in sources}:
        raise InputError(f"{folder} holds the recording; choose a folder of its own for -o")
    for entry in folder.glob("*"):
        if entry.stem in stems and entry.suffix != ".png":
            raise InputError(
                f"{folder} already holds {entry.name}; choose a folder of its own for -o"
            )


def _nearest_folder(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if each.exists())
