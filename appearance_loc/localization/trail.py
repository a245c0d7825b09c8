"""The recent path of the camera or of the wheels, to be looked up by time."""

from __future__ import annotations

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.geometry import Pose, wrap_angle

MOST_SAMPLES, SHORTEST_PERIOD = 600, 0.05  # seconds; so it holds half a minute at least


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

    def spans(self, times: Floats) -> Floats:
        return (times >= self.times[0] - 1e-6) & (times <= self.times[-1] + 1e-6)

    def at(self, times: Floats, mast: float = 0.0) -> tuple[Floats, Floats]:
        """Places and yaws, interpolated. The places are those of the foot of a `mast` so long."""
        places = np.interp(times, self.times, self.places - mast * self.leans)
        return places, np.interp(times, self.times, self.yaws)

    def motion(self, start: float, end: float) -> Pose | None:
        """None unless the trail spans both times."""
        times = np.array([start, end])
        if not len(self) or not self.spans(times).all():
            return None
        places, yaws = self.at(times)
        step = (places[1] - places[0]) * np.exp(-1j * yaws[0])
        return Pose(float(step.real), float(step.imag), float(yaws[1] - yaws[0]))


def chords(
    starts: Floats, start_yaws: Floats, ends: Floats, end_yaws: Floats
) -> tuple[Floats, Floats]:
    """The straight ways as x + iy, and the turns.

    Each way is seen from the heading halfway through its turn, so that an error in the turn does
    not pass for a sideways step.
    """
    return (ends - starts) * np.exp(-0.5j * (start_yaws + end_yaws)), end_yaws - start_yaws
