"""A drive through a simulated building, rendered frame by frame as it is read."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.evaluation.simulation.building import Building, furnished
from appearance_loc.evaluation.simulation.mast import rotations, swaying
from appearance_loc.evaluation.simulation.people import walkers
from appearance_loc.evaluation.simulation.raycast import cast
from appearance_loc.evaluation.simulation.sensor import photograph, rotated, tilted
from appearance_loc.frames import ALL_ROWS, ArrayImage, Frame
from appearance_loc.geometry import Pose, wrap_angle

DAY, EVENING = 0.0, 1.0
CROWD_RADIUS = 2.0
LONGEST_STEP = 1.0  # metres; the wheels know nothing of a longer jump, which is a kidnapping


@dataclass(frozen=True, eq=False)
class SimulatedDrive:
    """A `Drive` with equirectangular frames. The same arguments give the same pixels.

    Attributes:
        route: (n, 3) poses of the base, from `routes`.
        light: From DAY to EVENING; or a pair, to change from one to the other on the way.
        people, people_within: How many walk about, and within how many metres of the camera.
        width: Of the frames, in pixels. They are half as high.
        tilt: Degrees that the camera leans at most, differently in every frame.
        noise: Grey levels.
        drift: The wheel odometry's relative error.
        mount: The camera in the base frame. Frames tell it only if `mount_known`.
        camera_delay: Seconds by which the images are stamped late.
        start, period: The first stamp and the time between frames, in seconds.
        camera_height: Metres above the floor. The robot's deck stays just below the camera.
        lean: The mast's constant roll and pitch, in degrees about the base's x and y.
        sway, sway_period: Degrees that the mast rocks to either side, in roll and in pitch, and
            the seconds that a swing in pitch takes. Roll is slower.
        pivot_at_camera: Lean and sway only tilt the camera. Otherwise the mast pivots on the
            floor under the base, and they displace it too.
    """

    building: Building
    route: Floats
    light: float | tuple[float, float] = DAY
    people: int = 0
    people_within: float = 4.0
    width: int = 512
    tilt: float = 0.3
    noise: float = 1.5
    drift: float = 0.02
    mount: Pose = Pose()  # noqa: RUF009 (a Pose is immutable)
    mount_known: bool = True
    camera_delay: float = 0.0
    start: float = 1000.0
    period: float = 0.25
    seed: int = 0
    name: str = "simulated drive"
    camera_height: float = 0.9
    lean: tuple[float, float] = (0.0, 0.0)
    sway: float = 0.0
    sway_period: float = 1.7
    pivot_at_camera: bool = False

    def __len__(self) -> int:
        return len(self.route)

    def frames(self, delay: float = 0.0) -> Iterator[Frame]:
        for index in range(len(self)):
            moment = index + (self.camera_delay - delay) / self.period
            yield Frame(
                RenderedImage(self, index),
                name=f"{index:05d}.jpg",
                stamp=self.start + moment * self.period,
                pose=_pose_at(self.route, moment),
                odometry=_pose_at(self.odometry, moment),
                mount=self.mount if self.mount_known else None,
            )

    @cached_property
    def odometry(self) -> Floats:
        """(n, 3) poses from wheels of slightly wrong and unequal size, which also slip."""
        rng, poses = np.random.default_rng(self.seed), [Pose()]
        scale, veer = rng.normal((1, 0), (self.drift, self.drift / 2))
        for before, after in pairwise(self.route):
            x, y, yaw = Pose(*before).motion_to(Pose(*after))
            distance = math.hypot(x, y)
            slip = rng.normal(0, self.drift, 3) * (distance, distance, distance + abs(yaw))
            step = np.array([x * scale, y * scale, yaw + veer * distance]) + slip
            poses.append(poses[-1].compose(Pose(*step) if distance < LONGEST_STEP else Pose()))
        return np.array(poses)

    def render(self, index: int) -> Bytes:
        """Frame number `index`: (width / 2, width, 3) BGR."""
        scene, (tilt, grain) = furnished(self.building), self._draws(index)
        evening = float(
            np.interp(index, (0, max(len(self) - 1, 1)), np.broadcast_to(self.light, 2))
        )
        light = scene.daylight + np.float32(evening) * (scene.lamplight - scene.daylight)
        position, rotation = self.true_camera(index)
        yaw = Pose(*self.route[index]).compose(self.mount).yaw
        eye = np.array([*(position[:2] - self.building.origin), position[2], yaw])
        level = cast(self._solids(index), scene.textures, light, evening, eye, self.width // 2)
        if self.sway or any(self.lean):
            panorama = rotated(level, rotations(yaw=-yaw) @ rotation)
        else:
            panorama = tilted(level, *tilt.tolist())
        return photograph(panorama, self.mount, evening, self.noise, grain)

    def true_camera(self, index: int) -> tuple[Floats, Floats]:
        """The camera's (3,) position and (3, 3) rotation in the map frame, tilts included."""
        base = Pose(*self.route[index])
        rocking = swaying(np.array([index * self.period]), self.sway, self.sway_period, self.seed)
        mast, heading = rotations(*np.radians(rocking[0] + self.lean)), rotations(yaw=base.yaw)
        position = np.array([*base.compose(self.mount)[:2], self.camera_height])
        if not self.pivot_at_camera:
            arm = np.array([self.mount.x, self.mount.y, self.camera_height])
            position += heading @ (mast @ arm - arm)
        on_mast = rotations(yaw=self.mount.yaw) @ rotations(*self._draws(index)[0])
        return position, heading @ mast @ on_mast

    def _draws(self, index: int) -> tuple[Floats, int]:
        """What is random in a frame: its (2,) roll and pitch in radians, and its noise's seed."""
        rng = np.random.default_rng([self.seed, index])
        angle, towards = math.radians(self.tilt) * math.sqrt(rng.random()), rng.uniform(0, math.tau)
        return angle * np.array([math.cos(towards), math.sin(towards)]), int(rng.integers(2**31))

    def _solids(self, index: int) -> Floats:
        """(n, 11): the building, and the people where they are in that frame."""
        camera = Pose(*self.route[index]).compose(self.mount)
        place = np.subtract(camera[:2], self.building.origin)
        room, time = self.building.plan.room_at(place), index * self.period
        people = walkers(self.people, self.people_within, place, room, time, self.seed)
        return np.vstack([furnished(self.building).solids, *people])


@dataclass(frozen=True)
class RenderedImage:
    """An `Image` that is rendered when first looked at."""

    drive: SimulatedDrive
    index: int

    @property
    def size(self) -> tuple[int, int]:
        return self.drive.width, self.drive.width // 2

    @cached_property
    def pixels(self) -> Bytes:
        return self.drive.render(self.index)

    def grey(self, shrink: int = 1, rows: slice = ALL_ROWS) -> Bytes:
        return ArrayImage(self.pixels).grey(shrink, rows)

    def colour(self) -> Bytes:
        return self.pixels


def _pose_at(route: Floats, moment: float) -> Pose:
    """The pose at a fractional index. Before and after the route, the robot stands still."""
    moment = min(max(moment, 0), len(route) - 1)
    before, after = route[math.floor(moment)], route[math.ceil(moment)]
    change = np.append(after[:2] - before[:2], wrap_angle(after[2] - before[2]))
    return Pose(*(before + moment % 1 * change).tolist())
