"""Drives with a fault of the camera, its clock or the wheels, from frame number `onset` on.

Pictures must be equirectangular. Each frame's `pose` stays the robot's true one at its stamp.
The tests use these too.
"""

import math
from dataclasses import replace

import numpy as np

from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import Pose, wrap_angle
from benchmarks.scenarios import blank

FIRST_METRE, FIRST_BEND = 1.0, math.radians(20)


def frozen(frames, onset, seed=0):
    """The picture stops, but its noise goes on."""
    random, still = np.random.default_rng(seed), frames[onset].image.grey()
    noisy = [(still + random.normal(0, 2, still.shape)).clip(0, 255) for _ in range(8)]
    images = [ArrayImage(each.astype(np.uint8)) for each in noisy]
    return _from(frames, onset, lambda n, frame: replace(frame, image=images[n % len(images)]))


def remounted(frames, onset, degrees):
    return _from(frames, onset, lambda _, frame: _turned(frame, math.radians(degrees)))


def stabilized(frames, onset, seconds=math.inf):
    """The picture follows the robot's turns with that time constant; by default never."""
    yaws = np.unwrap([frame.pose.yaw for frame in frames])
    held = yaws.copy()
    for n in range(onset + 1, len(frames)):
        share = -math.expm1((frames[n - 1].stamp - frames[n].stamp) / seconds)
        held[n] = held[n - 1] + share * (yaws[n] - held[n - 1])
    return _from(frames, onset, lambda n, frame: _turned(frame, held[n] - yaws[n]))


def late(frames, onset, by):
    """Pictures are `by` frames older than their stamps; newer, if that is negative."""
    images = [frames[np.clip(n - by, 0, len(frames) - 1)].image for n in range(len(frames))]
    shifted = _from(frames, onset, lambda n, frame: replace(frame, image=images[n]))
    return shifted[0 if onset else max(by, 0) : len(frames) + min(by, 0)]


def one_stamp(frames, onset):
    """Every picture has the same stamp, so the odometry that is looked up for it stands still."""
    first = frames[onset]
    return _from(
        frames, onset, lambda _, frame: replace(frame, stamp=first.stamp, odometry=first.odometry)
    )


def covered_and_reset(frames, onset, count=16):
    """The lens is covered for `count` frames, and meanwhile the odometry starts from zero."""
    frames = [*frames[:onset], *blank(frames[onset : onset + count]), *frames[onset + count :]]
    origin = frames[onset + count // 2].odometry
    return _from(
        frames,
        onset + count // 2,
        lambda _, frame: replace(frame, odometry=origin.motion_to(frame.odometry)),
    )


def carried(frames, onset, count=12):
    """The wheels stand still for `count` frames, while the robot goes on."""
    lifted, put_down = frames[onset].odometry, frames[onset + count].odometry

    def odometry(n, frame):
        driven = put_down.motion_to(frame.odometry) if n > onset + count else Pose()
        return replace(frame, odometry=lifted.compose(driven))

    return _from(frames, onset, odometry)


def unshown(frames, onset, bend=0.0):
    """(frames,) those from `onset` until the robot has driven a metre and turned by `bend`."""
    poses = np.array([frame.pose for frame in frames[onset:]])
    metres = np.cumsum(np.hypot(*np.diff(poses[:, :2], axis=0, prepend=poses[:1, :2]).T))
    turned = np.maximum.accumulate(np.abs(wrap_angle(poses[:, 2] - poses[0, 2])))
    return np.append(np.zeros(onset, bool), (metres <= FIRST_METRE) | (turned < bend))


def _from(frames, onset, change):
    return [change(n, frame) if n >= onset else frame for n, frame in enumerate(frames)]


def _turned(frame, radians):
    """The camera is turned to the left, so the picture moves to the right."""
    pixels = frame.image.grey()
    columns = round(radians / math.tau * pixels.shape[1])
    return replace(frame, image=ArrayImage(np.roll(pixels, columns, axis=1)))
