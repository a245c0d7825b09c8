"""The projection models: panoramic bands, mirror or fisheye rings, and dual fisheyes.

Each converts between (..., 2) pixels and (..., 3) unit vectors, with x forward, y left and z up.
Bands and rings have an elevation profile: the elevations at evenly spaced knots, down the band or
across the ring.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.errors import InputError
from appearance_loc.panorama.grid import to_angles, to_directions

# Elevation profiles.
POLE_TO_POLE = (math.pi / 2, -math.pi / 2)
MAX_KNOTS = 256
# One polynomial passes smoothly through this many knots. Through more, it would oscillate.
MAX_POLYNOMIAL_KNOTS = 5
# Past the poles, for an equirectangular picture between black bars.
MAX_ELEVATION = math.radians(135)
SHARES = np.linspace(0.0, 1.0, 513)  # where a profile is tabulated, to invert it

# Rings.
UNSTRETCHED = (1.0, 0.0, 0.0, 1.0)
MIN_RING_WIDTH = 4.0  # pixels
DECENTRING_ROUNDS = 3  # of the fixed-point iteration that undoes tangential distortion

# Dual fisheyes.
MIN_RADIUS = 4.0  # pixels
MAX_BEND = 0.4


@dataclass(frozen=True)
class Band:
    """A picture whose columns go once around: an equirectangular frame or an unwrapped strip.

    The centre column looks along +x, and the camera's left lies to the left of it.

    Attributes:
        size: Width and height in pixels.
        elevations: Radians, at even steps from the top edge to the bottom edge.
    """

    size: tuple[int, int]
    elevations: tuple[float, ...] = POLE_TO_POLE

    def __post_init__(self) -> None:
        _check_profile(self.elevations)

    @property
    def model(self) -> str:
        return "equirectangular" if self.elevations == POLE_TO_POLE else "strip"

    def pixels(self, directions: Floats) -> tuple[Floats, Mask]:
        azimuths, elevations = to_angles(directions)
        down = _shares_at(self.elevations, elevations)
        shares = np.stack([0.5 - azimuths / math.tau, down], -1)
        return shares * self.size - 0.5, (down > 0) & (down < 1)

    def directions(self, pixels: Floats) -> Floats:
        across, down = np.moveaxis((pixels + 0.5) / self.size, -1, 0)
        return to_directions((0.5 - across) * math.tau, elevations_at(self.elevations, down))


@dataclass(frozen=True)
class Ring:
    """A round picture with a vertical axis: a mirror's, or that of a fisheye that looks up.

    The top of the picture looks along +x. Seen from below, the camera's left is on the right.

    Attributes:
        size: Width and height in pixels.
        centre: Column and row.
        radii: The inner and the outer, in pixels.
        elevations: Radians, at even steps from the inner radius to the outer.
        stretch: The 2x2 matrix, row by row, that takes the ring to the sensor's pixels.
        decentring: Brown's tangential coefficients p1 and p2, per pixel.
    """

    size: tuple[int, int]
    centre: tuple[float, float]
    radii: tuple[float, float]
    elevations: tuple[float, ...]
    stretch: tuple[float, float, float, float] = UNSTRETCHED
    decentring: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        _check_profile(self.elevations)
        if not 0 <= self.radii[0] <= self.radii[1] - MIN_RING_WIDTH:
            raise InputError("ring_radii must be the inner radius, then a larger outer one")
        if not all(0 <= at < side for at, side in zip(self.centre, self.size, strict=True)):
            raise InputError("ring_centre lies outside the {}x{} picture".format(*self.size))
        if not 0.1 < np.linalg.det(self._matrix) < 10:
            raise InputError("the calibration squeezes the ring flat")

    @property
    def model(self) -> str:
        return "mirror" if self.elevations[0] < self.elevations[-1] else "fisheye"

    def pixels(self, directions: Floats) -> tuple[Floats, Mask]:
        azimuths, elevations = to_angles(directions)
        outward = _shares_at(self.elevations, elevations)
        radii = self.radii[0] + outward * (self.radii[1] - self.radii[0])
        offsets = np.stack([radii * np.sin(azimuths), -radii * np.cos(azimuths)], -1)
        pixels = (offsets + self._decentred(offsets)) @ self._matrix.T + self.centre
        return pixels, (outward > 0) & (outward < 1)

    def directions(self, pixels: Floats) -> Floats:
        offsets = seen = (pixels - self.centre) @ np.linalg.inv(self._matrix).T
        for _ in range(DECENTRING_ROUNDS if any(self.decentring) else 0):
            offsets = seen - self._decentred(offsets)
        right, down = np.moveaxis(offsets, -1, 0)
        outward = (np.hypot(right, down) - self.radii[0]) / (self.radii[1] - self.radii[0])
        return to_directions(np.arctan2(right, -down), elevations_at(self.elevations, outward))

    @property
    def _matrix(self) -> Floats:
        return np.reshape(self.stretch, (2, 2))

    def _decentred(self, offsets: Floats) -> Floats:
        towards = np.array(self.decentring[::-1])
        squared = np.sum(offsets**2, axis=-1, keepdims=True)
        return squared * towards + 2 * offsets * (offsets @ towards)[..., None]


@dataclass(frozen=True)
class DualFisheye:
    """Two fisheye lenses, back to back, in one picture. The front lens looks along +x.

    Attributes:
        size: Width and height in pixels.
        circles: Column, row and radius of the front lens's circle, then of the back lens's.
        field_of_view: Radians across a circle.
        turns: Radians by which each lens's picture is turned clockwise.
        bend: The cubic part of the angle from the axis, as a function of the radius.
    """

    size: tuple[int, int]
    circles: tuple[float, float, float, float, float, float]
    field_of_view: float
    turns: tuple[float, float] = (0.0, 0.0)
    bend: float = 0.0

    def __post_init__(self) -> None:
        centres, radii = self.lenses[:, :2], self.lenses[:, 2]
        if np.any(centres < 0) or np.any(centres >= self.size) or np.any(radii < MIN_RADIUS):
            raise InputError("lens_circles must lie in the {}x{} picture".format(*self.size))
        if not math.pi / 2 < self.field_of_view < math.tau or abs(self.bend) > MAX_BEND:
            raise InputError("field_of_view or lens_bend is that of no fisheye lens")

    @property
    def model(self) -> str:
        return "dual_fisheye"

    @property
    def lenses(self) -> Floats:
        """(2, 3): column, row and radius of each."""
        return np.reshape(self.circles, (2, 3))

    def off_axis(self, shares: Floats) -> Floats:
        """Radians from a lens's axis, at `shares` of its radius."""
        return self.field_of_view / 2 * shares * (1 + self.bend * (shares**2 - 1))

    def pixels(self, directions: Floats) -> tuple[Floats, Mask]:
        return self.pixels_through(directions, (directions[..., 0] < 0).astype(int))

    def pixels_through(self, directions: Floats, lens: Floats) -> tuple[Floats, Mask]:
        """As `pixels`, through the given lens for each direction: 0 in front, 1 behind."""
        x, y, z = np.moveaxis(directions, -1, 0)
        facing = 1 - 2 * lens
        outward = np.interp(np.arccos(np.clip(facing * x, -1, 1)), self.off_axis(SHARES), SHARES)
        around = np.arctan2(-z, -facing * y) + np.take(self.turns, lens)
        circles = self.lenses[lens]
        spokes = np.stack([np.cos(around), np.sin(around)], -1)
        return circles[..., :2] + spokes * (outward * circles[..., 2])[..., None], outward < 1

    def directions(self, pixels: Floats) -> Floats:
        front, back = (np.sum((pixels - centre) ** 2, -1) for centre in self.lenses[:, :2])
        lens = (back < front).astype(int)
        circles, facing = self.lenses[lens], 1 - 2 * lens
        right, down = np.moveaxis(pixels - circles[..., :2], -1, 0)
        off_axis = self.off_axis(np.hypot(right, down) / circles[..., 2])
        around = np.arctan2(down, right) - np.take(self.turns, lens)
        x, aside = facing * np.cos(off_axis), np.sin(off_axis)
        return np.stack([x, -facing * aside * np.cos(around), -aside * np.sin(around)], -1)


def elevations_at(knots: Sequence[float], shares: Floats) -> Floats:
    """Elevations at `shares` of the way from the first of the evenly spaced `knots` to the last."""
    places = np.linspace(0.0, 1.0, len(knots))
    if len(knots) > MAX_POLYNOMIAL_KNOTS:
        return np.interp(shares, places, knots)
    return np.polyval(np.linalg.solve(np.vander(places), knots), shares)


def _shares_at(knots: Sequence[float], elevations: Floats) -> Floats:
    """The inverse of `elevations_at`. Elevations beyond either end give exactly 0 or 1."""
    rising = math.copysign(1.0, knots[-1] - knots[0])
    return np.interp(rising * elevations, rising * elevations_at(knots, SHARES), SHARES)


def _check_profile(knots: Sequence[float]) -> None:
    if not 2 <= len(knots) <= MAX_KNOTS or max(map(abs, knots)) > MAX_ELEVATION:
        raise InputError(f"elevations must be 2 to {MAX_KNOTS} angles above or below the horizon")
    steps = np.diff(elevations_at(knots, SHARES))
    if not (np.all(steps > 0) or np.all(steps < 0)):
        raise InputError("elevations must rise, or fall, steadily from the first to the last")
