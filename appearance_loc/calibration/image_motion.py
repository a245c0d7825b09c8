"""The camera's motion from view to view, as the images alone show it.

`track_corners` matches points between views. `Steps.of` fits a motion to each pair by the epipolar
constraint: both rays to a point lie in one plane with the line of travel.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Integers, Mask
from appearance_loc.calibration.views import Views
from appearance_loc.camera.camera import Camera
from appearance_loc.panorama.filters import neighbourhood_mean
from appearance_loc.robust_statistics import (
    cauchy_weights,
)

# Tracking corners, by Lucas-Kanade optical flow.
CORNERS = 120
MIN_MATCHES = 20
WINDOW = 9  # pixels
PYRAMID_LEVELS = 2
MAX_ROUND_TRIP = 0.3  # pixels from its start, for a corner that is tracked forwards and back
MAX_ELEVATION = np.radians(62)
SEAM_MARGIN = 24  # columns copied around the seam

# Fitting motions.
TURN, TRAVEL = 0, 1  # columns of `motions`
PIXEL_STEP, MOTION_STEP = 0.1, 1e-5  # of finite differences: strip pixels, and radians
CAUCHY_SCALES = (2.0, 1.0, 0.5, 0.3, 0.2, 0.2, 0.2)  # strip pixels, for each iteration
FINAL_CAUCHY_SCALE = CAUCHY_SCALES[-1]
# Holds the direction of travel and the tilts still where the matches do not constrain them.
DAMPING = np.diag([1e-3, 1.0, 100.0, 100.0])

# Judging motions. Errors and parallax are in strip pixels.
MIN_INLIER_ERROR, MAX_INLIER_ERROR = 0.35, 0.6  # bounds on the threshold, which follows the noise
MIN_PARALLAX = 0.15
MIN_RANGING_PARALLAX = 0.6  # to triangulate a point
MIN_INLIER_SHARE = 0.55
MIN_STEPS = 8  # calibration concludes nothing from fewer


@dataclass(frozen=True, eq=False)
class Matches:
    """For each of m pairs of views, up to CORNERS points seen in both.

    Attributes:
        frames: (m,) the first view of each pair.
        turns: (m,) radians between the two, by the visual compass.
        pixels: (4, m, CORNERS, 2) in the camera's picture: each point in the first view and in
            the second, then the first moved by PIXEL_STEP across and down the strip. Those two
            convert its epipolar error to strip pixels.
        found: (m, CORNERS), False for padding.
        step: Radians per strip pixel.
    """

    frames: Integers
    turns: Floats
    pixels: Floats
    found: Mask
    step: float


def track_corners(views: Views, usable: Mask, turns: Floats, lag: int = 1) -> Matches:
    """Match each view with the one `lag` later in its run. `turns` are from each to the next."""
    frames = np.flatnonzero(views.runs[lag:] == views.runs[:-lag])[:: (lag + 1) // 2]
    turns = np.convolve(turns, np.ones(lag))[lag - 1 :] if len(frames) else turns
    clear = neighbourhood_mean(usable.astype(np.float32), WINDOW) > 0.999
    clear[np.abs(views.grid.elevations) > MAX_ELEVATION] = False
    clear[: WINDOW // 2] = clear[-(WINDOW // 2) :] = False
    positions = np.zeros((4, len(frames), CORNERS, 2))
    found = np.zeros((len(frames), CORNERS), bool)
    for pair, frame in enumerate(frames):
        shift = round(turns[frame] / views.grid.step)
        first, second = (_as_uint8(views.contrasts[each] * usable) for each in (frame, frame + lag))
        both = clear & np.roll(clear, -shift, axis=1)
        start, end = _track_both_ways(first, np.roll(second, -shift, axis=1), both)
        if len(start) >= MIN_MATCHES:
            points = np.array(
                [start, np.add(end, (shift, 0)), *(start + PIXEL_STEP * np.eye(2)[:, None])]
            )
            positions[:, pair] = points[:, np.arange(CORNERS) % len(start)]
            found[pair, : len(start)] = True
    kept = found[:, 0]
    pixels, _ = views.camera.pixels(views.directions(positions[:, kept]))
    return Matches(frames[kept], turns[frames[kept]], pixels, found[kept], views.grid.step)


@dataclass(frozen=True, eq=False)
class Steps:
    """The m pairs of views whose matches agree on one motion.

    Attributes:
        frames: (m,) the first view of each.
        turns: (m,) radians to the left.
        travel: (m,) radians: the azimuth, in the first view, that the camera moved towards.
        moved: (m,) False where the parallax is too small to show `travel`.
        elevations: (m, k) radians, of the matched points.
        heights: (m, k) of those points above the camera, in step lengths. NaN where unknown.
    """

    frames: Integers
    turns: Floats
    travel: Floats
    moved: Mask
    elevations: Floats
    heights: Floats

    @classmethod
    def of(cls, matches: Matches, camera: Camera) -> Steps:
        rays = Rays.of(matches, camera)
        motions = refine_motions(rays, initial_motions(rays, matches.turns))
        errors = np.abs(rays.errors(motions))
        noise = np.median(errors) if errors.size else 0.0
        inliers = (errors < np.clip(2 * noise, MIN_INLIER_ERROR, MAX_INLIER_ERROR)) & rays.found
        horizontal, vertical = rays.aligned(motions)
        before, after = np.arccos(np.clip(horizontal[:2].real, -1, 1))
        parallax = (after - before) / rays.step
        ranged = inliers & (parallax > MIN_RANGING_PARALLAX)
        heights = vertical[0] * np.sin(after) / np.sin(np.where(ranged, after - before, np.nan))
        moved = np.median(parallax, axis=1) > np.maximum(MIN_PARALLAX, np.median(errors, axis=1))
        agreed = inliers.sum(axis=1) >= MIN_INLIER_SHARE * rays.found.sum(axis=1)
        columns = (
            matches.frames,
            motions[:, TURN],
            motions[:, TRAVEL],
            moved,
            np.arcsin(vertical[0]),
        )
        return cls(*(column[agreed] for column in (*columns, heights)))

    def reoriented(self, before: Camera, after: Camera) -> Steps:
        """The turns and travel of camera `before`, as `after`, with the same vertical, has them."""
        change = (after.axes.T @ before.axes)[:2, :2]
        x, y = change @ [np.cos(self.travel), np.sin(self.travel)]
        return replace(self, turns=self.turns * np.linalg.det(change), travel=np.arctan2(y, x))

    def reversed(self) -> Steps:
        """The same steps, with left and right exchanged."""
        return replace(self, turns=-self.turns, travel=-self.travel)


@dataclass(frozen=True, eq=False)
class Rays:
    """Matches as unit vectors, under one camera model. The first axis is `Matches.pixels`'s.

    Attributes:
        horizontal: (4, m, k) the unit vectors' x + 1j * y.
        vertical: (4, m, k) their z.
    """

    horizontal: Floats
    vertical: Floats
    found: Mask
    step: float

    @classmethod
    def of(cls, matches: Matches, camera: Camera) -> Rays:
        x, y, z = np.moveaxis(camera.directions(matches.pixels), -1, 0)
        return cls(x + 1j * y, z.copy(), matches.found, matches.step)

    def aligned(self, motions: Floats) -> tuple[Floats, Floats]:
        """`horizontal` and `vertical` with x along the line of travel, and the turn taken out.

        `motions` (m, 4) are the turn, the direction of travel in the first view, and two tilts.
        """
        turn, travel, pitch, roll = motions.T[..., None]
        horizontal, vertical = self.horizontal * np.exp(-1j * travel), self.vertical.copy()
        second = horizontal[1] * np.exp(1j * turn)
        horizontal[1] = second + (pitch + 1j * roll) * vertical[1]
        vertical[1] -= pitch * second.real + roll * second.imag
        return horizontal, vertical

    def errors(self, motions: Floats) -> Floats:
        """(m, k) signed distances from the epipolar curves, to first order, in strip pixels."""
        horizontal, vertical = self.aligned(motions)
        triple_products = vertical * horizontal[1].imag - horizontal.imag * vertical[1]
        per_pixel = (triple_products[2:] - triple_products[0]) / PIXEL_STEP
        # The gradient vanishes at the epipoles. Its floor scales with a pixel's angular size, so
        # that a fit cannot lower the errors by squeezing the elevations.
        floor = 0.05 * (vertical[3] - vertical[0]) / PIXEL_STEP
        return triple_products[0] / np.sqrt(np.sum(per_pixel**2, axis=0) + floor**2 + 1e-18)

    def jacobian(self, motions: Floats, errors: Floats) -> Floats:
        """(m, k, 4) derivatives of the errors by the motions."""
        changes = [self.errors(motions + each) - errors for each in MOTION_STEP * np.eye(4)]
        return np.stack(changes, -1) / MOTION_STEP

    def weights(self, errors: Floats, scale: float = FINAL_CAUCHY_SCALE) -> Floats:
        return self.found * cauchy_weights(errors, scale)


def unbroken(frames: Integers) -> list[Integers]:
    """Indices into the rising (m,) `frames`, split at every gap."""
    return np.split(np.arange(len(frames)), np.flatnonzero(np.diff(frames) > 1) + 1)


def initial_motions(rays: Rays, turns: Floats) -> Floats:
    """(m, 4) motions from the horizontal flow alone, which does not depend on the elevations.

    As the camera travels, that flow runs from the front to the back along both sides.
    """
    bearings = rays.horizontal[0] / np.abs(rays.horizontal[0])
    flow = np.angle(rays.horizontal[1] * np.exp(1j * turns[:, None]) / rays.horizontal[0])
    design = np.stack([-np.ones_like(flow), bearings.imag, -bearings.real], -1)
    weights = rays.found.astype(float)
    for _ in range(4):
        fit = weighted_least_squares(design, weights, flow[..., None], 1e-3 * np.eye(3))
        residuals = flow - (design @ fit)[..., 0]
        scale = np.median(np.abs(residuals), axis=1, keepdims=True) + 1e-6
        weights = rays.found * cauchy_weights(residuals, 2 * scale)
    extra, ahead, aside = fit[..., 0].T
    return np.column_stack([turns + extra, np.arctan2(aside, ahead), np.zeros((len(turns), 2))])


def refine_motions(
    rays: Rays, motions: Floats, scales: tuple[float, ...] = CAUCHY_SCALES
) -> Floats:
    """(m, 4) motions after one Gauss-Newton step for each of the Cauchy `scales`."""
    for scale in scales:
        errors = rays.errors(motions)
        weights = rays.weights(errors, scale)
        change = weighted_least_squares(
            rays.jacobian(motions, errors), weights, errors[..., None], DAMPING
        )
        motions = motions - np.clip(change[..., 0], -0.3, 0.3)
    return motions


def weighted_least_squares(
    design: Floats, weights: Floats, targets: Floats, damping: Floats
) -> Floats:
    """Weighted least squares for each pair: (m, k, a), (m, k) and (m, k, b) give (m, a, b)."""
    weighted = (design * weights[..., None]).swapaxes(1, 2)
    return np.linalg.solve(weighted @ design + damping, weighted @ targets)


def _as_uint8(contrast: Floats) -> Bytes:
    return np.clip(128 + 50 * contrast, 0, 255).astype(np.uint8)


def _track_both_ways(first: Bytes, second: Bytes, allowed: Mask) -> tuple[Floats, Floats]:
    """(k, 2) corners of `first` and their places in `second`, if they lead back again."""
    spacing = first.shape[1] / 50
    corners = cv2.goodFeaturesToTrack(first, CORNERS, 0.03, spacing, mask=allowed.astype(np.uint8))
    if corners is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    first, second = (
        cv2.copyMakeBorder(each, 0, 0, SEAM_MARGIN, SEAM_MARGIN, cv2.BORDER_WRAP)
        for each in (first, second)
    )
    margin = np.array([SEAM_MARGIN, 0], np.float32)
    start = corners.reshape(-1, 2) + margin
    end, there = _flow(first, second, start)
    again, back = _flow(second, first, end)
    good = there & back & (np.hypot(*(again - start).T) < MAX_ROUND_TRIP)
    return start[good] - margin, end[good] - margin


def _flow(first: Bytes, second: Bytes, points: Floats) -> tuple[Floats, Mask]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, points.copy(), winSize=(WINDOW, WINDOW), maxLevel=PYRAMID_LEVELS
    )
    return moved, found.ravel() > 0
