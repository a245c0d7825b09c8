"""Localizes a drive whose poses are known, and keeps both for comparison."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.errors import InputError
from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.frames import Drive, Frame
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.estimate import Comparison, Estimate, Status
from appearance_loc.localization.localizer import AUTOMATIC
from appearance_loc.localization.offline import localize_drive
from appearance_loc.map.map import Map
from appearance_loc.parallel import Progress, silently
from appearance_loc.settings.camera import CameraSettings
from appearance_loc.settings.localization import LocalizationSettings

WORST_KEPT = 3


@dataclass(frozen=True)
class Result:
    """One readable frame that has a true pose."""

    name: str
    truth: Pose
    estimate: Estimate

    @property
    def error(self) -> float:
        return self.truth.distance_to(self.estimate.pose)


@dataclass
class Outcome:
    """How localization went on one drive.

    Attributes:
        log: Of every frame, with a true pose or not.
        unreadable, unposed: Frames left out of `results`: damaged, or without a true pose.
        worst: The results with the largest errors, each with its evidence.
    """

    log: DriveLog
    results: list[Result] = field(default_factory=list)
    unreadable: int = 0
    unposed: int = 0
    worst: list[tuple[Result, Comparison]] = field(default_factory=list)

    def add(self, frame: Frame, estimate: Estimate | None) -> None:
        self.log.add(frame, estimate)
        if estimate is None:
            self.unreadable += 1
        elif frame.pose is None:
            self.unposed += 1
        else:
            # `compare` holds the frame's strips, which is too much to keep for a long drive.
            result = Result(frame.name, frame.pose, replace(estimate, compare=None))
            self.results.append(result)
            is_worse = len(self.worst) < WORST_KEPT or result.error > self.worst[-1][0].error
            if is_worse and estimate.compare:
                self.worst.append((result, estimate.compare()))
                self.worst = sorted(self.worst, key=lambda each: -each[0].error)[:WORST_KEPT]

    @property
    def truths(self) -> Floats:
        """(results, 3); yaw is NaN where the recording has none."""
        return np.array([result.truth for result in self.results])

    @property
    def poses(self) -> Floats:
        return np.array([result.estimate.pose for result in self.results])

    @property
    def errors(self) -> Floats:
        """(results,) metres."""
        return np.array([result.error for result in self.results])

    @property
    def heading_errors(self) -> Floats:
        """(results,) degrees; NaN where the recording has no yaw."""
        return np.degrees(np.abs(wrap_angle(self.poses[:, 2] - self.truths[:, 2])))

    def having(self, status: Status) -> Mask:
        return np.array([result.estimate.status is status for result in self.results])


def evaluate(
    map: Map,
    drive: Drive,
    settings: LocalizationSettings,
    single_frame: bool = False,
    progress: Progress = silently,
    camera: CameraSettings = AUTOMATIC,
) -> Outcome:
    """Raises InputError if no frame of `drive` is both readable and posed."""
    outcome = Outcome(DriveLog(drive.name, single_frame))
    for frame, estimate in localize_drive(map, drive, settings, single_frame, progress, camera):
        outcome.add(frame, estimate)
    if not outcome.results:
        raise InputError(
            f"nothing to evaluate in {drive.name}: {outcome.unreadable} frames are unreadable "
            f"and {outcome.unposed} have no pose"
        )
    return outcome
