"""One pass over a drive: thinned by motion, unwrapped, and spooled to disk."""

from __future__ import annotations

import math
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.camera.calibration import Calibration, mount_of
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Drive, Frame
from appearance_loc.geometry import Pose
from appearance_loc.panorama.appearance import OTHER_LIGHT, Appearance, ViewMask, change_of_light
from appearance_loc.panorama.filters import is_blank
from appearance_loc.parallel import Progress, in_parallel
from appearance_loc.settings.mapping import MappingSettings
from appearance_loc.subspace import RobustPCA

STOP_TURN = math.radians(15)
STILL_DISTANCE, STILL_TURN = 0.015, math.radians(1)
PAUSE_FRAMES, PAUSE_SECONDS = 5, 1.0  # at least
MOST_PAUSE_FRAMES = 64


MAX_LIGHTS = 4  # keyframes of one place
LIGHT_AXES = 8
FRAMES_PER_AXIS = 5


class FrameInfo(NamedTuple):
    """A frame without its image."""

    name: str
    stamp: float | None
    odometry: Pose | None


@dataclass(frozen=True)
class Strips:
    """A drive, thinned by motion.

    Attributes:
        pixels: (n, rows, columns) grey, mapped from a file.
        poses: (n, 3) of the camera. The yaw is NaN where only the position is known.
        sources: The frame that each strip came from.
        from_pause: (n,) whether a pause has already cleared the strip of people.
    """

    pixels: Bytes
    poses: Floats
    sources: Sequence[FrameInfo]
    from_pause: Sequence[bool]
    notes: Sequence[str]


def read_strips(
    drive: Drive,
    calibration: Calibration,
    mask: ViewMask,
    settings: MappingSettings,
    progress: Progress,
) -> Strips:
    """A strip for every `keyframe_spacing` of travel, and for each light that a pause saw."""
    skipped: Counter[str] = Counter()
    frames = progress(drive.frames(calibration.delay), "Reading", len(drive))
    thinned = stops(_posed(frames, calibration, skipped), settings.keyframe_spacing)
    unwrapper = Unwrapper(calibration.camera, mask.grid)
    unwrap = partial(_strips_of, unwrapper, mask, settings.robust_learning)
    kept: list[tuple[Pose, FrameInfo, bool]] = []
    with tempfile.TemporaryFile() as spool:
        for stop, strips, faults in in_parallel(unwrap, thinned):
            skipped.update(faults)
            source = FrameInfo(stop.frames[0].name, stop.frames[0].stamp, stop.frames[0].odometry)
            for strip in strips:
                spool.write(np.rint(strip).astype(np.uint8).tobytes())
                kept.append((stop.pose, source, len(stop.frames) > 1))
        counts = ", ".join(f"{count} {fault}" for fault, count in skipped.items())
        if not kept:
            raise InputError(f"{drive.name} has no frame to map: {counts or 'it is empty'}")
        spool.flush()
        # The mapping keeps the file alive after it is closed.
        pixels = np.memmap(spool, np.uint8, "r", shape=(len(kept), *mask.grid.shape))
    poses, sources, from_pause = zip(*kept, strict=True)
    notes = [f"Frames skipped in {drive.name}: {counts}."] if counts else []
    return Strips(pixels, np.array(poses), sources, from_pause, notes)


def _posed(
    frames: Iterable[Frame], calibration: Calibration, skipped: Counter[str]
) -> Iterator[tuple[Pose, Frame]]:
    """Each frame with the pose of its camera."""
    for frame in frames:
        if frame.pose is None:
            skipped["without a pose"] += 1
        elif math.isnan(frame.pose.yaw):
            yield frame.pose, frame
        else:
            yield frame.pose.compose(mount_of(calibration, frame.mount)), frame


def _strips_of(
    unwrapper: Unwrapper, mask: ViewMask, robust: bool, stop: Stop
) -> tuple[Stop, list[Floats], list[str]]:
    """The stop's strips, and what was wrong with each frame that gave none."""
    strips, faults = [], []
    for frame in stop.frames:
        try:
            strip = unwrapper.unwrap(frame.image)
        except UnreadableImageError:
            faults.append("unreadable")
            continue
        if is_blank(strip[mask.fine]):
            faults.append("blank")
        else:
            strips.append(strip)
    if len(strips) >= PAUSE_FRAMES and robust:
        return stop, backgrounds_of_pause(np.array(strips), mask), faults
    return Stop(stop.pose, stop.frames[:1]), strips[:1], faults


@dataclass(frozen=True)
class Stop:
    """Frames of one camera pose: a single one, or many from a pause."""

    pose: Pose
    frames: list[Frame]


def stops(posed: Iterable[tuple[Pose, Frame]], spacing: float) -> Iterator[Stop]:
    """Every pause, and a frame after each `spacing` metres or each turn."""
    last = None
    for run in _still_runs(posed):
        if _is_pause(run):
            yield run
        elif last is None or not last.is_near(run.pose, spacing, STOP_TURN):
            yield Stop(run.pose, run.frames[:1])
        else:
            continue
        last = run.pose


def _still_runs(posed: Iterable[tuple[Pose, Frame]]) -> Iterator[Stop]:
    """Long runs are sampled evenly, so that a night on the charger takes no memory."""
    run, count, stride = None, 0, 1
    for pose, frame in posed:
        if run is None or not run.pose.is_near(pose, STILL_DISTANCE, STILL_TURN):
            if run is not None:
                yield run
            run, count, stride = Stop(pose, []), 0, 1
        if count % stride == 0:
            run.frames.append(frame)
        count += 1
        if len(run.frames) > MOST_PAUSE_FRAMES:
            del run.frames[1::2]
            stride *= 2
    if run is not None:
        yield run


def _is_pause(run: Stop) -> bool:
    # Without a yaw, standing still cannot be told from turning on the spot.
    if len(run.frames) < PAUSE_FRAMES or math.isnan(run.pose.yaw):
        return False
    first, last = run.frames[0].stamp, run.frames[-1].stamp
    return first is None or last is None or abs(last - first) >= PAUSE_SECONDS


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
