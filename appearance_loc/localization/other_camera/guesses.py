"""What pictures alone leave open about a camera: the guesses to try, and the lens's free parts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import DualFisheye, Ring, elevations_at
from appearance_loc.settings.camera import CameraSettings

# Degrees from the horizon, to either side: at a ring's inner radius or a strip's top, and at the
# other end. Alignment converges from half a step away.
FIRST_ENDS, LAST_ENDS = (25, 40, 55, 72, 90), (0, 15, 30, 45, 60)
LEAST_BEND, MOST_BEND = np.radians([5, 25])  # by which a bent profile departs from the even one
FIELDS_OF_VIEW = np.radians([185, 205, 225]).tolist()
QUARTER_TURN = math.pi / 2
VERTICAL_SCALES = (0.6, 0.77, 1.0, 1.3, 1.7)

KNOTS = np.linspace(0.0, 1.0, 5)  # of a fitted elevation profile
# The priors' standard deviations for the knots' mean, and their first to fourth differences.
PROFILE_PRIOR = np.radians([15.0, 6.0, 4.0, 2.0, 2.0])
CENTRE_PRIOR = 0.08  # percent of the picture, for a ring's centre: half a pixel in 640


@dataclass(frozen=True)
class ScaledCamera(Camera):
    """A camera that sees the world's heights as a map has them.

    A drive with an uncalibrated ring or strip leaves the map's vertical scale loose.
    """

    vertical_scale: float = 1.0

    def pixels(self, directions: Floats) -> tuple[Floats, Mask]:
        return super().pixels(_heightened(directions, 1 / self.vertical_scale))

    def directions(self, pixels: Floats) -> Floats:
        return _heightened(super().directions(pixels), self.vertical_scale)

    def changed(self, **fields: Any) -> ScaledCamera:
        """With other values for `vertical_scale` or for fields of the projection."""
        scale = fields.pop("vertical_scale", self.vertical_scale)
        return replace(self, projection=replace(self.projection, **fields), vertical_scale=scale)

    def field(self, name: str) -> Any:
        return getattr(self if name == "vertical_scale" else self.projection, name)


def _heightened(directions: Floats, factor: float) -> Floats:
    if factor == 1:
        return directions
    scaled = directions * (1.0, 1.0, factor)
    return scaled / np.linalg.norm(scaled, axis=-1, keepdims=True)


@dataclass(frozen=True)
class Unknowns:
    """What `settings` leave open about a camera that is held against the map of `mapped`."""

    settings: CameraSettings
    mapped: Camera

    def adjustable(self, camera: Camera) -> ScaledCamera:
        """The same camera, in the form that `priors` are for."""
        scaled = ScaledCamera(**vars(camera))
        if "elevations" not in self.priors(camera):
            return scaled
        knots = elevations_at(scaled.field("elevations"), KNOTS)
        return scaled.changed(elevations=tuple(knots.tolist()))

    def guesses(self, detected: Camera) -> list[ScaledCamera]:
        """Cameras so close together that one of them is within alignment's reach."""
        camera, free = self.adjustable(detected), self.priors(detected)
        options: dict[str, list[Any]] = {}
        if "elevations" in free:
            options["elevations"] = [camera.field("elevations"), *_profiles(camera)]
        if "field_of_view" in free:
            options["field_of_view"] = [camera.field("field_of_view"), *FIELDS_OF_VIEW]
        if "turns" in free:
            front, back = camera.field("turns")
            options["turns"] = [
                (front + one * QUARTER_TURN, back + other * QUARTER_TURN)
                for one, other in product(range(2), range(4))
            ]
        if "vertical_scale" in free:
            options["vertical_scale"] = list(VERTICAL_SCALES)
            options.pop("field_of_view", None)  # Both at once would be too many.
        lenses = [
            camera.changed(**dict(zip(options, values, strict=True)))
            for values in product(*options.values())
        ]
        flips = product(*map(_either, (self.settings.mirrored, self.settings.upside_down)))
        return [
            replace(lens, mirrored=mirrored, upside_down=upside_down)
            for (mirrored, upside_down), lens in product(flips, lenses)
        ]

    def priors(self, camera: Camera) -> dict[str, Floats]:
        """For each free field of n numbers, (n, n) that turns a change into standard deviations."""
        settings, projection, percent = self.settings, camera.projection, max(camera.size) / 100
        options: dict[str, tuple[object, Floats]] = {}
        if isinstance(projection, DualFisheye):
            options = {
                "field_of_view": (settings.field_of_view, np.eye(1) / math.radians(10)),
                "bend": (settings.lens_bend, np.eye(1) / 0.1),
                "turns": (settings.lens_turns, np.eye(2) / math.radians(2)),
                "circles": (settings.lens_circles, np.diag([5.0, 5.0, 20.0] * 2) / percent),
            }
        elif camera.model != "equirectangular" and not settings.calibration_file:
            each_knot = np.eye(len(KNOTS))
            differences = [np.diff(each_knot, n, axis=0).mean(axis=0) for n in range(len(KNOTS))]
            options["elevations"] = settings.elevations, differences / PROFILE_PRIOR[:, None]
            if isinstance(projection, Ring):
                # A shifted centre looks much like a shifted camera, so the rim has the first say.
                options["centre"] = settings.ring_centre, np.eye(2) / (CENTRE_PRIOR * percent)
        priors = {name: prior for name, (given, prior) in options.items() if given is None}
        if "elevations" not in priors and _has_profile(self.mapped):
            priors["vertical_scale"] = np.eye(1) / 0.2
        return priors


def _has_profile(camera: Camera) -> bool:
    return camera.model not in ("equirectangular", "dual_fisheye")


def _either(setting: bool | None) -> tuple[bool, ...]:
    return (False, True) if setting is None else (setting,)


def _profiles(camera: ScaledCamera) -> Iterator[tuple[float, ...]]:
    """Even ones and, where that differs, those of a parabolic mirror or a cylindrical strip."""
    first, *_, last = camera.field("elevations")
    sign = math.copysign(1.0, first - last)
    for ends in np.radians(list(product(FIRST_ENDS, LAST_ENDS))) * (1, -1):
        even = np.interp(KNOTS, (0, 1), ends)
        if isinstance(camera.projection, Ring):
            radii = np.tan((QUARTER_TURN - ends) / 2)
            bent = QUARTER_TURN - 2 * np.arctan(np.interp(KNOTS, (0, 1), radii))
        else:
            bent = np.arctan(np.interp(KNOTS, (0, 1), np.tan(ends)))
        yield tuple((sign * even).tolist())
        if LEAST_BEND < np.abs(bent - even).max() < MOST_BEND:
            yield tuple((sign * bent).tolist())
