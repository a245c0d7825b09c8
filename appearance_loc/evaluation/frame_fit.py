"""The transform between two frames, from the same poses in each."""

from __future__ import annotations

import cmath
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.geometry import Pose

# A pair is an outlier past this many metres, and this many times the median residual. Without
# outliers, the fit is plain least squares and its figures compare with other tools'.
OUTLIER_METRES, OUTLIER_RATIO = 0.25, 4.0
SHORTEST_SPREAD = 0.1  # metres, root mean square; less of a path does not show its direction
HYPOTHESES, MOST_ROUNDS = 100, 20


@dataclass(frozen=True)
class FrameFit:
    """Scales by `scale`, and then places the source frame's origin at `origin`.

    Attributes:
        inliers: How many pairs the fit rests on.
    """

    origin: Pose
    scale: float
    inliers: int

    def apply(self, pose: Pose) -> Pose:
        """From the source frame to the target frame."""
        return self.origin.compose(Pose(self.scale * pose.x, self.scale * pose.y, pose.yaw))

    def undo(self, pose: Pose) -> Pose:
        x, y, yaw = self.origin.motion_to(pose)
        return Pose(x / self.scale, y / self.scale, yaw)


def fit_frames(source: Floats, target: Floats, with_scale: bool = False, seed: int = 0) -> FrameFit:
    """The fit that takes (n, 3) poses `source` nearest to `target`, if most pairs are right.

    Least median of squares finds the outliers, and Umeyama's least squares fits the rest. Yaws may
    be NaN; they count only where the positions hardly move.
    """
    points, goals = source[:, :2] @ (1, 1j), target[:, :2] @ (1, 1j)
    turns = np.nan_to_num(np.exp(1j * (target[:, 2] - source[:, 2])))

    def solved(rows: Floats | Mask) -> tuple[complex, complex]:
        return _least_squares(points[rows], goals[rows], turns[rows], with_scale)

    def residuals(fit: tuple[complex, complex]) -> Floats:
        return np.abs(fit[0] * points + fit[1] - goals)

    inliers = np.ones(len(points), bool)
    pairs = np.random.default_rng(seed).integers(len(points), size=(HYPOTHESES, 2))
    fit = min(map(solved, [inliers, *pairs]), key=lambda each: np.median(residuals(each)))
    for _ in range(MOST_ROUNDS):
        errors = residuals(fit)
        inliers = errors <= max(OUTLIER_METRES, OUTLIER_RATIO * np.median(errors))
        fit, previous = solved(inliers), fit
        if fit == previous:
            break
    factor, shift = fit
    origin = Pose(shift.real, shift.imag, cmath.phase(factor))
    return FrameFit(origin, abs(factor) if with_scale else 1.0, int(inliers.sum()))


def _least_squares(
    points: Floats, goals: Floats, turns: Floats, with_scale: bool
) -> tuple[complex, complex]:
    """The factor and the shift of `factor * points + shift`, with positions as x + iy."""
    centred = points - points.mean()
    variance = np.mean(np.abs(centred) ** 2)
    covariance = np.mean((goals - goals.mean()) * centred.conj())
    moves = min(variance, abs(covariance)) >= SHORTEST_SPREAD**2
    factor = cmath.rect(
        abs(covariance) / variance if with_scale and moves else 1.0,
        cmath.phase(turns.sum() if turns.any() and not moves else covariance),
    )
    return factor, complex(goals.mean() - factor * points.mean())
