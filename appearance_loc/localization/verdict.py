"""From the filter's posterior to an estimate: the status, the reason and the covariance."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose, difference
from appearance_loc.localization.belief import SURE, Posterior
from appearance_loc.localization.error_model import POSITION, TRUSTED_RADIUS, ErrorModel, is_precise
from appearance_loc.localization.estimate import Estimate, Reason, Status
from appearance_loc.localization.likelihood import Likelihood
from appearance_loc.localization.track import Track
from appearance_loc.map.map import Map
from appearance_loc.panorama.appearance import Appearance
from appearance_loc.panorama.filters import is_blank

LOST_AFTER = 2.0  # seconds without a match
DOUBT = np.diag([0.25, 0.25, math.radians(5)]) ** 2  # for a place that nothing vouches for
DARK = 16.0  # grey levels that nine tenths of a dark picture stay below
HARMLESS = 0.35, math.radians(7)  # between a pose and its mirror image
MOST_MAP_ERROR = 0.05  # metres; a larger one stretches the whole map, and the goals in it alike
IN_PART = 2.0  # times its support, that the best sectors of a hidden frame still reach

ToBase = Callable[[Track], tuple[Pose, Floats]]  # the base's pose and its (3, 3) covariance


class Verdict:
    """Attributes:
    nowhere: The estimate that says nothing: the middle of the map, give or take all of it.
    """

    def __init__(self, map: Map, likelihood: Likelihood, errors: ErrorModel) -> None:
        self._map, self._likelihood, self._errors = map, likelihood, errors
        positions, self._mirror = map.poses[:, :2], _mirror_line(map)
        self._map_error = POSITION * min(map.pose_error, MOST_MAP_ERROR) ** 2
        anywhere = np.diag([*positions.var(axis=0) + 1.0, math.pi**2 / 3])
        self.nowhere = Estimate(Pose(*positions.mean(axis=0).tolist()), anywhere, Status.LOST, 0.0)

    def __call__(
        self,
        posterior: Posterior | None,
        live: Appearance,
        to_base: ToBase,
        steady: bool | None = None,
        turns_alike: bool = False,
    ) -> Estimate:
        """`steady` is whether the frame agreed clearly with the one before, if that is known.

        `turns_alike` is whether the wheels have shown that the camera is not mirrored.
        """
        if posterior is None:
            return replace(
                self.nowhere, reason=Reason.DARK if _is_dark(live) else Reason.OFF_THE_MAP
            )
        leader, match = posterior.leader, posterior.leader.match
        pose, covariance = to_base(leader)
        if match:
            covariance = self._errors.at_least_shared(covariance, match)
            drive = self._map.drives[self._map.keyframes[match.reference.keyframe].source.drive]
            covariance = covariance + POSITION * drive.pose_error**2
        covariance = covariance + self._map_error
        rivals = tuple(to_base(each)[0] for each in posterior.rivals)
        outshone = leader.doubt is Reason.SCENE_CHANGED
        placed = match is not None and posterior.log_odds > SURE and not outshone
        mirrored = () if turns_alike else self._mirror_image(pose)
        rivals += mirrored
        # A match that is too vague by itself only leaves the pose to dead reckoning.
        precise = match and is_precise(self._errors.measurement(match, True)[1])
        if placed and precise and not leader.doubt and is_precise(covariance) and not mirrored:
            status, reason = Status.OK, None
        else:
            doubt = Reason.MIRRORED if mirrored else Reason.IMPRECISE
            reason = doubt if placed else self._reason(posterior, live, steady)
            fits = leader.vouched_for or leader.support > self._likelihood.wrong
            status = (
                Status.UNCERTAIN if fits and leader.seconds_unseen <= LOST_AFTER else Status.LOST
            )
            if not fits:
                covariance = self.nowhere.covariance
            elif not leader.vouched_for:
                covariance = covariance + DOUBT
            covariance = covariance + spread(pose, rivals)
        inliers, compare = (match.inliers, match.compare) if match else (0.0, None)
        return Estimate(pose, covariance, status, inliers, rivals, compare, reason)

    def _mirror_image(self, pose: Pose) -> tuple[Pose, ...]:
        """Where the robot is if the camera is mirrored, if the map allows that and it matters."""
        if self._mirror is None:
            return ()
        x, y, yaw = self._mirror.motion_to(pose)
        image = self._mirror.compose(Pose(x, -y, -yaw))
        return () if pose.is_near(image, *HARMLESS) else (image,)

    def _reason(self, posterior: Posterior, live: Appearance, steady: bool | None) -> Reason:
        leader = posterior.leader
        if _is_dark(live):
            return Reason.DARK
        if leader.vouched_for and not self._map.covers(leader.pose):
            return Reason.OFF_THE_MAP
        if leader.doubt is Reason.SCENE_CHANGED and not posterior.rivals:
            return Reason.SCENE_CHANGED
        if leader.match and posterior.rivals and leader.support > self._likelihood.look_alike:
            return Reason.LOOK_ALIKES
        if steady is None:  # People hide some sectors, whereas another place differs in all.
            best = np.sort(leader.match.sectors.shares)[-2] if leader.match else 0.0
            steady = best < max(IN_PART * leader.support, self._likelihood.convincing)
        if not steady:
            return Reason.HIDDEN
        return Reason.SCENE_CHANGED if leader.vouched_for else Reason.OFF_THE_MAP


def spread(pose: Pose, rivals: Iterable[Pose]) -> Floats:
    """(3, 3) to add to a covariance so that it also covers the rivals."""
    offsets = np.array([difference(pose, rival) for rival in rivals]).reshape(-1, 3)
    return offsets.T @ offsets / (len(offsets) + 1)


def _mirror_line(map: Map) -> Pose | None:
    """The line of a straight mapping drive, which could not tell left from right."""
    if "mirrored" not in map.calibration.unknown:
        return None
    centre = map.poses[:, :2].mean(axis=0)
    offsets = (map.poses[:, :2] - centre) @ (1, 1j)
    direction = float(np.angle(np.sum(offsets**2))) / 2
    straight = np.abs((offsets * np.exp(-1j * direction)).imag).max() < TRUSTED_RADIUS
    return Pose(float(centre[0]), float(centre[1]), direction) if straight else None


def _is_dark(live: Appearance) -> bool:
    grey = live.grey[live.mask.fine]
    return is_blank(grey) or bool(np.percentile(grey[::7], 90) < DARK)
