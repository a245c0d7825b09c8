"""A table's header: which column holds what, and in which unit."""

from __future__ import annotations

import csv
import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from appearance_loc.errors import InputError

DELIMITERS = (",", ";", "\t", "|", " ")
MAX_HEADER_LENGTH = 10_000
BRACKETED_UNIT = re.compile(r"(.*?)\s*[(\[]\s*(.*?)\s*[)\]]")
SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
METRES = {"m": 1.0, "metres": 1.0, "meters": 1.0, "cm": 1e-2, "mm": 1e-3}
RADIANS = {"rad": 1.0, "radians": 1.0} | dict.fromkeys(["deg", "degrees", "°"], math.pi / 180)

# The columns of a pose have one of these prefixes: the base in the map, odometry, and the mount.
PREFIXES = ("", "odom_", "mount_")
QUATERNION = ("qx", "qy", "qz", "qw")
POSE, ODOMETRY, MOUNT = ((f"{prefix}x", f"{prefix}y", f"{prefix}yaw") for prefix in PREFIXES)
TUM_COLUMNS = ("stamp", "x", "y", "z", *QUATERNION)
POSE_UNITS: dict[str, dict[str, float]] = {name: {} for name in QUATERNION}
POSE_UNITS |= {"x": METRES, "y": METRES, "yaw": RADIANS}
UNITS: dict[str, dict[str, float]] = {"image": {}, "stamp": SECONDS, "z": METRES} | {
    prefix + name: units for prefix in PREFIXES for name, units in POSE_UNITS.items()
}

# Used only where no column has the proper name.
_POSE_NAMES = {"theta": "yaw"}
_POSE_NAMES |= {
    start + axis: axis for start in ("t", "pos_", "position_", "translation_") for axis in "xyz"
}
_POSE_NAMES |= {
    start + axis: f"q{axis}"
    for start in ("q_", "quat_", "quaternion_", "orientation_", "rotation_")
    for axis in "xyzw"
}
OTHER_NAMES = dict.fromkeys(["filename", "file_name", "file"], "image") | {"timestamp": "stamp"}
OTHER_NAMES |= {
    prefix + other: prefix + name for prefix in PREFIXES for other, name in _POSE_NAMES.items()
}
# Beside images, `time` is often a time of day. In a trajectory, nothing else can be the stamp.
TRAJECTORY_NAMES = OTHER_NAMES | dict.fromkeys(["time", "t"], "stamp")
# What exports of ROS messages put before a name, as in `field.pose.pose.position.x`.
MESSAGE_PATH = re.compile(
    r"^((field|pose|transform)_)+(?=position|orientation|translation|rotation)"
)


class Column(NamedTuple):
    position: int
    scale: float


@dataclass(frozen=True)
class Header:
    """`columns` holds the known ones, under their proper names."""

    delimiter: str
    cells: list[str]
    columns: dict[str, Column]


def split(line: str, delimiter: str) -> list[str]:
    """A line's cells. The delimiter " " stands for any run of blanks."""
    text = line.expandtabs(1).strip() if delimiter == " " else line
    cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def header_in(line: str, with_images: bool) -> Header | None:
    """The header, if `line` is one: if it names `image`, or for a trajectory stamp, x and y."""
    if len(line) > MAX_HEADER_LENGTH:
        return None
    required = {"image"} if with_images else {"stamp", "x", "y"}
    others = OTHER_NAMES if with_images else TRAJECTORY_NAMES
    for delimiter in DELIMITERS:
        cells = split(line.lstrip("#% "), delimiter)
        titles = [_name_and_unit(cell, others) for cell in cells]
        names = [others.get(name, name) for name, _ in titles]
        if required <= {*names} and (delimiter != " " or not _is_prose(names)):
            return Header(delimiter, cells, _columns(titles, others))
    return None


def tum_header(delimiter: str) -> Header:
    columns = {name: Column(position, 1.0) for position, name in enumerate(TUM_COLUMNS)}
    return Header(delimiter, list(TUM_COLUMNS), columns)


def _is_prose(words: list[str]) -> bool:
    """A title is words between spaces too, and may well mention an image."""
    return not ({*words} <= UNITS.keys() or (words[0] in UNITS and {"x", "y"} <= {*words}))


def _name_and_unit(cell: str, others: dict[str, str]) -> tuple[str, str]:
    title, unit = cell.strip("#:\"' \t\u00a0\ufeff").lower(), ""
    if bracketed := BRACKETED_UNIT.fullmatch(title):
        title, unit = bracketed.groups()
    title = MESSAGE_PATH.sub("", re.sub(r"[\s.-]+", "_", title))
    name, _, suffix = title.rpartition("_")
    if not unit and suffix in UNITS.get(others.get(name, name), ()):
        return name, suffix
    return title, unit


def _columns(titles: list[tuple[str, str]], others: dict[str, str]) -> dict[str, Column]:
    given = {name for name, _ in titles}
    columns: dict[str, Column] = {}
    for position, (name, unit) in enumerate(titles):
        if others.get(name) not in given:
            name = others.get(name, name)
        if name not in UNITS:
            continue
        if name in columns:
            raise InputError(f"two columns hold {name}; remove or rename one")
        if unit and UNITS[name] and unit not in UNITS[name]:
            raise InputError(f"{name} is in {unit!r}; use one of {', '.join(UNITS[name])}")
        columns[name] = Column(position, UNITS[name].get(unit, 1.0))
    return columns
