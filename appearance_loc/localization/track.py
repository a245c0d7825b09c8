"""One hypothesis of where the camera is: a Kalman filter, and the evidence for it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import solved
from appearance_loc.geometry import Pose, Pose3D, difference, lever_arm_jacobian, wrap_angle
from appearance_loc.localization.candidates import Window
from appearance_loc.localization.error_model import POSITION, position_variance, radius
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.match import ELSEWHERE, Match
from appearance_loc.localization.support import Support

GATE = 16.3  # chi-squared of three degrees of freedom at 99.9%
USUAL_SURPRISE = 3.0  # and its mean
SLACK = np.diag([0.03, 0.03, math.radians(1)]) ** 2  # wheel slip and timing, for the gate only
WINDOW_SIGMAS = 3.0
SHARED_ERROR = 0.5  # the correlation of successive measurements
HEADING_BIAS = 0.1  # radians for each metre, times a motion's `bias`
ASTRAY = 2.0  # metres; an ellipse that is larger may hold a look-alike of the true place
COASTING = 1.5  # seconds for which a velocity lasts, where nothing measures it
AT_REST, IDENTITY = Pose(), np.eye(3)
MEMORY = 10  # frames
TINY = 1e-18


class Measurement(NamedTuple):
    """The camera's pose and its (3, 3) covariance, from one match."""

    match: Match
    pose: Pose
    covariance: Floats


@dataclass(frozen=True)
class Motion:
    """The camera's step from one frame to the next, in the frame of the first.

    Attributes:
        variances: (3,) of x, y and yaw; those of x and y are equal.
        bias: The standard error of its scale. Unlike noise, that adds up from step to step.
        measured: False where its length is only guessed.
        dissent: Metres by which the wheels tell otherwise, beyond their noise. That adds up too.
    """

    step: Pose
    variances: Floats
    bias: float
    seconds: float
    measured: bool = True
    dissent: float = 0.0

    @property
    def distance(self) -> float:
        return math.hypot(self.step.x, self.step.y)

    def against(self, wheels: Motion) -> Motion:
        """With the `dissent` of the wheels, which may be right: people can fool the camera."""
        gap = self.step.distance_to(wheels.step) - WINDOW_SIGMAS * math.sqrt(wheels.variances[0])
        return replace(self, dissent=max(gap, 0.0))

    def fused(self, other: Motion) -> Motion | None:
        """Both together, or None if they contradict each other."""
        gap, total = difference(self.step, other.step), self.variances + other.variances
        if np.sum(gap**2 / (total + np.diag(SLACK) / 4)) > GATE:
            return None
        gain = self.variances / total
        step = Pose(*(self.step + gain * gap).tolist())
        return Motion(step, gain * other.variances, min(self.bias, other.bias), self.seconds)


@dataclass(frozen=True, eq=False)
class Track:
    """The camera's pose with its (3, 3) covariance.

    Attributes:
        log_weight: Its log-probability before this frame's evidence, up to a constant.
        credit: How much of that it has earned by matching, since it was last confirmed.
        vouched_for: Whether the images have confirmed it, or the user has given it.
        doubt: Whether another place has matched far better, it has been imprecise, or the images
            broke off. That lasts until it is the best match again, and a plausible one.
        followed: Metres since it began.
        match: Where this frame agreed with it, if it did.
        spurious: The probability that this match tells nothing.
        supports: Those of its latest matches.
        standings: Its support over the best place's, in each of the latest frames.
        twin_share: What its keyframes have lately got at a twin's, over the typical support.
        seconds_unseen: Since its last match.
        drift: Metres, standard, that the biases of its motions have added up to, and that no
            match has taken out.
        last_seen: Its pose at that match.
        velocity: Its step for each second, as it was last seen or measured.
        slide: From it to the pose that furniture which has slid gives, and the (3, 3) covariance.
    """

    pose: Pose
    covariance: Floats
    log_weight: float = 0.0
    credit: float = 0.0
    vouched_for: bool = False
    doubt: Reason | None = None
    followed: float = 0.0
    match: Match | None = None
    spurious: float = 0.0
    supports: tuple[Support, ...] = ()
    standings: tuple[float, ...] = ()
    twin_share: float = 0.0
    seconds_unseen: float = math.inf
    drift: float = 0.0
    last_seen: Pose | None = None
    velocity: Pose = AT_REST
    slide: tuple[Floats, Floats] | None = None

    @classmethod
    def starting_at(cls, measurement: Measurement, log_weight: float) -> Track:
        return cls(measurement.pose, measurement.covariance, log_weight)._seen_in(measurement.match)

    @property
    def support(self) -> float:
        return self.match.support if self.match else 0.0

    @property
    def usual_support(self) -> float:
        return sum(each.score for each in self.supports) / max(len(self.supports), 1)

    @property
    def astray(self) -> bool:
        """Whether it was confirmed, but has gone unseen for too far to vouch for a match."""
        return self.vouched_for and bool(self.supports) and radius(self.covariance) > ASTRAY

    @property
    def adrift(self) -> bool:
        """Whether it has gone unseen for so far that a neighbouring place would fit it too."""
        return self.seconds_unseen > COASTING and radius(self.covariance) > ELSEWHERE

    def surprise(self, pose: Pose, covariance: Floats) -> float:
        """The squared Mahalanobis distance of a pose with that (3, 3) covariance."""
        gap = difference(self.pose, pose)
        return float(gap @ solved(self.covariance + covariance + SLACK, gap))

    def coasting(self, seconds: float) -> Pose:
        """Its next step, if it goes on as before but slows down."""
        kept = COASTING * -math.expm1(-seconds / COASTING)
        return Pose(*(kept * each for each in self.velocity))

    def predicted(self, motion: Motion) -> Track:
        moved = self.pose.compose(motion.step)
        drift = self.drift + motion.bias * motion.distance + motion.dissent
        lever = lever_arm_jacobian(self.pose, moved)
        drifted = (drift**2 - self.drift**2) * np.array([1, 1, HEADING_BIAS**2])
        noise = IDENTITY * (motion.variances + drifted)
        return replace(
            self,
            pose=moved,
            covariance=lever @ self.covariance @ lever.T + noise,
            match=None,
            seconds_unseen=self.seconds_unseen + motion.seconds,
            drift=drift,
            followed=self.followed + motion.distance,
            velocity=Pose(*(each / motion.seconds for each in motion.step)),
        )

    def window(self, attitude: Pose3D) -> Window:
        """Where the camera must be. Height and tilt are expected to be those of `attitude`."""
        turn = WINDOW_SIGMAS * math.sqrt(self.covariance[2, 2])
        reach = WINDOW_SIGMAS * math.sqrt(position_variance(self.covariance))
        return Window(attitude.placed_at(self.pose), reach, turn)

    def corrected(self, measurement: Measurement, sway: float, spurious: float) -> Track | None:
        """The Kalman update, or None for a measurement outside the gate.

        Successive frames are aligned with the same keyframes, so they share part of their errors.
        `sway` is the standard error, in metres, that the prediction has from a tilting mast.
        With the prior probability `spurious` the match tells nothing, and the more so the farther
        it lies from the prediction. The two outcomes are mixed.
        """
        match, pose, noise = measurement
        if self.pose.distance_to(self._unslid(pose)) < self.pose.distance_to(pose):
            return None  # It has followed the furniture.
        updated = self._updated(pose, noise, sway, spurious)
        return updated and updated._seen_in(match)

    def held_by(self, furniture: Measurement) -> Track:
        """Furniture that has slid stands still again, so it keeps the track from drifting."""
        _, pose, noise = furniture
        if self.slide and (held := self._updated(self._unslid(pose), noise + self.slide[1], 0, 0)):
            return replace(held, spurious=self.spurious)
        return replace(self, slide=(difference(self.pose, pose), self.covariance + noise))

    def _unslid(self, pose: Pose) -> Pose:
        return Pose(*(pose - self.slide[0]).tolist()) if self.slide else pose

    def _updated(self, pose: Pose, noise: Floats, sway: float, spurious: float) -> Track | None:
        swayed = sway**2 * POSITION
        if not (surprise := self.surprise(pose, noise + swayed)) < GATE:
            return None
        spurious /= spurious + (1 - spurious) * math.exp(min(USUAL_SURPRISE - surprise, 0) / 2)
        prior, innovation = self.covariance + swayed, difference(self.pose, pose)
        gain = prior @ cv2.invert(prior + noise)[1]  # NumPy's takes several times as long.
        shift = gain @ innovation
        rest = IDENTITY - gain
        old, new = rest @ prior @ rest.T, gain @ noise @ gain.T
        ratio = math.sqrt((old[0, 0] + old[1, 1] + TINY) / (new[0, 0] + new[1, 1] + TINY))
        covariance = old + new + SHARED_ERROR * (old / ratio + new * ratio)
        covariance += spurious * (prior - covariance + (1 - spurious) * np.outer(shift, shift))
        x, y, yaw = (self.pose + (1 - spurious) * shift).tolist()
        kept = min(position_variance(covariance) / position_variance(prior), 1.0)
        pose, drift = Pose(x, y, wrap_angle(yaw)), kept * self.drift
        return replace(self, pose=pose, covariance=covariance, drift=drift, spurious=spurious)

    def _seen_in(self, match: Match) -> Track:
        supports = (*self.supports[1 - MEMORY :], match.sectors)
        step = (self.last_seen or self.pose).motion_to(self.pose)
        return replace(
            self,
            match=match,
            supports=supports,
            seconds_unseen=0.0,
            last_seen=self.pose,
            velocity=Pose(*(each / max(self.seconds_unseen, TINY) for each in step)),
        )
