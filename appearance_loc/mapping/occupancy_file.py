"""Occupancy maps in the format of Nav2's map_server: a YAML file that names a picture."""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.errors import InputError
from appearance_loc.files import Kind, png_signature, starts_like, written_atomically
from appearance_loc.geometry import Pose

FREE, UNKNOWN, OCCUPIED = 254, 205, 0  # the greys of map_saver
# Grey 205 is 0.196 occupied. With the 0.25 that many maps have, it would load as free.
FREE_THRESHOLD, OCCUPIED_THRESHOLD = 0.1, 0.65
CREATOR = "appearance-loc export"
SIGNATURE = f"# {CREATOR}: an occupancy map"
CAUTION = "It misses low, thin and clear things, and does not replace an obstacle sensor."
MOST_YAML_BYTES = 1 << 16
FLAGS = {"0": False, "false": False, "no": False, "1": True, "true": True, "yes": True}


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    """A grid of the floor.

    Attributes:
        cells: (rows, columns) FREE, UNKNOWN or OCCUPIED. Rows run along its y, columns along x.
        resolution: Metres to a cell.
        origin: The outer corner of the first cell, in the map frame.
    """

    cells: Bytes
    resolution: float
    origin: Pose

    def describe(self) -> str:
        depth, width = np.multiply(self.cells.shape, self.resolution)
        free = sum(np.count_nonzero(row == FREE) for row in self.cells) * self.resolution**2
        return f"{width:,.0f} x {depth:,.0f} m, of which {free:,.0f} square metres are free"

    def at(self, positions: Floats) -> Bytes:
        """(...) the cells under (..., 2) map positions; UNKNOWN beyond the edge."""
        offsets = (positions - self.origin[:2]) @ (1, 1j) * np.exp(-1j * self.origin.yaw)
        rows, columns = offsets.imag / self.resolution, offsets.real / self.resolution
        height, width = self.cells.shape
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        found = np.full(inside.shape, UNKNOWN, np.uint8)
        found[inside] = self.cells[rows[inside].astype(int), columns[inside].astype(int)]
        return found


def occupancy_outputs(path: Path) -> dict[Path, Kind]:
    """The files that `save_occupancy` writes."""
    return {
        path: Kind("an occupancy map", starts_like(SIGNATURE.encode())),
        _picture_of(path): Kind("an occupancy map's unedited picture", _is_unedited),
    }


def save_occupancy(occupancy: OccupancyMap, path: Path) -> None:
    """Write the YAML file `path`, and its picture beside it."""
    picture, notes = np.ascontiguousarray(occupancy.cells[::-1]), PngInfo()
    notes.add_text("Creator", _signed(picture))
    values = {
        "image": _picture_of(path).name,
        "mode": "trinary",
        "resolution": occupancy.resolution,
        "origin": [float(each) for each in occupancy.origin],
        "negate": 0,
        "occupied_thresh": OCCUPIED_THRESHOLD,
        "free_thresh": FREE_THRESHOLD,
    }
    text = yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True)
    with written_atomically(path) as draft, written_atomically(_picture_of(path)) as picture_draft:
        draft.write_text(f"{SIGNATURE}\n# {CAUTION}\n{text}", encoding="utf-8")
        Image.fromarray(picture).save(picture_draft, pnginfo=notes)


def load_occupancy(path: Path) -> OccupancyMap:
    """Any map that map_server would load. Cells that are partly occupied become UNKNOWN."""
    try:
        with path.open("rb") as file:
            # All values stay text, since PyYAML would not take 5e-2 for a number.
            values = yaml.load(file.read(MOST_YAML_BYTES), yaml.BaseLoader)
        picture_file = path.parent / values["image"]
        resolution, origin = float(values["resolution"]), [float(v) for v in values["origin"]]
        if not (resolution > 0 and len(origin) == 3 and math.isfinite(resolution + sum(origin))):
            raise ValueError
        states = _states_of_greys(values)
    except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
        raise InputError(
            f"{path} is not an occupancy map of Nav2's: that is a YAML file with an image, a "
            "resolution above 0, an origin [x, y, yaw], occupied_thresh and free_thresh"
        ) from None
    picture = _decoded(picture_file)
    if picture is None:
        raise InputError(f"cannot read {picture_file}, the picture that {path} names")
    if picture.dtype == np.uint16:
        picture = (picture >> 8).astype(np.uint8)
    cells = cv2.LUT(
        picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), states
    )
    if picture.shape[2:] == (4,):
        cells[picture[..., 3] < 255] = UNKNOWN
    return OccupancyMap(cells[::-1], resolution, Pose(*origin))


def _states_of_greys(values: dict[str, Any]) -> Bytes:
    """(256,) by map_server's rules."""
    greys = np.arange(256)
    if values.get("mode", "").lower() == "raw":
        occupied = np.where(greys <= 100, greys / 100, np.nan)
    else:
        occupied = greys / 255 if FLAGS[values.get("negate", "0").lower()] else 1 - greys / 255
    cases = [occupied <= float(values["free_thresh"]), occupied >= float(values["occupied_thresh"])]
    return np.select(cases, [FREE, OCCUPIED], UNKNOWN).astype(np.uint8)


def _decoded(path: Path) -> Bytes | None:
    try:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    except (OSError, ValueError, cv2.error):
        return None
    return picture if picture is not None and picture.dtype in (np.uint8, np.uint16) else None


def _picture_of(path: Path) -> Path:
    return path.with_suffix(".png")


def _signed(picture: Bytes) -> str:
    return f"{CREATOR} {zlib.crc32(picture.data):08x}"


def _is_unedited(path: Path) -> bool:
    """Users paint walls into such pictures, and an editor may keep the creator's name."""
    picture = _decoded(path) if starts_like(png_signature(CREATOR))(path) else None
    return picture is not None and starts_like(png_signature(_signed(picture)))(path)
