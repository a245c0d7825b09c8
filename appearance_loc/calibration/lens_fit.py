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
    FINAL_CAUCHY_SCALE,
    MIN_STEPS,
    Matches,
    Rays,
    Steps,
    initial_motions,
    refine_motions,
    weighted_least_squares,
)
from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import MAX_ELEVATION, DualFisheye, Ring, elevations_at
from appearance_loc.errors import InputError
from appearance_loc.robust_statistics import (
    cauchy_loss,
)
from appearance_loc.settings.camera import CameraSettings

KNOTS = 4  # of the elevation profile
# The priors' standard deviations for the knots' mean, and their first to third differences.
PROFILE_PRIOR = np.radians([90.0, 4.0, 4.0, 1.5])
CAUCHY_SCALES = (1.0, 0.6, 0.4, 0.3, 0.2, 0.2, 0.2, 0.2, 0.2)  # strip pixels, for each iteration
PARAMETER_STEP = 1e-4  # of finite differences
# Tracking errors are not independent, so the matches weigh less than their number says.
MATCH_WEIGHT = 2.0
MIN_GAIN = 0.01  # the share of the cost that refined circles must save
# A camera is not upright if, of this many tracked pairs or more, under this share fit level motion.
MIN_TRACKED, MIN_LEVEL_SHARE = 40, 0.08


def geometry_is_known(camera: Camera, settings: CameraSettings) -> bool:
    return camera.model == "equirectangular" or bool(settings.calibration_file)


def refine_geometry(camera: Camera, matches: Matches, settings: CameraSettings) -> Finding[Camera]:
    """`matches` should span a few steps. Not `known` if the elevations remain a guess."""
    guessed = not (isinstance(camera.projection, DualFisheye) or settings.elevations)
    if len(matches.frames) >= MIN_STEPS:
        fitted = _fit_elevations(camera, matches) if guessed else camera
        recentred = _fit_circles(fitted, matches, settings)
        if guessed and recentred != fitted:
            recentred = _fit_elevations(recentred, matches)
        if Steps.of(matches, recentred).moved.sum() >= max(MIN_STEPS, len(matches.frames) / 4):
            return Finding(recentred, "")
    note = " The elevations are assumed. The drive cannot tell without more travel."
    return Finding(camera, note if guessed else "", not guessed)


def check_upright(camera: Camera, matches: Matches, steps: Steps) -> None:
    """Refuse a fisheye that looks ahead. Only its motion tells it from one that looks up."""
    tracked = len(matches.frames)
    not_level = tracked >= MIN_TRACKED and len(steps.frames) < MIN_LEVEL_SHARE * tracked
    if isinstance(camera.projection, Ring) and not_level:
        raise InputError(
            "the pictures do not move as those of a mirror or an upward fisheye do; the camera"
            " must see all around, with its axis upright (if it does, set camera_model)"
        )


def _fit_elevations(camera: Camera, matches: Matches) -> Camera:
    """The camera with the horizon and the vertical profile that the matches show."""
    projection, rays = camera.projection, Rays.of(matches, camera)
    assert not isinstance(projection, DualFisheye)
    knots = elevations_at(projection.elevations, np.linspace(0, 1, KNOTS))
    knots -= _horizon(rays, initial_motions(rays, matches.turns))
    knots *= min(1.0, 0.8 * MAX_ELEVATION / np.abs(knots).max())
    start = replace(camera, projection=replace(projection, elevations=tuple(knots.tolist())))
    differences = [np.diff(np.eye(KNOTS), n, axis=0).mean(axis=0) for n in range(KNOTS)]
    return _bundle_adjust(
        start, matches, {"elevations": np.array(differences) / PROFILE_PRIOR[:, None]}
    )


def _fit_circles(camera: Camera, matches: Matches, settings: CameraSettings) -> Camera:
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
    fitted = _bundle_adjust(camera, matches, priors)
    return fitted if _cost(fitted, matches) < (1 - MIN_GAIN) * _cost(camera, matches) else camera


def _horizon(rays: Rays, motions: Floats) -> float:
    """The horizon's elevation in radians: points ahead flow from it, and those behind to it."""
    horizontal, vertical = rays.aligned(motions)
    rising = np.tanh(3 * (vertical[1] - vertical[0]) / rays.step) * np.cos(np.angle(horizontal[0]))
    order = np.argsort(vertical[0][rays.found])
    return math.asin(
        vertical[0][rays.found][order][np.argmin(np.cumsum(rising[rays.found][order]))]
    )


def _cost(camera: Camera, matches: Matches) -> float:
    """The mean Cauchy loss of the epipolar errors, at the motions that fit `camera` best."""
    rays = Rays.of(matches, camera)
    errors = rays.errors(refine_motions(rays, initial_motions(rays, matches.turns)))
    return float(cauchy_loss(errors[rays.found], FINAL_CAUCHY_SCALE).mean())


@dataclass(frozen=True, eq=False)
class _Parameters:
    """The projection's free fields as one vector. Its prior cost is |prior @ (values - start)|²."""

    camera: Camera
    priors: dict[str, Floats]

    @property
    def start(self) -> Floats:
        return np.hstack([getattr(self.camera.projection, name) for name in self.priors])

    def camera_at(self, values: Floats) -> Camera:
        fields = split_fields(values, self.priors)
        return replace(self.camera, projection=replace(self.camera.projection, **fields))


def split_fields(values: Floats, priors: dict[str, Floats]) -> dict[str, Any]:
    """One vector as named fields, each a number or a tuple as long as its prior."""
    ends = np.cumsum([len(prior) for prior in priors.values()])
    parts = (each.tolist() for each in np.split(values, ends[:-1]))
    fields = (tuple(part) if len(part) > 1 else part[0] for part in parts)
    return dict(zip(priors, fields, strict=True))


def _bundle_adjust(camera: Camera, matches: Matches, priors: dict[str, Floats]) -> Camera:
    """Gauss-Newton over the camera and all motions, with the motions eliminated pair by pair."""
    parameters, prior = _Parameters(camera, priors), block_diag(*priors.values())
    start = values = parameters.start
    motions = initial_motions(Rays.of(matches, camera), matches.turns)
    # If a step gives an invalid camera, the last valid one is returned.
    with suppress(InputError):
        for scale in CAUCHY_SCALES:
            rays = Rays.of(matches, camera)
            motions = refine_motions(rays, motions, (scale,) * 2)
            perturbed = [
                parameters.camera_at(values + each) for each in PARAMETER_STEP * np.eye(len(values))
            ]
            errors = np.stack([Rays.of(matches, each).errors(motions) for each in perturbed], -1)
            hessian, gradient = _schur_complement(rays, motions, errors, scale)
            gradient += prior.T @ prior @ (values - start)
            change = np.linalg.solve(hessian + prior.T @ prior, gradient)
            values = values - change / max(1.0, np.abs(prior @ change).max())
            camera = parameters.camera_at(values)
    return camera


def _schur_complement(
    rays: Rays, motions: Floats, perturbed: Floats, scale: float
) -> tuple[Floats, Floats]:
    """The Hessian (p, p) and gradient (p,) for the camera, with the motions eliminated.

    `perturbed` (m, k, p) are the errors after a step in each of the camera's p parameters.
    """
    errors = rays.errors(motions)
    by_camera = (perturbed - errors[..., None]) / PARAMETER_STEP
    weights, by_motion = rays.weights(errors, scale), rays.jacobian(motions, errors)
    reduced = (
        by_camera - by_motion @ weighted_least_squares(by_motion, weights, by_camera, DAMPING)
    ).reshape(errors.size, -1)
    weighted = MATCH_WEIGHT * reduced.T * weights.ravel()
    return weighted @ reduced, weighted @ errors.ravel()
