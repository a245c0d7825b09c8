"""The covariance of a match's pose, calibrated from the map's self-test."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose
from appearance_loc.localization.match import Match

NEAR_MISS = 1.0  # metres; a larger error is another place, and says nothing about precision
NEAR_TURN = math.radians(45)  # likewise: an aisle may fit itself turned round
# Alignment's own covariance is up to this much too small. Errors beyond lie in the map's poses.
MOST_INFLATION = 10.0
USUAL_INFLATION = 4.0  # Trials stay on the path, so their factor is drawn halfway to this.
WEAKNESS_POWER = 1.25  # Above one, since the pixels that still agree are pulled aside too.
# Along a bare corridor, a match that is this many times vaguer than usual begins to slide, and
# alignment's slopes no longer tell how far.
VAGUE = 8.0
SHARED_POSE_ERROR = 1.4  # a trial shares some of those with its keyframe, and so shows too little
# The self-test stays on the path, so it cannot measure these two standard errors.
RANGE_ERROR = 0.007  # metres, at one metre from the keyframe; it grows with the square of that
SIDEWAYS_ERROR = 0.1  # metres, where parallax does not measure it
TRUSTED_RADIUS = 0.5  # metres; an ok pose's 95% ellipse fits within it
TRUSTED_TURN = math.radians(10)
# Where all is far away, as outdoors, a frame from past the map's end still matches its last
# keyframe, and only the weak support shows the error. A map is of that kind if its trials are
# typically off by over so many metres, and most misses get over this share of their support.
BLUNT, CLOSE_MISS = 0.01, 0.2
MISS_BOUNDS = 0.42, 0.5  # shares of the typical support, since few trials give a noisy percentile
WELL_ABOVE = 1.8  # times the support of such misses
POSITION = np.diag([1.0, 1.0, 0.0])  # times a variance of x and y, gives a covariance
CHI2_XY, CHI2_YAW = 5.991, 3.841  # at 95%
CHI2_AT_85 = 3.794, 2.072  # the same, where a hundred trials are less noisy


@dataclass(frozen=True)
class ErrorModel:
    """The errors of one map's matches.

    Attributes:
        typical_support: That of the trials. Variances grow as a match's falls below it.
        inflation: (3,) factors for alignment's variances of x, y and yaw.
        floor: (3,) variances that alignment does not know of.
        interpolation: The variance of an interpolated position.
        parallax_helps: Whether parallax placed the trials better than interpolation did.
        miss_support: What a match reaches that is a metre or so off and cannot tell.
        typical_variance: Of the trials' positions, as inflated.
    """

    typical_support: float = 1.0
    inflation: Floats = field(default_factory=lambda: np.full(3, MOST_INFLATION))
    floor: Floats = field(default_factory=lambda: np.zeros(3))
    interpolation: float = 4 * SIDEWAYS_ERROR**2
    parallax_helps: bool = True
    miss_support: float = 0.0
    typical_variance: float = math.inf

    @classmethod
    def from_trials(cls, trials: Floats) -> ErrorModel:
        x, y, yaw = trials["error"].T
        near = (np.hypot(x, y) < NEAR_MISS) & (np.abs(yaw) < NEAR_TURN)
        trials = trials[near & (trials["support"] > 0)]
        if not len(trials):
            return cls()
        typical = float(np.median(trials["support"]))
        refined = np.sum(trials["error"][:, :2] ** 2, axis=1)
        interpolated = np.sum(trials["interpolation_error"] ** 2, axis=1)
        claimed = trials["covariance"] * weakness(trials["support"], typical)[:, None, None]
        inflation, floor = _inflation_and_floor(trials["error"], claimed)
        if miss_support := _miss_support(trials, typical):
            floor[:2] += SIDEWAYS_ERROR**2
        return cls(
            typical,
            inflation,
            floor,
            interpolation=np.percentile(interpolated, 95) / CHI2_XY + SIDEWAYS_ERROR**2,
            parallax_helps=bool(np.median(refined) <= np.median(interpolated)),
            miss_support=miss_support,
            typical_variance=inflation[0] * np.median(list(map(position_variance, claimed))),
        )

    def covariance(self, match: Match) -> Floats:
        """(3, 3) of the pose that parallax gave."""
        scales = np.sqrt(weakness(match.support, self.typical_support) * self.inflation)
        inflated = match.covariance * scales * scales[:, None]
        inflated[:2, :2] += inflated[:2, :2] @ inflated[:2, :2] / (VAGUE**2 * self.typical_variance)
        return inflated + np.diag(self.floor) + (RANGE_ERROR * match.offset**2) ** 2 * POSITION

    def refines(self, match: Match, covariance: Floats) -> bool:
        """Whether parallax, with that covariance, says more than interpolation."""
        return self.parallax_helps and position_variance(covariance) < self._interpolation(match)

    def measurement(self, match: Match, parallax: bool) -> tuple[Pose, Floats]:
        """The camera's pose and its (3, 3) covariance."""
        pose, covariance = match.pose, self.covariance(match)
        if not (parallax and self.refines(match, covariance)):
            variance = self._interpolation(match) if parallax else self.interpolation
            pose, covariance = match.interpolated, np.diag([variance, variance, covariance[2, 2]])
        return pose, self.at_least_shared(covariance, match)

    def _interpolation(self, match: Match) -> float:
        """What makes parallax vague misleads interpolation too."""
        factor = weakness(match.support, self.typical_support) if self.parallax_helps else 1.0
        return self.interpolation * float(factor)

    def at_least_shared(self, covariance: Floats, match: Match) -> Floats:
        """Widened to the errors that successive frames share, which no filter averages out.

        Those are the errors of the map's poses, and a miss.
        """
        miss = 0.0
        if match.support < WELL_ABOVE * self.miss_support:
            miss = np.interp(match.support / self.miss_support, (1, WELL_ABOVE), (NEAR_MISS / 2, 0))
        lacking = max(max(miss**2, self.floor[0]) - position_variance(covariance), 0.0)
        return covariance + lacking * POSITION


def position_variance(covariance: Floats) -> float:
    """Along the ellipse's long axis."""
    (xx, xy), (_, yy) = covariance[:2, :2].tolist()
    return (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)


def radius(covariance: Floats) -> float:
    """Metres: half the long axis of the 95% ellipse."""
    return math.sqrt(CHI2_XY * position_variance(covariance))


def is_precise(covariance: Floats) -> bool:
    """Whether it is good enough, at 95%, for a pose that is ok."""
    return radius(covariance) <= TRUSTED_RADIUS and CHI2_YAW * covariance[2, 2] <= TRUSTED_TURN**2


def weakness(support: ArrayLike, typical: float) -> Floats:
    """The factor by which variances grow when less of the view agrees than usual."""
    return (typical / np.minimum(np.maximum(support, 0.01), typical)) ** WEAKNESS_POWER


def _miss_support(trials: Floats, typical: float) -> float:
    missed = trials["miss_support"][trials["miss_support"] > 0]
    blunt = np.median(np.hypot(*trials["error"][:, :2].T)) > BLUNT
    if not (blunt and len(missed) and np.percentile(missed, 25) > CLOSE_MISS * typical):
        return 0.0
    return typical * float(np.clip(np.percentile(missed, 95) / typical, *MISS_BOUNDS))


def _inflation_and_floor(errors: Floats, claimed: Floats) -> tuple[Floats, Floats]:
    """Those that fit the errors' upper percentiles."""
    xy = errors[:, :2]
    surprise = np.sum(xy * np.linalg.solve(claimed[:, :2, :2], xy[..., None])[..., 0], axis=1)
    surprises = np.column_stack([surprise, errors[:, 2] ** 2 / claimed[:, 2, 2]])
    squares = np.column_stack([np.sum(xy**2, axis=1), errors[:, 2] ** 2])
    needed = np.percentile(surprises, 85, axis=0) / CHI2_AT_85
    variance = np.percentile(squares, 95, axis=0) / (CHI2_XY, CHI2_YAW)
    inflation = needed.clip(1, MOST_INFLATION)
    floor = SHARED_POSE_ERROR * variance * np.maximum(1 - inflation / np.maximum(needed, 1), 0)
    return np.sqrt(USUAL_INFLATION * inflation)[[0, 0, 1]], floor[[0, 0, 1]]
