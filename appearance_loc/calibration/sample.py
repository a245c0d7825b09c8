"""The few hundred frames that calibration decodes, however long the drives are.

They come in runs of neighbouring frames, which are chosen from the poses alone.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from appearance_loc.arrays import Bytes, Floats, Integers
from appearance_loc.calibration.thumbnails import thumbnail
from appearance_loc.calibration.velocity import velocities
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Drive, Frame
from appearance_loc.geometry import Pose
from appearance_loc.panorama.filters import is_blank
from appearance_loc.parallel import Progress

RUN_LENGTH = 16  # frames
STRATA = 6  # equal parts of the drives, each of which gives two runs
STEP_METRES, STEP_TURN, STEP_SECONDS = 0.08, math.radians(5), 0.2  # between a run's frames
NO_POSE = (math.nan,) * 3


@dataclass(frozen=True, eq=False)
class Sample:
    """Readable frames, in runs of neighbours.

    Attributes:
        pictures: n grey thumbnails of pictures of `size`.
        runs: (n,) the number of each frame's run.
        stamps: (n,) seconds, NaN where unknown.
        chosen: The runs as they were chosen, of whose frames the (n,) `kept` were readable.
    """

    pictures: list[Bytes]
    size: tuple[int, int]
    runs: Integers
    stamps: Floats
    tf_mount: Pose | None
    chosen: Sequence[Run]
    kept: Integers

    def poses(self, delays: Floats) -> Floats:
        """(d, n, 3) of the base, if the camera were (d,) seconds late. NaN where unknown."""
        return np.concatenate([run.poses(delays) for run in self.chosen], axis=1)[:, self.kept]


def read_sample(drives: Sequence[Drive], delay: float, progress: Progress) -> Sample:
    runs = _choose_runs([Trajectory.of(drive, delay) for drive in drives])
    lengths = [len(run.frames) for run in runs]
    read, fault = {}, "it is empty"
    for place, frame in enumerate(progress(_frames(runs, delay), "Calibrating", sum(lengths))):
        try:
            read[place] = frame.image.size, thumbnail(frame.image), frame.mount
        except UnreadableImageError as error:
            fault = f"{frame.name}: {error}"
    if not read:
        raise InputError(f"{drives[0].name} has no readable frame ({fault})")
    read = {place: each for place, each in read.items() if not is_blank(each[1])} or read
    ((size, _),) = Counter(each[0] for each in read.values()).most_common(1)
    kept = [place for place, each in read.items() if each[0] == size]
    _, pictures, mounts = zip(*(read[place] for place in kept), strict=True)
    return Sample(
        list(pictures),
        size,
        np.repeat(np.arange(len(runs)), lengths)[kept],
        np.concatenate([run.trajectory.stamps[run.frames] for run in runs])[kept],
        next((mount for mount in mounts if mount is not None), None),
        runs,
        np.array(kept),
    )


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A drive without its pictures: (n,) stamps and (n, 3) poses, NaN where unknown."""

    drive: Drive
    stamps: Floats
    poses: Floats

    @classmethod
    def of(cls, drive: Drive, delay: float) -> Trajectory:
        rows = [(frame.stamp, *(frame.pose or NO_POSE)) for frame in drive.frames(delay)]
        table = np.array(rows, float).reshape(-1, 4)
        return cls(drive, table[:, 0], table[:, 1:])

    @property
    def posed(self) -> Integers:
        return np.flatnonzero(np.isfinite(self.poses[:, 0]))

    @cached_property
    def laps(self) -> list[Integers]:
        """The posed frames, split wherever time starts again or stands still."""
        breaks = np.flatnonzero(~(np.diff(self.stamps[self.posed]) > 0)) + 1
        return [lap for lap in np.split(self.posed, breaks) if len(lap) > 1]

    def thinned(self) -> Integers:
        """Frames far enough apart to show motion: by pose, or else by time."""
        posed = self.posed
        candidates = posed if len(posed) else np.arange(len(self.stamps))
        poses, stamps = [Pose(*row) for row in self.poses.tolist()], self.stamps.tolist()
        kept = candidates[:1].tolist()
        for index in candidates[1:].tolist():
            if len(posed):
                too_close = poses[kept[-1]].is_near(poses[index], STEP_METRES, STEP_TURN)
            else:
                too_close = abs(stamps[index] - stamps[kept[-1]]) < STEP_SECONDS
            if not too_close:
                kept.append(index)
        if len(kept) < RUN_LENGTH // 2:
            return candidates[:: len(candidates) // RUN_LENGTH + 1]
        return np.array(kept)


@dataclass(frozen=True, eq=False)
class Run:
    """The numbers of frames that follow each other in a thinned drive."""

    trajectory: Trajectory
    frames: Integers

    @property
    def turning(self) -> float:
        """Radians: the range of headings, or without them that of the direction of travel."""
        poses = self.trajectory.poses[self.frames]
        if np.isnan(poses[:, 0]).any():
            return 0.0
        has_yaw = np.isfinite(poses[:, 2]).all()
        headings = poses[:, 2] if has_yaw else np.angle(velocities(poses[:, :2]))
        return float(np.ptp(np.unwrap(headings)))

    def poses(self, delays: Floats) -> Floats:
        """(d, n, 3), if the camera were (d,) seconds late."""
        trajectory, frames = self.trajectory, self.frames
        result = np.full((len(delays), len(frames), 3), np.nan)
        for lap in trajectory.laps:
            if lap[0] <= frames[-1] and lap[-1] >= frames[0]:
                inside = (frames >= lap[0]) & (frames <= lap[-1])
                exposed = trajectory.stamps[frames[inside]] - delays[:, None]
                x, y, yaw = trajectory.poses[lap].T
                for axis, values in enumerate((x, y, np.unwrap(yaw))):
                    result[:, inside, axis] = np.interp(
                        exposed, trajectory.stamps[lap], values, np.nan, np.nan
                    )
        result[delays == 0] = trajectory.poses[frames]
        return result


def _choose_runs(trajectories: Sequence[Trajectory]) -> list[Run]:
    """From each part of the drives, one run that turns the most and one ordinary run."""
    posed = [trajectory for trajectory in trajectories if len(trajectory.posed)]
    blocks = [
        Run(trajectory, frames[start : start + RUN_LENGTH])
        for trajectory, frames in ((each, each.thinned()) for each in posed or trajectories)
        for start in range(0, len(frames), RUN_LENGTH)
    ]
    chosen = list(range(len(blocks)))
    if len(blocks) > 2 * STRATA:
        chosen = []
        for stratum in np.array_split(np.arange(len(blocks)), STRATA):
            others = stratum.tolist()
            sharpest = max(others, key=lambda number: blocks[number].turning)
            others.remove(sharpest)
            chosen += sorted([sharpest, others[len(others) // 2]])
    runs: list[Run] = []
    for number in chosen:
        block = blocks[number]
        if number - 1 in chosen and runs[-1].trajectory is block.trajectory:
            block = Run(block.trajectory, np.concatenate([runs.pop().frames, block.frames]))
        runs.append(block)
    return runs


def _frames(runs: Sequence[Run], delay: float) -> Iterator[Frame]:
    for trajectory in dict.fromkeys(run.trajectory for run in runs):
        wanted = {
            index for run in runs if run.trajectory is trajectory for index in run.frames.tolist()
        }
        frames = islice(trajectory.drive.frames(delay), max(wanted) + 1)
        yield from (frame for index, frame in enumerate(frames) if index in wanted)
