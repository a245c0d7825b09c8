"""What the baselines share: the camera, its mount, and the poses of the mapping frames."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.calibrate import calibrate
from appearance_loc.camera.calibration import Calibration
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.frames import Drive, Frame
from appearance_loc.geometry import Pose
from appearance_loc.mapping.poses.headings import compass_steps, filled_headings
from appearance_loc.panorama.grid import STRIP, StripGrid
from appearance_loc.settings.camera import CameraSettings

Self = TypeVar("Self", bound="Baseline")


class Baseline(ABC):
    """Every posed frame is a keyframe. Subclasses see strips on `grid`, and the camera's poses."""

    grid: StripGrid = STRIP

    def fit(self: Self, *drives: Drive, calibration: Calibration | None = None) -> Self:
        """Learn `drives`. A map's `calibration` saves working it out again."""
        self.calibration = calibration or calibrate(drives, CameraSettings(), STRIP)
        self._unwrapper = Unwrapper(self.calibration.camera, self.grid)
        self.poses = np.vstack([self._camera_poses(drive) for drive in drives])
        frames = (frame for drive in drives for frame in self._posed_frames(drive))
        self._learn(self._unwrapper.unwrap(frame.image) for frame in frames)
        return self

    def locate(self, frame: Frame) -> Pose:
        """The base's pose, from this frame's image alone."""
        return self._base_pose(self._search(self._unwrapper.unwrap(frame.image)))

    @abstractmethod
    def _learn(self, strips: Iterator[Floats]) -> None:
        """Take one grey strip for each of `self.poses`."""

    @abstractmethod
    def _search(self, strip: Floats) -> Pose:
        """The camera's pose."""

    def _base_pose(self, camera: Pose) -> Pose:
        return camera.compose(self.calibration.mount.inverse())

    def _posed_frames(self, drive: Drive) -> Iterator[Frame]:
        return (frame for frame in drive.frames(self.calibration.delay) if frame.pose)

    def _camera_poses(self, drive: Drive) -> Floats:
        mount, mask = self.calibration.mount, self.calibration.mask
        poses = np.array([frame.pose for frame in self._posed_frames(drive)])
        if not np.isnan(poses).any():
            return np.array([Pose(*pose).compose(mount) for pose in poses])
        unwrap, frames = Unwrapper(self.calibration.camera, STRIP).unwrap, self._posed_frames(drive)
        strips = np.array([unwrap(frame.image) for frame in frames], np.uint8)
        yaws, _ = filled_headings(poses, *compass_steps(strips, mask), mount.yaw)
        return np.column_stack([poses[:, :2], yaws])
