"""The camera's motion from view to view: corners are tracked, then fitted by epipolar geometry."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Integers, Mask
from appearance_loc.calibration.views import Views
from appearance_loc.camera.camera import Camera
from appearance_loc.panorama.filters import neighbourhood_mean

CORNERS = 120
MIN_MATCHES = 20
WINDOW = 9
PYRAMID_LEVELS = 2
MAX_ROUND_TRIP = 0.3  # pixels
MAX_ELEVATION = np.radians(62)
PIXEL_NUDGE = 0.1  # strip pixels
MARGIN = 24  # columns copied around the seam


TURN, TRAVEL = 0, 1
MOTION_NUDGE = 1e-5
# Errors, in strip pixels, at which a match counts half: generous at first, then strict.
TOLERANCES = (2.0, 1.0, 0.5, 0.3, 0.2, 0.2, 0.2)
TOLERANCE = TOLERANCES[-1]
# Keeps the direction of travel, and the tilts, in hand where the matches say nothing of them.
DAMPING = np.diag([1e-3, 1.0, 100.0, 100.0])


# All in strip pixels.
MIN_INLIER_ERROR, MAX_INLIER_ERROR = 0.35, 0.6  # the noisier the pictures, the more
MIN_PARALLAX = 0.15
MIN_RANGING_PARALLAX = 0.6
MIN_INLIER_SHARE = 0.55
MIN_STEPS = 8


@dataclass(frozen=True, eq=False)
class Matches:
    """For each of m pairs of views, up to CORNERS points seen in both.

    Attributes:
        frames: (m,) the first view of each pair.
        turns: (m,) radians between the two, by the compass.
        pixels: (4, m, CORNERS, 2) in the camera's picture: each point in the first view and in
            the second, then the first nudged across and down the strip, which scales its error.
        found: (m, CORNERS), False for padding.
        step: Radians per strip pixel.
    """

    frames: Integers
    turns: Floats
    pixels: Floats
    found: Mask
    step: float


def follow_corners(views: Views, usable: Mask, turns: Floats, lag: int = 1) -> Matches:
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
        first, second = (_bytes(views.contrasts[each] * usable) for each in (frame, frame + lag))
        both = clear & np.roll(clear, -shift, axis=1)
        start, end = _followed(first, np.roll(second, -shift, axis=1), both)
        if len(start) >= MIN_MATCHES:
            points = np.array(
                [start, np.add(end, (shift, 0)), *(start + PIXEL_NUDGE * np.eye(2)[:, None])]
            )
            positions[:, pair] = points[:, np.arange(CORNERS) % len(start)]
            found[pair, : len(start)] = True
    kept = found[:, 0]
    pixels, _ = views.camera.pixels(views.directions(positions[:, kept]))
    return Matches(frames[kept], turns[frames[kept]], pixels, found[kept], views.grid.step)


def _bytes(contrast: Floats) -> Bytes:
    return np.clip(128 + 50 * contrast, 0, 255).astype(np.uint8)


def _followed(first: Bytes, second: Bytes, allowed: Mask) -> tuple[Floats, Floats]:
    """(k, 2) corners of `first` and their places in `second`, if they lead back again."""
    spacing = first.shape[1] / 50
    corners = cv2.goodFeaturesToTrack(first, CORNERS, 0.03, spacing, mask=allowed.astype(np.uint8))
    if corners is None:
        return np.zeros((0, 2)), np.zeros((0, 2))
    first, second = (
        cv2.copyMakeBorder(each, 0, 0, MARGIN, MARGIN, cv2.BORDER_WRAP) for each in (first, second)
    )
    margin = np.array([MARGIN, 0], np.float32)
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


@dataclass(frozen=True, eq=False)
class Rays:
    """Matches as one camera would mean them. Rows are those of `Matches.pixels`.

    Attributes:
        level: (4, m, k) the unit vectors' x + 1j * y.
        up: (4, m, k) their z.
    """

    level: Floats
    up: Floats
    found: Mask
    step: float

    @classmethod
    def of(cls, matches: Matches, camera: Camera) -> Rays:
        x, y, z = np.moveaxis(camera.directions(matches.pixels), -1, 0)
        return cls(x + 1j * y, z.copy(), matches.found, matches.step)

    def aligned(self, motions: Floats) -> tuple[Floats, Floats]:
        """`level` and `up` in a frame whose x is the line of travel, with the turn taken out.

        `motions` (m, 4) are the turn, the direction of travel in the first view, and two tilts.
        """
        turn, travel, pitch, roll = motions.T[..., None]
        level, up = self.level * np.exp(-1j * travel), self.up.copy()
        second = level[1] * np.exp(1j * turn)
        level[1] = second + (pitch + 1j * roll) * up[1]
        up[1] -= pitch * second.real + roll * second.imag
        return level, up

    def errors(self, motions: Floats) -> Floats:
        """(m, k) distances from the epipolar curves, in strip pixels."""
        level, up = self.aligned(motions)
        volumes = up * level[1].imag - level.imag * up[1]
        per_pixel = (volumes[2:] - volumes[0]) / PIXEL_NUDGE
        # At the epipoles nothing is known. The floor scales with the rays, to favour no camera.
        floor = 0.05 * (up[3] - up[0]) / PIXEL_NUDGE
        return volumes[0] / np.sqrt(np.sum(per_pixel**2, axis=0) + floor**2 + 1e-18)

    def slopes(self, motions: Floats, errors: Floats) -> Floats:
        """(m, k, 4) derivatives of the errors by the motions."""
        return (
            np.stack(
                [self.errors(motions + each) - errors for each in MOTION_NUDGE * np.eye(4)], -1
            )
            / MOTION_NUDGE
        )

    def weights(self, errors: Floats, tolerance: float = TOLERANCE) -> Floats:
        return self.found / (1 + (errors / tolerance) ** 2)


def rough_motions(rays: Rays, turns: Floats) -> Floats:
    """From the sideways flow alone, which needs no elevations: it runs from front to back."""
    bearings = rays.level[0] / np.abs(rays.level[0])
    flow = np.angle(rays.level[1] * np.exp(1j * turns[:, None]) / rays.level[0])
    design = np.stack([-np.ones_like(flow), bearings.imag, -bearings.real], -1)
    weights = rays.found.astype(float)
    for _ in range(4):
        fit = solved(design, weights, flow[..., None], 1e-3 * np.eye(3))
        misses = flow - (design @ fit)[..., 0]
        scale = np.median(np.abs(misses), axis=1, keepdims=True) + 1e-6
        weights = rays.found / (1 + (misses / (2 * scale)) ** 2)
    extra, ahead, aside = fit[..., 0].T
    return np.column_stack([turns + extra, np.arctan2(aside, ahead), np.zeros((len(turns), 2))])


def fitted_motions(
    rays: Rays, motions: Floats, tolerances: tuple[float, ...] = TOLERANCES
) -> Floats:
    """Robust Gauss-Newton, for all pairs at once."""
    for tolerance in tolerances:
        errors = rays.errors(motions)
        weights = rays.weights(errors, tolerance)
        change = solved(rays.slopes(motions, errors), weights, errors[..., None], DAMPING)
        motions = motions - np.clip(change[..., 0], -0.3, 0.3)
    return motions


def solved(design: Floats, weights: Floats, targets: Floats, damping: Floats) -> Floats:
    """Weighted least squares for each pair: (m, k, a), (m, k) and (m, k, b) give (m, a, b)."""
    weighted = (design * weights[..., None]).swapaxes(1, 2)
    return np.linalg.solve(weighted @ design + damping, weighted @ targets)


@dataclass(frozen=True, eq=False)
class Steps:
    """The m pairs of views whose matches agree on one motion.

    Attributes:
        frames: (m,) the first view of each.
        turns: (m,) radians to the left.
        travel: (m,) the azimuth, in the first view, that the camera moved towards.
        moved: (m,) False where the parallax is too small to show `travel`.
        elevations: (m, k) of the matched points.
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
        motions = fitted_motions(rays, rough_motions(rays, matches.turns))
        errors = np.abs(rays.errors(motions))
        noise = np.median(errors) if errors.size else 0.0
        inliers = (errors < np.clip(2 * noise, MIN_INLIER_ERROR, MAX_INLIER_ERROR)) & rays.found
        level, up = rays.aligned(motions)
        before, after = np.arccos(np.clip(level[:2].real, -1, 1))
        parallax = (after - before) / rays.step
        ranged = inliers & (parallax > MIN_RANGING_PARALLAX)
        heights = up[0] * np.sin(after) / np.sin(np.where(ranged, after - before, np.nan))
        moved = np.median(parallax, axis=1) > np.maximum(MIN_PARALLAX, np.median(errors, axis=1))
        agreed = inliers.sum(axis=1) >= MIN_INLIER_SHARE * rays.found.sum(axis=1)
        columns = matches.frames, motions[:, TURN], motions[:, TRAVEL], moved, np.arcsin(up[0])
        return cls(*(column[agreed] for column in (*columns, heights)))

    def reversed(self) -> Steps:
        """The same steps, with left and right exchanged."""
        return replace(self, turns=-self.turns, travel=-self.travel)
