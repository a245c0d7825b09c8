"""The .alm file: a zip of a JSON header and raw little-endian arrays. See docs/maps.md.

A map file is untrusted input, so every size is checked before it is unpacked.
"""

from __future__ import annotations

import dataclasses
import json
import zipfile
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.camera.calibration import Calibration
from appearance_loc.camera.camera import record_from, value_from
from appearance_loc.errors import InputError
from appearance_loc.files import Kind, written_atomically
from appearance_loc.map.map import DriveRecord, Map
from appearance_loc.mapping import format_1
from appearance_loc.mapping.map_arrays import LAYOUT, Reader, from_arrays, require, to_arrays
from appearance_loc.mapping.self_test import FEWEST_TRIALS, self_test
from appearance_loc.panorama.grid import STRIP
from appearance_loc.settings import Settings

FORMAT, VERSION = "appearance_loc map", 2
HEADER = "header.json"
MOST_HEADER_BYTES, MOST_UNPACKED_BYTES = 2**24, 2**31
CHUNK = 2**18  # stays in the processor's cache
# Deflating would save a few percent of these, and take most of the time.
STORED = ("views", "coefficients")
QUICKEST = 1
# What zipfile, zlib and json raise for bytes that are not what they should be.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    KeyError,
    RuntimeError,
    OverflowError,
)


def _is_map(path: Path) -> bool:
    """Of any version, so that a map which can no longer be loaded can be built again."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open(HEADER) as header:
            return json.loads(header.read(MOST_HEADER_BYTES))["format"] == FORMAT
    except (*DAMAGE, TypeError):
        return False


MAP = Kind("a map", _is_map)


def save_map(map: Map, path: Path) -> None:
    """Keeps no copy of a map that is there. `MapWriter` does."""
    with written_atomically(Path(path)) as draft:
        write_map(map, draft)


def write_map(map: Map, draft: Path) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "strip": dataclasses.asdict(map.grid),
        "calibration": map.calibration.to_dict(),
        "settings": Settings(mapping=map.settings).values("mapping"),
        "drives": [drive._asdict() for drive in map.drives],
        "pose_error": map.pose_error,
    }
    entries = {HEADER: np.frombuffer(json.dumps(header, indent=1).encode(), np.uint8)}
    with zipfile.ZipFile(draft, "w") as archive:
        for name, array in (entries | to_arrays(map)).items():
            method = zipfile.ZIP_STORED if name in STORED else zipfile.ZIP_DEFLATED
            # ZipInfo's fixed date makes equal maps equal files.
            archive.writestr(
                zipfile.ZipInfo(name), array.ravel().view(np.uint8).data, method, QUICKEST
            )


def load_map(path: Path | str) -> Map:
    """Raises InputError for a missing, foreign, damaged, newer or oversized file."""
    path = Path(path)
    if not path.is_file():
        raise InputError(
            f"{path} is a folder, not a map" if path.is_dir() else f"{path} does not exist"
        )
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not an appearance_loc map")
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive)
        except DAMAGE as error:
            raise InputError(f"{path} is damaged or cut short; copy or build it again") from error
        except InputError as error:
            raise InputError(f"cannot use the map {path}: {error}") from error


def _read(archive: zipfile.ZipFile) -> Map:
    header = _header(archive)
    unpacked = sum(entry.file_size for entry in archive.infolist())
    if unpacked > MOST_UNPACKED_BYTES:
        raise InputError(
            f"it unpacks to {unpacked >> 20} MB, over the limit of {MOST_UNPACKED_BYTES >> 20} MB"
        )
    calibration = Calibration.from_dict(header["calibration"])
    require(
        header["strip"] == dataclasses.asdict(STRIP) and calibration.mask.shape == STRIP.shape,
        "strip",
    )
    require(isinstance(header["settings"], dict), "settings")
    settings = Settings.from_values(header["settings"]).mapping
    read: Reader = partial(_array, archive, LAYOUT)
    if header["version"] == 1:
        read = format_1.migrated(partial(_array, archive, format_1.LAYOUT))
        header = format_1.migrated_header(header)
        calibration = format_1.trusted(calibration)
    error = value_from(float, header["pose_error"], "pose_error")
    drives = _drives(header["drives"])
    map = Map(calibration, settings, drives, *from_arrays(read, len(drives)), error)
    if header["version"] == 1:
        map = dataclasses.replace(map, trials=self_test(map, most=FEWEST_TRIALS))
    return map


def _drives(records: Any) -> tuple[DriveRecord, ...]:
    require(isinstance(records, list), "drives")
    try:
        return tuple(record_from(DriveRecord, each) for each in records)
    except InputError as error:
        raise InputError("it is damaged in its drives") from error


def _header(archive: zipfile.ZipFile) -> dict[str, Any]:
    header = None
    if HEADER in archive.namelist():
        header = json.loads(_unpacked(archive, HEADER, MOST_HEADER_BYTES).tobytes())
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError("it is not an appearance_loc map")
    version = header["version"]
    require(type(version) is int and version >= 1, "version")
    if version > VERSION:
        raise InputError(
            f"it has format {version}, newer than this release's {VERSION}; upgrade appearance_loc"
        )
    return header


def _array(
    archive: zipfile.ZipFile, layout: dict[str, np.dtype], name: str, most_rows: int
) -> Floats:
    row = layout[name]
    return _unpacked(archive, name, most_rows * row.itemsize).view(row.base).reshape(-1, *row.shape)


def _unpacked(archive: zipfile.ZipFile, name: str, most_bytes: int) -> Floats:
    """Read in chunks, since an entry may unpack to more than it admits."""
    entry = archive.getinfo(name)
    require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), name)
    if entry.file_size > most_bytes:
        raise InputError(
            f"its {name} unpacks to {entry.file_size} bytes, over the limit of {most_bytes}"
        )
    data = np.empty(entry.file_size, np.uint8)
    with archive.open(entry) as stream:
        for start in range(0, len(data), CHUNK):
            part = data[start : start + CHUNK]
            require(stream.readinto(part) == len(part), name)  # type: ignore[attr-defined]
    return data
