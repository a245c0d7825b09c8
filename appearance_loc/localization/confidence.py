"""Status and covariance, calibrated from how the map placed its own frames."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose, difference
from appearance_loc.localization.match import Match

OK_SHARE = 0.25  # of the way from a wrong place's typical support to the right one's
# True twins are told apart as rivals. They must not raise the bar for every other place.
MAX_WRONG_PLACE_SHARE, MAX_OK_SHARE = 0.3, 0.43  # of the right place's typical support
NEAR_MISS = 1.0  # metres; a larger error is another place, and says nothing about precision
TRACKING_SHARE = 0.6  # of a wrong place's support
MARGIN = 1.25  # over the best support that a wrong place got
# Alignment's own covariance is up to this much too small. Errors beyond lie in the map's poses.
MOST_INFLATION = 10.0
UNSEEN_SIDEWAYS = 0.2  # metres of standard error where parallax cannot see across the path
TRUSTED_RADIUS = 0.5  # metres; an ok pose's 95% ellipse fits within it
CHI2_XY, CHI2_YAW = 5.991, 3.841  # at 95%


@dataclass(frozen=True)
class Confidence:
    """What matches look like in one map. Supports run from 0 to 1.

    Attributes:
        typical: The support of the right place, under the light of the mapping drive.
        wrong_place_support: The support of the best wrong place; `wrong_place_bits` likewise.
        min_ok_support: The support from which a single frame without rivals is trusted.
        look_alike_bits: What even the closest look-alikes rarely reach.
        inflation: (3,) factors for alignment's variances of x, y and yaw.
        floor: (3,) variances that alignment does not know of.
        interpolation: The variance of an interpolated position.
        parallax_helps: Whether parallax placed the trials better than interpolation did.
    """

    typical: float = 1.0
    wrong_place_support: float = 1.0
    wrong_place_bits: float = math.inf
    min_ok_support: float = math.inf
    look_alike_bits: float = math.inf
    inflation: Floats = field(default_factory=lambda: np.full(3, MOST_INFLATION))
    floor: Floats = field(default_factory=lambda: np.zeros(3))
    interpolation: float = UNSEEN_SIDEWAYS**2
    parallax_helps: bool = True

    @classmethod
    def from_trials(cls, trials: Floats) -> Confidence:
        """A map without trials, or whose trials all look like wrong places, trusts nothing."""
        if not len(trials):
            return cls()
        typical, typical_bits = np.median(trials["support"]), np.median(trials["bits"])
        rivalled = trials[trials["rival"] >= 0]
        wrong_place_support, wrong_place_bits = (
            MAX_WRONG_PLACE_SHARE * typical,
            MAX_WRONG_PLACE_SHARE * typical_bits,
        )
        look_alike_bits = wrong_place_bits
        if len(rivalled):
            wrong_place_support = min(wrong_place_support, np.median(rivalled["rival_support"]))
            wrong_place_bits = min(wrong_place_bits, np.median(rivalled["rival_bits"]))
            look_alike_bits = min(np.percentile(rivalled["rival_bits"], 95), 0.5 * typical_bits)
        impostors = trials["impostor_support"]
        wrong = np.maximum(trials["rival_support"], impostors)
        min_ok_support = max(
            wrong_place_support + OK_SHARE * (typical - wrong_place_support),
            min(MARGIN * np.percentile(wrong, 99), MAX_OK_SHARE * typical),
            MARGIN * np.percentile(impostors, 90),
        )
        in_place = np.hypot(*trials["error"][:, :2].T) < NEAR_MISS
        trusted = trials[in_place & (trials["support"] > min_ok_support)]
        if not len(trusted):
            return cls()
        refined = np.sum(trusted["error"][:, :2] ** 2, axis=1)
        interpolated = np.sum(trusted["interpolation_error"] ** 2, axis=1)
        claimed = trusted["covariance"] * _weakness(trusted["support"], typical)[:, None, None]
        inflation, floor = _error_model(trusted["error"], claimed)
        return cls(
            typical=typical,
            wrong_place_support=wrong_place_support,
            wrong_place_bits=wrong_place_bits,
            min_ok_support=min_ok_support,
            look_alike_bits=look_alike_bits,
            inflation=inflation,
            floor=floor,
            interpolation=np.percentile(interpolated, 95) / CHI2_XY + UNSEEN_SIDEWAYS**2 / 2,
            parallax_helps=bool(np.median(refined) <= np.median(interpolated)),
        )

    @property
    def min_tracking_support(self) -> float:
        """The support that is enough for a match that agrees with a prediction."""
        return TRACKING_SHARE * self.wrong_place_support

    @property
    def min_tracking_bits(self) -> float:
        return TRACKING_SHARE * self.wrong_place_bits

    @property
    def early_exit_support(self) -> float:
        """The support beyond which only a twin of the place could match as well."""
        return (self.min_ok_support + self.typical) / 2

    def refined(self, match: Match) -> Floats | None:
        """The (3, 3) covariance of the refined pose, unless that says less than interpolation."""
        covariance = self._calibrated(match)
        helps = self.parallax_helps and position_variance(covariance) < self.interpolation
        return covariance if helps else None

    def measurement(self, match: Match, parallax: bool) -> tuple[Pose, Floats]:
        """The camera's pose and its (3, 3) covariance."""
        if parallax and (covariance := self.refined(match)) is not None:
            return match.pose, covariance
        variances = self.interpolation, self.interpolation, self._calibrated(match)[2, 2]
        return match.interpolated, np.diag(variances)

    def is_sufficient(self, match: Match) -> bool:
        return match.support.score > self.min_ok_support

    def _calibrated(self, match: Match) -> Floats:
        scales = np.sqrt(_weakness(match.support.score, self.typical) * self.inflation)
        return match.covariance * scales * scales[:, None] + np.diag(self.floor)


def position_variance(covariance: Floats) -> float:
    """Along the ellipse's long axis."""
    (xx, xy), (_, yy) = covariance[:2, :2].tolist()
    return (xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)


def precise(covariance: Floats) -> bool:
    return CHI2_XY * position_variance(covariance) <= TRUSTED_RADIUS**2


def spread(pose: Pose, rivals: Iterable[Pose]) -> Floats:
    """(3, 3) to add to a covariance so that it also covers the rivals."""
    offsets = np.array([difference(pose, rival) for rival in rivals]).reshape(-1, 3)
    return offsets.T @ offsets / (len(offsets) + 1)


def _weakness(support: ArrayLike, typical: float) -> Floats:
    """The factor by which variances grow when less of the view agrees than usual."""
    return typical / np.minimum(np.maximum(support, 0.01), typical)


def _error_model(errors: Floats, claimed: Floats) -> tuple[Floats, Floats]:
    """The inflation and the floor that give the errors' 95th percentile."""
    xy = errors[:, :2]
    surprise = np.sum(xy * np.linalg.solve(claimed[:, :2, :2], xy[..., None])[..., 0], axis=1)
    surprises = np.column_stack([surprise, errors[:, 2] ** 2 / claimed[:, 2, 2]])
    squares = np.column_stack([np.sum(xy**2, axis=1), errors[:, 2] ** 2])
    needed, variance = np.percentile([surprises, squares], 95, axis=1) / (CHI2_XY, CHI2_YAW)
    inflation = needed.clip(1, MOST_INFLATION)
    floor = variance * np.maximum(1 - inflation / np.maximum(needed, 1), 0)
    return inflation[[0, 0, 1]], floor[[0, 0, 1]]
