"""Localizes a drive whose poses are known, and keeps both for comparison."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from appearance_loc.arrays import Floats, Mask
from appearance_loc.errors import InputError
from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.frame_fit import FrameFit, fit_frames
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
FEWEST_TO_ALIGN = 3  # ok poses; fewer fit almost anything


@dataclass(frozen=True)
class Result:
    """One readable frame that has a true pose. Both poses are in the map's frame."""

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
        fit: From the map's frame to the recording's, if they are not taken to be the same. True
            poses are brought into the map's, so that estimates, covariances and map stay together.
    """

    log: DriveLog
    results: list[Result] = field(default_factory=list)
    unreadable: int = 0
    unposed: int = 0
    worst: list[tuple[Result, Comparison]] = field(default_factory=list)
    fit: FrameFit | None = None

    def add(self, frame: Frame, estimate: Estimate | None) -> None:
        self.log.add(frame, estimate)
        if estimate is None:
            self.unreadable += 1
        elif frame.pose is None:
            self.unposed += 1
        else:
            truth = self.fit.undo(frame.pose) if self.fit else frame.pose
            # `compare` holds the frame's strips, which is too much to keep for a long drive.
            result = Result(frame.name, truth, replace(estimate, compare=None))
            self.results.append(result)
            is_worse = len(self.worst) < WORST_KEPT or result.error > self.worst[-1][0].error
            if is_worse and estimate.compare:
                self.worst.append((result, estimate.compare()))
                self.worst = sorted(self.worst, key=lambda each: -each[0].error)[:WORST_KEPT]

    def aligned(self) -> Outcome:
        """After a rigid fit to the ok poses, without `worst`. InputError if they are too few."""
        ok = self.having(Status.OK)
        if ok.sum() < FEWEST_TO_ALIGN:
            raise InputError(
                f"cannot align: {ok.sum()} poses of {self.log.name} are ok and have a true pose,"
                f" and a fit needs {FEWEST_TO_ALIGN}; without --align, evaluate gives the reasons"
            )
        fit = fit_frames(self.poses[ok], self.truths[ok])
        results = [replace(each, truth=fit.undo(each.truth)) for each in self.results]
        return replace(self, results=results, worst=[], fit=fit)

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
    align: bool = False,
    with_worst: bool = True,
) -> Outcome:
    """Raises InputError if no frame of `drive` is both readable and posed.

    With `align`, the worst frames are known only after the fit, so `with_worst` takes two passes.
    """

    def localized(fit: FrameFit | None = None) -> Outcome:
        outcome = Outcome(DriveLog(drive.name, single_frame), fit=fit)
        for frame, estimate in localize_drive(map, drive, settings, single_frame, progress, camera):
            outcome.add(frame, estimate)
        return outcome

    outcome = localized()
    if not outcome.results:
        raise InputError(
            f"nothing to evaluate in {drive.name}: {outcome.unreadable} frames are unreadable "
            f"and {outcome.unposed} have no pose"
        )
    if not align:
        return outcome
    outcome = outcome.aligned()
    return localized(outcome.fit) if with_worst else outcome
