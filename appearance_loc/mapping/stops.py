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
STILL_DISTANCE, STILL_TURN = 0.015, math.radians(1)
PAUSE_FRAMES, PAUSE_SECONDS = 5, 1.0  # at least
MOST_PAUSE_FRAMES = 64
FRAMES_PER_LIGHT_CHECK = 16
SHORTEST_PERIOD = 0.09  # seconds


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


def stops(
    posed: Iterable[tuple[Pose, Frame]],
    spacing: float,
    shading: Callable[[Frame, float], Floats | None],
    keep_posed: bool = False,
) -> Iterator[Stop]:
    """A frame after each `spacing` metres or each turn, and each pause that shows something new.

    A place is mapped only once for each light. So of the pauses between two moves, one is left out
    if earlier ones saw its place in its light. `shading` gives a frame's, at a heading.
    """
    last: Pose | None = None
    seen: list[tuple[Pose, Floats]] = []
    for run in _joined_pauses(_still_runs(posed, keep_posed), spacing):
        wanted = keep_posed and run.frames[0].pose
        if run.is_pause:
            known = [light for pose, light in seen if pose.is_near(run.pose, spacing, STOP_TURN)]
            lights = [shading(each, run.pose.yaw) for each in run.frames[::-FRAMES_PER_LIGHT_CHECK]]
            new = [each for each in lights if each is not None and _is_other_light(each, known)]
            seen += [(run.pose, each) for each in new]
            if new or wanted or not known:
                yield Stop(run.pose, run.frames)
        elif wanted or not (last and last.is_near(run.pose, spacing, STOP_TURN)):
            seen.clear()
            yield Stop(run.pose, run.frames[:1])
        else:
            continue
        last = run.pose


def _is_other_light(shading: Floats, known: list[Floats]) -> bool:
    return not known or change_of_light(np.array(known), shading).min() > OTHER_LIGHT


class _Run:
    """Frames of a standing camera, sampled evenly so that a night on the charger takes no memory.

    With `keep_posed`, a frame that has a pose goes first, where it stands for its run.
    """

    def __init__(self, pose: Pose, keep_posed: bool) -> None:
        self.pose = pose
        self.frames: list[Frame] = []
        self._keep_posed, self._count, self._stride = keep_posed, 0, 1

    def add(self, frame: Frame) -> None:
        if self._keep_posed and frame.pose and self.frames and not self.frames[0].pose:
            self.frames.insert(0, frame)
        elif self._count % self._stride == 0:
            self.frames.append(frame)
        self._count += 1
        if len(self.frames) > MOST_PAUSE_FRAMES:
            del self.frames[1::2]
            self._stride *= 2

    @property
    def is_pause(self) -> bool:
        # Without a yaw, standing still cannot be told from turning on the spot.
        if len(self.frames) < PAUSE_FRAMES or math.isnan(self.pose.yaw):
            return False
        first, last = self.frames[0].stamp, self.frames[-1].stamp
        return first is None or last is None or abs(last - first) >= PAUSE_SECONDS


def _still_runs(posed: Iterable[tuple[Pose, Frame]], keep_posed: bool) -> Iterator[_Run]:
    run = None
    for pose, frame in posed:
        if run is None or not run.pose.is_near(pose, STILL_DISTANCE, STILL_TURN):
            if run is not None:
                yield run
            run = _Run(pose, keep_posed)
        run.add(frame)
    if run is not None:
        yield run


def _joined_pauses(runs: Iterable[_Run], spacing: float) -> Iterator[_Run]:
    """A pause goes on when a localizer nudges the pose while the wheels stand."""
    held: _Run | None = None
    latest = Pose()
    for run in runs:
        nudged = run.is_pause and latest.is_near(run.pose, spacing, STOP_TURN)
        if held and nudged and held.is_pause and _wheels_stood(held.frames[0], run.frames[0]):
            for frame in run.frames:
                held.add(frame)
        else:
            if held:
                yield held
            held = run
        latest = run.pose
    if held:
        yield held


def _wheels_stood(first: Frame, second: Frame) -> bool:
    before, after = first.odometry, second.odometry
    return bool(before and after and before.is_near(after, STILL_DISTANCE, STILL_TURN))
