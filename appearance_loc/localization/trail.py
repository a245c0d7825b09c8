"""The recent path of the camera or of the wheels, to be looked up by time."""

from __future__ import annotations

import cmath
import math
from typing import Any

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.compiled import kernel
from appearance_loc.geometry import Pose, Pose3D, wrap_angle

MOST_SAMPLES, SHORTEST_PERIOD = 600, 0.05  # seconds; so it holds half a minute at least
SAME_WAY, LONGEST_WAY = 0.2, 1.5  # metres, from one pin to the next
NOISE_FADES = 0.8  # from frame to frame


class Trail:
    """Samples of a pose, oldest first.

    Attributes:
        times: (n,) seconds, rising.
        places, leans: (n,) x + iy: the position in metres, and a camera's `Pose3D.lean`.
        yaws: (n,) radians, unwrapped.
    """

    def __init__(self) -> None:
        self.clear()

    def __len__(self) -> int:
        return len(self.times)

    def clear(self) -> None:
        self.times, self.yaws = np.zeros(0), np.zeros(0)
        self.places, self.leans = np.zeros(0, complex), np.zeros(0, complex)

    def add(self, time: float, pose: Pose, lean: complex = 0) -> None:
        yaw = self.yaws[-1] + wrap_angle(pose.yaw - self.yaws[-1]) if len(self) else pose.yaw
        too_close = len(self) > 1 and self.times[-1] - self.times[-2] < SHORTEST_PERIOD
        kept = slice(1 - MOST_SAMPLES, -1 if too_close else None)
        self.times, self.yaws = np.append(self.times[kept], time), np.append(self.yaws[kept], yaw)
        self.places = np.append(self.places[kept], complex(pose.x, pose.y))
        self.leans = np.append(self.leans[kept], lean)

    def spans(self, times: Floats | float) -> Any:
        return (times >= self.times[0] - 1e-6) & (times <= self.times[-1] + 1e-6)

    def chords(self, starts: Floats, ends: Floats, mast: float = 0.0) -> tuple[Floats, Floats]:
        """Between (n,) times: the straight ways as x + iy, and the turns.

        Each way is that of the foot of a `mast` so long. It is seen from the heading halfway
        through its turn, so that an error in the turn does not pass for a sideways step.
        """
        return _chords(self.times, self.places - mast * self.leans, self.yaws, starts, ends)

    def chord(self, start: float, end: float) -> tuple[complex, float]:
        ways, turns = _chords(
            self.times, self.places, self.yaws, np.array([start], float), np.array([end], float)
        )
        return complex(ways[0]), float(turns[0])

    def motion(self, start: float, end: float) -> Pose | None:
        """None unless the trail spans both times."""
        if not (len(self) and self.spans(start) and self.spans(end)):
            return None
        way, turn = self.chord(start, end)
        step = way * cmath.exp(0.5j * turn)
        return Pose(step.real, step.imag, turn)


class CameraTrail(Trail):
    """The camera's own path, pinned to the map wherever that places the camera sharply.

    In a crowd its steps lean on the wheels, and would hide that the two part by degrees.

    Attributes:
        noise: Metres that its latest pins are good to.
    """

    def clear(self) -> None:
        super().clear()
        self.noise, self._correction = 0.0, Pose()
        self._pin: tuple[Pose, Pose] | None = None  # in the trail, and in the map

    def follow(self, time: float, camera: Pose3D, fix: Pose | None, noise: float) -> None:
        """`camera` is in a frame that never jumps. The map's `fix` is good to `noise` metres."""
        pose = self._correction.compose(camera.planar)
        self.noise *= NOISE_FADES
        if fix and self._pin:
            pinned = self._pin[0].compose(self._pin[1].motion_to(fix))
            way, seen = self._pin[0].distance_to(pose), self._pin[1].distance_to(fix)
            if abs(seen - way) < SAME_WAY and way < LONGEST_WAY:  # Else it is another place.
                pose, self._correction = pinned, pinned.compose(camera.planar.inverse())
                self.noise = max(self.noise, noise)
        self._pin = (pose, fix) if fix else self._pin
        self.add(time, pose, camera.placed_at(pose).lean)


@kernel
def _chords(
    times: Floats, places: Floats, yaws: Floats, starts: Floats, ends: Floats
) -> tuple[Floats, Floats]:
    ways, turns = np.empty(len(starts), np.complex128), np.empty(len(starts))
    for i in range(len(starts)):
        start, start_yaw = _at(times, places, yaws, starts[i])
        end, end_yaw = _at(times, places, yaws, ends[i])
        heading = (start_yaw + end_yaw) / 2
        ways[i] = (end - start) * complex(math.cos(heading), -math.sin(heading))
        turns[i] = end_yaw - start_yaw
    return ways, turns


@kernel
def _at(times: Floats, places: Floats, yaws: Floats, time: float) -> tuple[complex, float]:
    """Interpolated, or else that of the nearer end."""
    before, after = 0, len(times) - 1
    while after - before > 1:
        middle = (before + after) // 2
        before, after = (middle, after) if times[middle] <= time else (before, middle)
    part = min(max((time - times[before]) / (times[after] - times[before] + 1e-12), 0.0), 1.0)
    return (
        places[before] + part * (places[after] - places[before]),
        yaws[before] + part * (yaws[after] - yaws[before]),
    )
