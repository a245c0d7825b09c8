"""Which pixel of a camera's picture looks in which direction.

A camera is stored in the map file as JSON. That may be damaged, so every field is checked as it is
read back.
"""

from __future__ import annotations

import dataclasses
import math
import typing
from dataclasses import dataclass
from typing import Any, TypeVar

import cv2
import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.camera.models import Band, DualFisheye, Ring
from appearance_loc.errors import InputError
from appearance_loc.settings.camera import LAMP_BANDS

Projection = Band | Ring | DualFisheye
Record = TypeVar("Record")

PROJECTIONS: dict[str, type[Projection]] = {
    kind.__name__: kind for kind in (Band, Ring, DualFisheye)
}
FLAGS = ("mirrored", "upside_down", "dark_surround")
UPRIGHT = (0.0, 0.0, 1.0)
NO_BANDS = "absent"
MIN_SIDE = 4  # pixels
MAX_MAGNITUDE = 1e6  # of any number that is read back


@dataclass(frozen=True)
class Camera:
    """A projection, and which way round its picture is.

    Pixels are (column, row) in a picture of `size`, with (0, 0) at the first pixel's centre.

    Attributes:
        upside_down: The camera is rolled by half a turn about its +x.
        dark_surround: The picture is black outside its circles, which other cameras' are not.
        up: The vertical, in the projection's axes. Directions are levelled by the shortest
            rotation that takes it to +z, and only then mirrored or turned upside down.
        lamp_bands: The lines along which unwrapping takes out bands, one of LAMP_BANDS.
    """

    projection: Projection
    mirrored: bool = False
    upside_down: bool = False
    dark_surround: bool = False
    up: tuple[float, float, float] = UPRIGHT
    lamp_bands: str = NO_BANDS

    def __post_init__(self) -> None:
        if min(self.size) < MIN_SIDE:
            raise InputError("a {}x{} picture is too small to hold a panorama".format(*self.size))
        if math.hypot(*self.up) < 1e-6:
            raise InputError("camera_up must be a direction, and cannot be all zeros")
        if self.lamp_bands not in LAMP_BANDS:
            raise InputError(f"lamp_bands must be one of {', '.join(LAMP_BANDS)}")

    @property
    def model(self) -> str:
        return self.projection.model

    @property
    def size(self) -> tuple[int, int]:
        return self.projection.size

    @property
    def tilt(self) -> float:
        """Radians between the projection's axis and `up`."""
        return math.atan2(math.hypot(*self.up[:2]), self.up[2])

    @property
    def lies_on_its_side(self) -> bool:
        return abs(self.tilt - math.pi / 2) < math.pi / 4

    @property
    def axes(self) -> Floats:
        """(3, 3) whose columns are the levelled camera's x, y and z, in the projection's axes."""
        towards = math.atan2(self.up[1], self.up[0])
        rotation = self.tilt * np.array([-math.sin(towards), math.cos(towards), 0.0])
        reversed_columns = self.mirrored != self.upside_down
        signs = [1, -1 if reversed_columns else 1, -1 if self.upside_down else 1]
        return cv2.Rodrigues(rotation)[0] * np.array(signs)

    def pixels(self, directions: Floats) -> tuple[Floats, Mask]:
        """(..., 2) pixels for (..., 3) unit vectors, and which of them the picture holds.

        A direction that it does not hold gets a pixel at the edge of what it does.
        """
        pixels, seen = self.projection.pixels(directions @ self.axes.T)
        return pixels, seen & np.all((pixels >= -0.5) & (pixels + 0.5 <= self.size), axis=-1)

    def directions(self, pixels: Floats) -> Floats:
        """(..., 3) unit vectors for (..., 2) pixels."""
        return self.projection.directions(pixels) @ self.axes

    def summary(self) -> str:
        """One line for the user."""
        projection = self.projection
        text = f"Camera: {self.model.replace('_', ' ')}, " + "{}x{}".format(*self.size)
        if isinstance(projection, DualFisheye):
            text += f", lenses of {math.degrees(projection.field_of_view):.0f} degrees"
            front, back = (round(math.degrees(turn)) for turn in projection.turns)
            return f"{text}, turned by {front} and {back}." if front or back else f"{text}."
        if self.model == "equirectangular":
            return f"{text}."
        if isinstance(projection, Ring):
            numbers = *projection.centre, *projection.radii
            text += ", centre ({:.1f}, {:.1f}), radii {:.0f} to {:.0f}".format(*numbers)
        ends = projection.elevations[0], projection.elevations[-1]
        low, high = sorted(math.degrees(-end if self.upside_down else end) for end in ends)
        return f"{text}, elevations {low:+.0f} to {high:+.0f} degrees."

    def to_dict(self) -> dict[str, Any]:
        return {"kind": type(self.projection).__name__, **dataclasses.asdict(self)}

    @classmethod
    def from_dict(cls, values: Any) -> Camera:
        """Raises InputError for anything that `to_dict` could not have written."""
        if not isinstance(values, dict) or str(values.get("kind")) not in PROJECTIONS:
            raise InputError("the camera is of no known kind")
        projection: Any = record_from(PROJECTIONS[values["kind"]], values.get("projection"))
        flags = {flag: value_from(bool, values.get(flag), flag) for flag in FLAGS}
        # The first maps hold neither of these.
        up = value_from(tuple[float, float, float], values.get("up", UPRIGHT), "up")
        bands = value_from(str, values.get("lamp_bands", NO_BANDS), "lamp_bands")
        return cls(projection, **flags, up=up, lamp_bands=bands)


def record_from(kind: type[Record], values: Any) -> Record:
    """A dataclass or named tuple, from a dict with exactly its fields."""
    hints = typing.get_type_hints(kind)
    if not isinstance(values, dict) or set(values) != set(hints):
        raise InputError(f"the {kind.__name__} must have the fields {', '.join(hints)}")
    return kind(**{name: value_from(hints[name], values[name], name) for name in hints})


def value_from(hint: Any, value: Any, name: str) -> Any:
    """`value` as a bool, int, float, str, or a tuple of one of these."""
    items = typing.get_args(hint)
    if items:
        if isinstance(value, list | tuple) and (... in items or len(value) == len(items)):
            return tuple(value_from(items[0], item, name) for item in value)
    elif hint in (bool, str):
        if type(value) is hint:
            return value
    elif type(value) is not bool and isinstance(value, hint | int) and abs(value) < MAX_MAGNITUDE:
        return hint(value)
    raise InputError(f"the camera's {name} has a value that it cannot have")
