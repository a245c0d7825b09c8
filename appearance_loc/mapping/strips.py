"""One pass over a drive: thinned by motion, unwrapped, and spooled to disk."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.camera.calibration import Calibration, mount_of
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.map.spool import spooled
from appearance_loc.mapping.poses.guide import Guide, GuidedDrive
from appearance_loc.mapping.stops import PAUSE_FRAMES, Stop, stops, timed_stops, without_wandering
from appearance_loc.panorama.appearance import OTHER_LIGHT, Appearance, ViewMask, change_of_light
from appearance_loc.panorama.filters import is_blank
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.parallel import Progress, in_parallel
from appearance_loc.settings.mapping import MappingSettings
from appearance_loc.subspace import RobustPCA

MAX_LIGHTS = 4  # keyframes of one place
LIGHT_AXES = 8
FRAMES_PER_AXIS = 5


class FrameInfo(NamedTuple):
    """A frame without its image.

    Attributes:
        odometry: The base's.
        outside, wheels: The camera's pose by outside poses and by the odometry.
    """

    name: str
    stamp: float | None
    odometry: Pose | None
    outside: Pose | None
    wheels: Pose | None

    @classmethod
    def of(cls, frame: Frame, calibration: Calibration) -> FrameInfo:
        cameras = (_at_camera(each, frame, calibration) for each in (frame.pose, frame.odometry))
        return cls(frame.name, frame.stamp, frame.odometry, *cameras)


@dataclass(frozen=True)
class Strips:
    """A drive, thinned by motion.

    Attributes:
        pixels: (n, rows, columns) grey, mapped from a file.
        given: (n, 3) of the camera, by the drive's guide, and NaN where that does not tell.
        poses: The same at first. Once settled, (n, 6) `Pose3D` in the map frame.
        sources: The frame that each strip came from.
        from_pause: (n,) whether a pause has already cleared the strip of people.
        finer: Reads them again at twice the resolution, if the camera has that.
        span_error, pose_error: Metres, standard, that settling may have left: from end to end, and
            against the map or the outside poses that the drive was fitted to.
    """

    pixels: Bytes
    given: Floats
    poses: Floats
    sources: Sequence[FrameInfo]
    from_pause: Sequence[bool]
    notes: Sequence[str]
    finer: Callable[[], tuple[Bytes, ViewMask] | None]
    span_error: float = 0.0
    pose_error: float = 0.0

    @cached_property
    def posed(self) -> Mask:
        """(n,) those that have an outside pose."""
        return np.array([each.outside is not None for each in self.sources])


def read_strips(
    drive: GuidedDrive,
    calibration: Calibration,
    mask: ViewMask,
    settings: MappingSettings,
    progress: Progress,
) -> Strips:
    """A strip for every `keyframe_spacing` of travel, and for each light that a pause saw."""
    reader = _Reader(drive, calibration, mask, settings, progress)
    pixels = _spooled(reader.strips(), mask.grid)
    counts = ", ".join(f"{count} {fault}" for fault, count in reader.skipped.items())
    if not reader.kept:
        raise InputError(f"{drive.name} has no frame to map: {counts or 'it is empty'}")
    poses, sources, from_pause = zip(*reader.kept, strict=True)
    notes = [f"Frames skipped in {drive.name}: {counts}."] if counts else []
    given = np.array(poses)
    return Strips(pixels, given, given.copy(), sources, from_pause, notes, reader.finer)


@dataclass
class _Reader:
    """Attributes:
    kept: For each strip so far: its pose, its frame, and whether it is from a pause.
    per_stop: How many strips each stop gave.
    skipped: The frames that gave none, by their fault.
    """

    drive: GuidedDrive
    calibration: Calibration
    mask: ViewMask
    settings: MappingSettings
    progress: Progress
    kept: list[tuple[Pose, FrameInfo, bool]] = field(default_factory=list)
    per_stop: list[int] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def strips(self) -> Iterator[Floats]:
        unwrap = partial(_strips_of, self._lens, self.settings.robust_learning)
        for stop, strips, faults in in_parallel(unwrap, self._stops(self.skipped)):
            self.skipped.update(faults)
            source = FrameInfo.of(stop.frames[0], self.calibration)
            self.kept += [(stop.pose, source, len(stop.frames) > 1)] * len(strips)
            self.per_stop.append(len(strips))
            yield from strips

    def finer(self) -> tuple[Bytes, ViewMask] | None:
        """The same strips at twice the resolution, each from the first frame of its stop."""
        grid = self.mask.grid.finer(2)
        mask = ViewMask(grid, self.mask.fine.repeat(2, axis=0).repeat(2, axis=1))
        lens = _Lens(Unwrapper(self.calibration.camera, grid), mask)
        if not lens.unwrapper.is_sharp:
            return None
        firsts = in_parallel(lens.strip, (stop.frames[0] for stop in self._stops(Counter())))
        strips = (
            np.zeros(grid.shape) if isinstance(first, str) else first
            for first, count in zip(firsts, self.per_stop, strict=False)
            for _ in range(count)
        )
        return _spooled(strips, grid), mask

    def _stops(self, skipped: Counter[str]) -> Iterator[Stop]:
        drive, spacing = self.drive, self.settings.keyframe_spacing
        frames = self.progress(drive.drive.frames(self.calibration.delay), "Reading", len(drive))
        if drive.guide is Guide.IMAGES:
            return timed_stops(frames)
        guided = _guided(frames, drive, self.calibration, skipped)
        if drive.guide is Guide.POSES:
            guided = without_wandering(guided, spacing, self._lens.contrast)
        return stops(guided, spacing, self._lens.shading, drive.guide is Guide.ODOMETRY)

    @cached_property
    def _lens(self) -> _Lens:
        return _Lens(Unwrapper(self.calibration.camera, self.mask.grid), self.mask)


class _Lens(NamedTuple):
    unwrapper: Unwrapper
    mask: ViewMask

    def strip(self, frame: Frame) -> Floats | str:
        """(rows, columns) grey, or what is wrong with the frame."""
        try:
            strip = self.unwrapper.unwrap(frame.image)
        except UnreadableImageError:
            return "unreadable"
        return "blank" if is_blank(strip[self.mask.fine]) else strip

    def contrast(self, frame: Frame) -> Floats | None:
        strip = self.strip(frame)
        return None if isinstance(strip, str) else Appearance(strip, self.mask).fine

    def shading(self, frame: Frame, yaw: float) -> Floats | None:
        strip = self.strip(frame)
        return None if isinstance(strip, str) else Appearance(strip, self.mask).shading(yaw)


def _spooled(strips: Iterable[Floats], grid: StripGrid) -> Bytes:
    return spooled(np.rint(each).astype(np.uint8) for each in strips).reshape(-1, *grid.shape)


def _guided(
    frames: Iterable[Frame], drive: GuidedDrive, calibration: Calibration, skipped: Counter[str]
) -> Iterator[tuple[Pose, Frame]]:
    """Each frame with the pose of its camera."""
    for base, frame in drive.guesses(frames):
        if pose := _at_camera(base, frame, calibration):
            yield pose, frame
        else:
            skipped["without a pose" if drive.guide is Guide.POSES else "without odometry"] += 1


def _at_camera(base: Pose | None, frame: Frame, calibration: Calibration) -> Pose | None:
    if base is None or math.isnan(base.yaw):
        return base
    return base.compose(mount_of(calibration, frame.mount))


def _strips_of(lens: _Lens, robust: bool, stop: Stop) -> tuple[Stop, list[Floats], list[str]]:
    """The stop's strips, and what was wrong with each frame that gave none."""
    results = [lens.strip(frame) for frame in stop.frames]
    strips = [each for each in results if not isinstance(each, str)]
    faults = [each for each in results if isinstance(each, str)]
    if len(strips) >= PAUSE_FRAMES and robust:
        return stop, backgrounds_of_pause(np.array(strips), lens.mask), faults
    return Stop(stop.pose, stop.frames[:1]), strips[:1], faults


def backgrounds_of_pause(strips: Floats, mask: ViewMask) -> list[Floats]:
    """The few distinct backgrounds in (n, rows, columns) grey strips from a standing camera.

    This is the 2002 paper's model of one location: its look under each light, without people.
    """
    axes = int(np.clip(len(strips) // FRAMES_PER_AXIS, 1, LIGHT_AXES))
    space = RobustPCA(axes, image_shape=mask.grid.shape).fit(strips.reshape(len(strips), -1))
    backgrounds = space.inverse_transform(space.coefficients_).reshape(strips.shape).clip(0, 255)
    shadings = np.array([Appearance(each, mask).shading() for each in backgrounds])
    changes = np.array([change_of_light(shadings, each) for each in shadings])
    chosen = [int(changes.sum(axis=1).argmin())]
    while len(chosen) < MAX_LIGHTS and (left := changes[chosen].min(axis=0)).max() > OTHER_LIGHT:
        chosen.append(int(left.argmax()))
    return list(backgrounds[chosen])
