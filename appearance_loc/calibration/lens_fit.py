"""Refining an uncalibrated camera until the drive's image motion obeys epipolar geometry.

Level motion shows the horizon, and the tangents of all elevations up to one factor. That factor
only scales the world's heights, so no pose depends on it; priors settle it.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from appearance_loc.arrays import Floats
from appearance_loc.calibration.finding import Finding
from appearance_loc.calibration.image_motion import (
    DAMPING,
    MIN_STEPS,
    TOLERANCE,
    Matches,
    Rays,
    Steps,
    fitted_motions,
    rough_motions,
    solved,
)
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import MAX_ELEVATION, DualFisheye, Ring, elevations_at
from appearance_loc.errors import InputError
from appearance_loc.settings.camera import CameraSettings

KNOTS = 4
# The priors' standard deviations for the knots' mean, and their first to third differences.
PROFILE_PRIOR = np.radians([90.0, 4.0, 4.0, 1.5])
TOLERANCES = (1.0, 0.6, 0.4, 0.3, 0.2, 0.2, 0.2, 0.2, 0.2)
NUDGE = 1e-4
# Tracking errors are not independent, so the matches weigh less than their number says.
MATCH_WEIGHT = 2.0
MIN_GAIN = 0.01


MIN_TRACKED, MIN_LEVEL_SHARE = 40, 0.08


@dataclass(frozen=True, eq=False)
class _Knobs:
    """The projection's free fields as one vector. Its prior cost is |prior @ (values - start)|²."""

    camera: Camera
    priors: dict[str, Floats]

    @property
    def start(self) -> Floats:
        return np.hstack([getattr(self.camera.projection, name) for name in self.priors])

    def set_to(self, values: Floats) -> Camera:
        ends = np.cumsum([len(prior) for prior in self.priors.values()])
        parts = dict(zip(self.priors, np.split(values, ends[:-1]), strict=True))
        fields: dict[str, Any] = {
            name: tuple(part.tolist()) if len(part) > 1 else float(part[0])
            for name, part in parts.items()
        }
        return replace(self.camera, projection=replace(self.camera.projection, **fields))


def fit_elevations(camera: Camera, matches: Matches) -> Camera:
    """The camera with the horizon and the vertical profile that the matches show."""
    projection, rays = camera.projection, Rays.of(matches, camera)
    assert not isinstance(projection, DualFisheye)
    knots = elevations_at(projection.elevations, np.linspace(0, 1, KNOTS))
    knots -= _horizon(rays, rough_motions(rays, matches.turns))
    knots *= min(1.0, 0.8 * MAX_ELEVATION / np.abs(knots).max())
    start = replace(camera, projection=replace(projection, elevations=tuple(knots.tolist())))
    differences = [np.diff(np.eye(KNOTS), n, axis=0).mean(axis=0) for n in range(KNOTS)]
    return _fitted(start, matches, {"elevations": np.array(differences) / PROFILE_PRIOR[:, None]})


def fit_circles(camera: Camera, matches: Matches, settings: CameraSettings) -> Camera:
    """The camera with its circles and lenses refined, if the matches clearly ask for that.

    A rim, where one shows, is more exact than the matches, but need not be centred on the axis.
    """
    percent = max(camera.size) / 100
    options: dict[str, tuple[object, Floats]] = {}
    if isinstance(camera.projection, Ring) and not settings.calibration_file:
        options = {"centre": (settings.ring_centre, np.eye(2) / percent)}
    if isinstance(camera.projection, DualFisheye):
        options = {
            "field_of_view": (settings.field_of_view, np.eye(1) / math.radians(10)),
            "bend": (settings.lens_bend, np.eye(1) / 0.1),
            "turns": (settings.lens_turns, np.eye(2) / math.radians(2)),
            "circles": (settings.lens_circles, np.diag([5.0, 5.0, 1e3] * 2) / percent),
        }
    priors = {name: prior for name, (given, prior) in options.items() if given is None}
    if not priors:
        return camera
    fitted = _fitted(camera, matches, priors)
    return fitted if _cost(fitted, matches) < (1 - MIN_GAIN) * _cost(camera, matches) else camera


def _cost(camera: Camera, matches: Matches) -> float:
    rays = Rays.of(matches, camera)
    errors = rays.errors(fitted_motions(rays, rough_motions(rays, matches.turns)))
    return float(np.log1p((errors[rays.found] / TOLERANCE) ** 2).mean())


def _fitted(camera: Camera, matches: Matches, priors: dict[str, Floats]) -> Camera:
    """Gauss-Newton over the camera and all motions, with the motions eliminated pair by pair."""
    knobs, prior = _Knobs(camera, priors), block_diag(*priors.values())
    start = values = knobs.start
    motions = rough_motions(Rays.of(matches, camera), matches.turns)
    # If a step leads to no possible camera, the one before it stands.
    with suppress(InputError):
        for tolerance in TOLERANCES:
            rays = Rays.of(matches, camera)
            motions = fitted_motions(rays, motions, (tolerance,) * 2)
            nudged = [knobs.set_to(values + each) for each in NUDGE * np.eye(len(values))]
            errors = np.stack([Rays.of(matches, each).errors(motions) for each in nudged], -1)
            hessian, gradient = _reduced(rays, motions, errors, tolerance)
            gradient += prior.T @ prior @ (values - start)
            change = np.linalg.solve(hessian + prior.T @ prior, gradient)
            values = values - change / max(1.0, np.abs(prior @ change).max())
            camera = knobs.set_to(values)
    return camera


def _reduced(
    rays: Rays, motions: Floats, nudged: Floats, tolerance: float
) -> tuple[Floats, Floats]:
    """The normal equations for what the motions cannot explain by themselves."""
    errors = rays.errors(motions)
    slopes = (nudged - errors[..., None]) / NUDGE
    weights, own = rays.weights(errors, tolerance), rays.slopes(motions, errors)
    rest = (slopes - own @ solved(own, weights, slopes, DAMPING)).reshape(errors.size, -1)
    weighted = MATCH_WEIGHT * rest.T * weights.ravel()
    return weighted @ rest, weighted @ errors.ravel()


def _horizon(rays: Rays, motions: Floats) -> float:
    """The elevation that points ahead move away from, and points behind towards."""
    level, up = rays.aligned(motions)
    rising = np.tanh(3 * (up[1] - up[0]) / rays.step) * np.cos(np.angle(level[0]))
    order = np.argsort(up[0][rays.found])
    return math.asin(up[0][rays.found][order][np.argmin(np.cumsum(rising[rays.found][order]))])


def is_settled(camera: Camera, settings: CameraSettings) -> bool:
    return camera.model == "equirectangular" or bool(settings.calibration_file)


def refined_shape(camera: Camera, matches: Matches, settings: CameraSettings) -> Finding[Camera]:
    """`matches` should span a few steps. Not `known` if the elevations remain a guess."""
    guessed = not (isinstance(camera.projection, DualFisheye) or settings.elevations)
    if len(matches.frames) >= MIN_STEPS:
        fitted = fit_elevations(camera, matches) if guessed else camera
        recentred = fit_circles(fitted, matches, settings)
        if guessed and recentred != fitted:
            recentred = fit_elevations(recentred, matches)
        if Steps.of(matches, recentred).moved.sum() >= max(MIN_STEPS, len(matches.frames) / 4):
            return Finding(recentred, "")
    doubt = " The elevations are assumed. The drive cannot tell without more travel."
    return Finding(camera, doubt if guessed else "", not guessed)


def check_upright(camera: Camera, matches: Matches, steps: Steps) -> None:
    """A fisheye that looks ahead has the same round picture as one that looks up."""
    tracked = len(matches.frames)
    hopeless = tracked >= MIN_TRACKED and len(steps.frames) < MIN_LEVEL_SHARE * tracked
    if isinstance(camera.projection, Ring) and hopeless:
        raise InputError(
            "the pictures do not move as those of a mirror or an upward fisheye do; the camera"
            " must see all around, with its axis upright (if it does, set camera_model)"
        )


def described(camera: Camera) -> str:
    projection = camera.projection
    text = f"Camera: {camera.model.replace('_', ' ')}, " + "{}x{}".format(*camera.size)
    if isinstance(projection, DualFisheye):
        return f"{text}, lenses of {math.degrees(projection.field_of_view):.0f} degrees."
    if camera.model == "equirectangular":
        return f"{text}."
    if isinstance(projection, Ring):
        numbers = *projection.centre, *projection.radii
        text += ", centre ({:.1f}, {:.1f}), radii {:.0f} to {:.0f}".format(*numbers)
    ends = projection.elevations[0], projection.elevations[-1]
    low, high = sorted(math.degrees(-end if camera.upside_down else end) for end in ends)
    return f"{text}, elevations {low:+.0f} to {high:+.0f} degrees."
