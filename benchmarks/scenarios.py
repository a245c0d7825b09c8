"""Drives with something done to them. The tests use these too."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from appearance_loc.frames import ArrayImage


@dataclass(frozen=True)
class Clip:
    """A `Drive` of the given frames, from a camera without delay."""

    content: list
    name: str = "clip"

    def __len__(self):
        return len(self.content)

    def frames(self, delay=0.0):
        return iter(self.content)


def hidden(frames, share, covers, seed=0):
    """`share` of each panorama's width, at a random heading, shows one of `covers` instead."""
    random, result = np.random.default_rng(seed), []
    for frame in frames:
        pixels, cover = frame.image.grey().copy(), covers[random.integers(len(covers))]
        width = pixels.shape[1]
        columns = (random.integers(width) + np.arange(round(share * width))) % width
        pixels[:, columns] = cover.image.grey()[:, columns]
        result.append(replace(frame, image=ArrayImage(pixels)))
    return result


def kidnapped(before, after):
    """One drive, whose clock and odometry carry on over the gap as if the robot had stood still."""
    last, first = before[-1], after[0]
    skipped = first.stamp - last.stamp - (last.stamp - before[-2].stamp)
    return [*before] + [
        replace(
            frame,
            stamp=frame.stamp - skipped,
            odometry=last.odometry.compose(first.odometry.motion_to(frame.odometry)),
        )
        for frame in after
    ]


def without_odometry(frames):
    return [replace(frame, odometry=None) for frame in frames]


def blank(frames):
    """Plain pictures, from black to white."""
    levels = np.linspace(0, 255, len(frames))
    return [
        replace(frame, image=ArrayImage(np.full(frame.image.size[::-1], level, np.uint8)))
        for frame, level in zip(frames, levels, strict=True)
    ]


def noise(frames, seed=0):
    random = np.random.default_rng(seed)
    return [
        replace(frame, image=ArrayImage(random.integers(0, 256, frame.image.size[::-1], np.uint8)))
        for frame in frames
    ]


def with_pose_noise(frames, metres, degrees, seed=0):
    """Poses as a laser localizer gives them. Both are standard errors."""
    random, sigmas = np.random.default_rng(seed), (metres, metres, np.radians(degrees))
    return [
        replace(frame, pose=frame.pose._make(random.normal(frame.pose, sigmas).tolist()))
        for frame in frames
    ]


def without_poses(frames):
    return [replace(frame, pose=None) for frame in frames]


def with_known_positions(frames, numbers):
    """Images alone, except that the frames with these `numbers` keep their x and y."""
    result = without_odometry(without_poses(frames))
    for number in numbers:
        result[number] = replace(result[number], pose=frames[number].pose._replace(yaw=np.nan))
    return result


def with_drift(frames, radians_per_metre):
    """The odometry veers, as with one wheel larger than the other."""
    result = list(frames[:1])
    for before, frame in pairwise(frames):
        step = before.odometry.motion_to(frame.odometry)
        step = step._replace(yaw=step.yaw + radians_per_metre * np.hypot(step.x, step.y))
        result.append(replace(frame, odometry=result[-1].odometry.compose(step)))
    return result
