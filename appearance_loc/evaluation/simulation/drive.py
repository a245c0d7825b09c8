"""A drive through a simulated building, rendered frame by frame as it is read."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from appearance_loc.arrays import Bytes, Floats
from appearance_loc.evaluation.simulation.building import Building, furnished
from appearance_loc.evaluation.simulation.interior import DOOR_HEIGHT
from appearance_loc.evaluation.simulation.mast import rotations, swaying
from appearance_loc.evaluation.simulation.people import walkers
from appearance_loc.evaluation.simulation.raycast import cast, cast_ranges
from appearance_loc.evaluation.simulation.sensor import photograph, sphere, tilted
from appearance_loc.evaluation.simulation.shutter import exposed
from appearance_loc.frames import ALL_ROWS, ArrayImage, Frame
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.panorama.grid import STRIP, StripGrid, to_angles

DAY, EVENING = 0.0, 1.0
CROWD_RADIUS = 2.0
LONGEST_STEP = 1.0  # metres; the wheels know nothing of a longer jump, which is a kidnapping
RANGE_OVERSAMPLING = 5  # odd, so that a level camera looks along exactly the rays that were cast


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
        exposure: Seconds for which each row gathers light, blurring what the camera passes.
        readout: Seconds from the top row's exposure to the bottom row's: a rolling shutter. The
            frame's pose is that of the middle row, halfway through its exposure.
        lens_gap: Metres between a front and a back lens, whose halves meet at the sides.
        lens_gains: Factors on the brightness of the front and the back half.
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
    exposure: float = 0.0
    readout: float = 0.0
    lens_gap: float = 0.0
    lens_gains: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        if not 0 < self.camera_height < DOOR_HEIGHT:
            raise ValueError(f"camera_height must be between 0 and {DOOR_HEIGHT} m, to pass doors")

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
        scene, solids, height = furnished(self.building), self._solids(index), self.width // 2
        evening = float(
            np.interp(index, (0, max(len(self) - 1, 1)), np.broadcast_to(self.light, 2))
        )
        light = scene.daylight + np.float32(evening) * (scene.lamplight - scene.daylight)
        level_view = partial(cast, solids, scene.textures, light, evening, height=height)
        tilt, grain = self._draws(index)
        in_front = np.cos(sphere(height).azimuths) > 0
        if any((self.sway, *self.lean, self.exposure, self.readout, self.lens_gap)):
            panorama = np.empty((height, 2 * height, 3), np.float32)
            halves = [(self.lens_gap / 2, in_front), (-self.lens_gap / 2, ~in_front)]
            for ahead, shown in halves if self.lens_gap else [(0.0, np.ones_like(in_front))]:
                eye, motion = self._eye(index, ahead), self._motion(index, ahead)
                ranges = cast_ranges(solids, eye, height)
                panorama[:, shown] = exposed(level_view(eye), ranges, *motion, shown)
        else:
            panorama = tilted(level_view(self._eye(index)), *tilt.tolist())
        if self.lens_gains != (1, 1):
            panorama *= np.where(in_front, *self.lens_gains)[:, None]
        return photograph(panorama, self.mount, evening, self.noise, grain)

    def true_camera(self, index: int) -> tuple[Floats, Floats]:
        """The camera's (3,) position and (3, 3) rotation in the map frame, tilts included."""
        positions, orientations = self._cameras(index, np.zeros(1))
        return positions[0], orientations[0]

    def true_ranges(self, index: int, grid: StripGrid = STRIP) -> Floats:
        """(rows, columns) metres, level with the floor, to what each pixel of `grid` shows.

        The grid is fixed to `true_camera`. People count, and the robot's deck does not.
        """
        eye, fine = self._eye(index), sphere(RANGE_OVERSAMPLING * math.ceil(grid.columns / 2))
        rotation = rotations(yaw=-eye[3]) @ self.true_camera(index)[1]
        azimuths, elevations = to_angles(grid.directions() @ rotation.T)
        rows = np.minimum((fine.top - elevations) / fine.step, fine.rows - 1).astype(int)
        columns = ((math.pi - azimuths) / fine.step).astype(int) % fine.columns
        return cast_ranges(self._solids(index), eye, fine.rows)[columns, rows]

    def _cameras(self, index: int, seconds: Floats, ahead: float = 0.0) -> tuple[Floats, Floats]:
        """(n, 3) positions and (n, 3, 3) rotations in the map frame, (n,) `seconds` after a frame.

        They are those of a lens that is `ahead` metres in front of the camera's middle.
        """
        base = Pose(*self.route[index])
        moved = _travel(self.route, index, seconds / self.period)
        rocking = swaying(index * self.period + seconds, self.sway, self.sway_period, self.seed)
        mast = rotations(*np.radians(rocking + self.lean).T)
        heading = rotations(yaw=base.yaw + moved[:, 2])
        arm = np.array([self.mount.x, self.mount.y, self.camera_height])
        swung = (heading if self.pivot_at_camera else heading @ mast) @ arm
        positions = swung + (base[:2] + moved[:, :2]) @ np.eye(2, 3)
        on_mast = rotations(yaw=self.mount.yaw) @ rotations(*self._draws(index)[0])
        orientations = heading @ mast @ on_mast
        return positions + ahead * orientations[..., 0], orientations

    def _eye(self, index: int, ahead: float = 0.0) -> Floats:
        """(x, y, z, yaw) in the building, from where a lens's level panorama is cast."""
        x, y, z = self._cameras(index, np.zeros(1), ahead)[0][0] - (*self.building.origin, 0)
        return np.array([x, y, z, Pose(*self.route[index]).compose(self.mount).yaw])

    def _motion(self, index: int, ahead: float) -> tuple[Floats, Floats]:
        """A lens's offsets and rotations from its eye, as each row's exposure starts and ends."""
        height, eye = self.width // 2, self._eye(index, ahead)
        rows = self.readout * ((np.arange(height) + 0.5) / height - 0.5)
        seconds = np.append(rows - self.exposure / 2, rows + self.exposure / 2)
        positions, orientations = self._cameras(index, seconds, ahead)
        level = rotations(yaw=eye[3])
        offsets = (positions - (*self.building.origin, 0) - eye[:3]) @ level
        return offsets.reshape(2, height, 3), (level.T @ orientations).reshape(2, height, 3, 3)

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


def _travel(route: Floats, index: int, moments: Floats) -> Floats:
    """(n, 3) changes of pose, (n,) fractions of a period after a frame. A kidnapping makes none."""
    steps = np.diff(route[np.clip([index - 1, index, index + 1], 0, len(route) - 1)], axis=0)
    steps = np.column_stack([steps[:, :2], wrap_angle(steps[:, 2])])
    steps[np.hypot(steps[:, 0], steps[:, 1]) >= LONGEST_STEP] = 0
    return moments[:, None] * steps[(moments > 0).astype(int)]


def _pose_at(route: Floats, moment: float) -> Pose:
    """The pose at a fractional index. Before and after the route, the robot stands still."""
    moment = min(max(moment, 0), len(route) - 1)
    before, after = route[math.floor(moment)], route[math.ceil(moment)]
    change = np.append(after[:2] - before[:2], wrap_angle(after[2] - before[2]))
    return Pose(*(before + moment % 1 * change).tolist())
