"""Thins a drive by its motion: which frames are mapped, and which of them form a pause."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.panorama.appearance import OTHER_LIGHT, change_of_light

STOP_TURN = math.radians(15)
STILL = 0.015, math.radians(1)  # metres and radians
PAUSE_FRAMES, PAUSE_SECONDS = 5, 1.0  # at least
MOST_PAUSE_FRAMES = 64
FRAMES_PER_LIGHT_CHECK = 16
SHORTEST_PERIOD = 0.09  # seconds
TELLING = 0.25  # metres of driving that change a picture beyond doubt
PATCH = 16  # pixels along each side
CLEAREST, UNCHANGED = 75, 0.85  # the percentile of the patches that people spare; its correlation


@dataclass(frozen=True)
class Stop:
    """Frames of one camera pose: a single one, or many from a pause."""

    pose: Pose
    frames: list[Frame]


def timed_stops(frames: Iterable[Frame]) -> Iterator[Stop]:
    """Where nothing tells the motion: a frame every SHORTEST_PERIOD, and all with a position."""
    last = math.nan
    for frame in frames:
        stamp = math.nan if frame.stamp is None else frame.stamp
        if frame.pose or not abs(stamp - last) < SHORTEST_PERIOD:
            last = stamp
            yield Stop(Pose(math.nan, math.nan, math.nan), [frame])


def without_wandering(
    posed: Iterable[tuple[Pose, Frame]],
    spacing: float,
    contrast: Callable[[Frame], Floats | None],
) -> Iterator[tuple[Pose, Frame]]:
    """Leaves out the frames whose pose has strayed by `spacing` metres from where the wheels stand.

    It may be the odometry that is stuck, so the pictures are asked after each TELLING metres.
    """
    wheels: Pose | None = None
    for pose, frame in posed:
        if not (wheels and frame.odometry and wheels.is_near(frame.odometry, *STILL)):
            wheels, parked, asked, moving = frame.odometry, pose, Stop(pose, [frame]), False
        elif not asked.pose.is_near(pose, TELLING, STOP_TURN):
            moving = not _is_same_view(contrast(asked.frames[0]), contrast(frame))
            asked = Stop(pose, [frame])
        if moving or parked.is_near(pose, spacing, STOP_TURN):
            yield pose, frame


def _is_same_view(first: Floats | None, second: Floats | None) -> bool:
    """Of (rows, columns) local contrast. Only upright edges count, since level ones do not move."""
    if first is None or second is None:
        return False
    first, second = (each - np.roll(each, 1, axis=1) for each in (first, second))
    shared, own, other = (
        each.reshape(len(each) // PATCH, PATCH, -1, PATCH).sum(axis=(1, 3))
        for each in (first * second, first * first, second * second)
    )
    seen = own * other > 0
    correlations = shared[seen] / np.sqrt(own * other)[seen]
    return bool(seen.any() and np.percentile(correlations, CLEAREST) > UNCHANGED)


def stops(
    posed: Iterable[tuple[Pose, Frame]],
    spacing: float,
    shading: Callable[[Frame, float], Floats | None],
    keep_posed: bool = False,
) -> Iterator[Stop]:
    """A frame after each `spacing` metres or each turn, and each pause that shows something new.

    A localizer's nudges cut one pause into many, and a place is mapped only once for each light. So
    a pause counts only if those since the last move have not seen its place in its light.
    `shading` gives a frame's, at a heading.
    """
    last: Pose | None = None
    seen: list[tuple[Pose, Floats]] = []

    def has_moved(pose: Pose, metres: float) -> bool:
        return not (last and last.is_near(pose, metres, STOP_TURN))

    for run in _still_runs(posed, keep_posed):
        wanted = keep_posed and run.frames[0].pose
        if _is_pause(run):
            known = [light for pose, light in seen if pose.is_near(run.pose, spacing, STOP_TURN)]
            lights = [shading(each, run.pose.yaw) for each in run.frames[::-FRAMES_PER_LIGHT_CHECK]]
            new = [each for each in lights if each is not None and _is_other_light(each, known)]
            seen += [(run.pose, each) for each in new]
            if new or wanted or not known:
                yield run
            elif has_moved(run.pose, spacing / 2):  # Or the nudges would add up to a jump.
                yield Stop(run.pose, run.frames[:1])
            else:
                continue
        elif wanted or has_moved(run.pose, spacing):
            seen.clear()
            yield Stop(run.pose, run.frames[:1])
        else:
            continue
        last = run.pose


def _is_other_light(shading: Floats, known: list[Floats]) -> bool:
    return not known or change_of_light(np.array(known), shading).min() > OTHER_LIGHT


def _still_runs(posed: Iterable[tuple[Pose, Frame]], keep_posed: bool) -> Iterator[Stop]:
    """Long runs are sampled evenly, so that a night on the charger takes no memory."""
    run, count, stride = None, 0, 1
    for pose, frame in posed:
        if run is None or not run.pose.is_near(pose, *STILL):
            if run is not None:
                yield run
            run, count, stride = Stop(pose, []), 0, 1
        if keep_posed and frame.pose and run.frames and not run.frames[0].pose:
            run.frames.insert(0, frame)  # The first frame stands for its run.
        elif count % stride == 0:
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
