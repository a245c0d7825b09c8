"""Everything that localization knows of a building."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from appearance_loc.arrays import Floats, Integers
from appearance_loc.camera.calibration import Calibration
from appearance_loc.geometry import Pose
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.map.region import Region
from appearance_loc.map.spool import SpooledKeyframes
from appearance_loc.panorama.appearance import ViewMask
from appearance_loc.panorama.grid import STRIP, StripGrid
from appearance_loc.settings.mapping import MappingSettings

MOST_KEYFRAMES = 200_000  # 16 km of driving at the default spacing
REACH = 2.2  # metres from the drive that views are synthesized for
VIEWPOINT_SPACING = 0.35  # metres
COVERED = 0.5  # metres around a viewpoint
SAME_LANE = 1.0  # metres within which two drives show the same place

# One row of a map's self-test: a keyframe, localized with those around it hidden from the search.
TRIAL = np.dtype(
    [
        ("keyframe", "<i8"),
        ("error", "<f8", (3,)),  # x, y (m) and yaw (rad) of the best match
        ("covariance", "<f8", (3, 3)),  # what alignment claimed for that error
        ("interpolation_error", "<f8", (2,)),  # x and y before parallax
        ("support", "<f8"),  # how much of the map's view agreed with the frame, from 0 to 1
        ("rival", "<i8"),  # the keyframe of the best match with the whole place hidden, or -1
        ("rival_support", "<f8"),
        ("impostor_support", "<f8"),  # of the best match for the frame turned upside down
        ("miss_support", "<f8"),  # of a match that stays at a keyframe a metre away, or 0
    ]
)


class DriveRecord(NamedTuple):
    """A recording that the map has keyframes from.

    Attributes:
        name: Unique in its map.
        date: When it was driven or, if its stamps do not tell, when it was added.
        notes: What mapping found, as lines for the user.
        pose_error: Metres, standard, by which its poses may be off in the frame that it was given.
    """

    name: str
    date: str = ""
    notes: tuple[str, ...] = ()
    pose_error: float = 0.0


@dataclass(frozen=True)
class Map:
    """Keyframes, their eigenspaces, and the camera that they were made with.

    Attributes:
        drives: Oldest first.
        trials: Structured, of dtype `TRIAL`. Status and covariance are calibrated from them.
        changes: (n, 2) positions of the views that the last extension found outdated.
        pose_error: Metres, standard, by which settled poses may be off from end to end.
    """

    calibration: Calibration
    settings: MappingSettings
    drives: tuple[DriveRecord, ...]
    keyframes: Sequence[Keyframe]
    regions: tuple[Region, ...]
    trials: Floats = field(default_factory=lambda: np.zeros(0, TRIAL))
    changes: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    pose_error: float = 0.0
    grid: StripGrid = STRIP

    def spooled(self) -> Map:
        """The same map with its keyframes on disk, or itself if there is no room for them."""
        try:
            return replace(self, keyframes=SpooledKeyframes(self.keyframes))
        except OSError:
            return self

    @property
    def notes(self) -> tuple[str, ...]:
        """What mapping found, about the camera and then each drive."""
        return tuple(dict.fromkeys([*self.calibration.notes, *self.notes_of(self.drives)]))

    def notes_of(self, drives: Sequence[DriveRecord]) -> list[str]:
        """In a map of several drives, each line names its own."""
        named = len(self.drives) > 1
        return [f"{each.name}: " * named + note for each in drives for note in each.notes]

    @cached_property
    def poses(self) -> Floats:
        """(keyframes, 3) x, y and yaw of the camera."""
        return np.array([keyframe.pose for keyframe in self.keyframes], float).reshape(-1, 3)

    @cached_property
    def drive_of(self) -> Integers:
        """(keyframes,) numbers into `drives`."""
        return np.array([keyframe.source.drive for keyframe in self.keyframes], int)

    @cached_property
    def mask(self) -> ViewMask:
        return ViewMask(self.grid, self.calibration.mask)

    @cached_property
    def viewpoints(self) -> Floats:
        """(n, 2) the positions that the eigenspaces have a view from."""
        return np.concatenate([each.positions[: each.own] for each in self.regions])

    @cached_property
    def drawn_from(self) -> Integers:
        """(n,) the keyframe of each viewpoint."""
        return np.concatenate([each.keyframes[: each.own] for each in self.regions])

    @cached_property
    def region_of(self) -> Integers:
        """(n,) the region of each viewpoint."""
        return np.repeat(np.arange(len(self.regions)), np.diff(self.first_viewpoints))

    @cached_property
    def first_viewpoints(self) -> Integers:
        """(regions + 1,) where each region's own begin among `viewpoints`."""
        return np.cumsum([0, *(each.own for each in self.regions)])

    def viewpoints_of(self, regions: Integers) -> Integers:
        return np.concatenate(
            [np.arange(*self.first_viewpoints[each : each + 2]) for each in regions]
        )

    def covers(self, pose: Pose, margin: float = 0.0) -> bool:
        """Whether frames are expected to match there, or anywhere within `margin` metres."""
        return bool(self._viewpoint_tree.query(pose[:2])[0] < COVERED + margin)

    def keyframes_within(self, pose: Pose, metres: float) -> Integers:
        return np.array(self._keyframe_tree.query_ball_point(pose[:2], metres), int)

    def regions_within(self, pose: Pose, metres: float) -> Integers:
        near = self._viewpoint_tree.query_ball_point(pose[:2], metres)
        return np.unique(self.region_of[near])

    def keyframe_for(self, pose: Pose) -> int:
        """The one that the nearest viewpoint is drawn from. A nearer one may be behind a wall."""
        return int(self.drawn_from[self.nearest_viewpoints(np.array(pose[:2]))])

    def nearest_viewpoints(self, positions: Floats) -> Integers:
        """(...) for (..., 2) positions."""
        return self._viewpoint_tree.query(positions)[1]

    def keyframes_beside(self, pose: Pose) -> Integers:
        """Those within SAME_LANE, nearest first."""
        near = self.keyframes_within(pose, SAME_LANE)
        return near[np.argsort(np.hypot(*(self.poses[near, :2] - pose[:2]).T), kind="stable")]

    def gaps(self, positions: Floats) -> Floats:
        """(n,) metres from (n, 2) positions to their nearest keyframes."""
        return self._keyframe_tree.query(positions)[0]

    def first_of_each_drive(self, keyframes: Integers) -> Integers:
        return keyframes[np.unique(self.drive_of[keyframes], return_index=True)[1]]

    @cached_property
    def _keyframe_tree(self) -> cKDTree:
        return cKDTree(self.poses[:, :2])

    @cached_property
    def _viewpoint_tree(self) -> cKDTree:
        return cKDTree(self.viewpoints)


def describe(map: Map, latest: int = 0) -> list[str]:
    """With all of its notes, or only with those of its `latest` drives."""
    width, depth = np.ptp(map.poses[:, :2], axis=0)
    axes, method = map.settings.axes, map.settings.embedding
    facts = [
        ("keyframes", f"{len(map.keyframes)}, over {width:.1f} x {depth:.1f} m"),
        ("reach", describe_reach(map)),
        ("eigenspaces", f"{len(map.regions)}, of up to {axes} axes, embedded by {method}"),
        ("self-test", _self_test(map)),
        *(("" if number else "drives", line) for number, line in enumerate(_drives(map))),
    ]
    notes = map.notes_of(map.drives[-latest:]) if latest else map.notes
    return [*(f"{name:<12} {fact}" for name, fact in facts), *notes]


def describe_reach(map: Map) -> str:
    if len(map.viewpoints) <= len(map.keyframes):
        return (
            f"only {COVERED} m around the drive, as in any map of format 1; "
            f"building it again widens that to {REACH} m of free floor"
        )
    # The viewpoints' grid may have been turned. It leaves out the points that are near a keyframe.
    places = map.poses[:, :2] / VIEWPOINT_SPACING @ (1, 1j)
    left_out = np.unique(places.round()[np.abs(places - places.round()) <= 0.5])
    area = (len(map.viewpoints) - len(map.keyframes) + len(left_out)) * VIEWPOINT_SPACING**2
    return f"the free floor up to {REACH} m from the drive, about {area:,.0f} square metres"


def _drives(map: Map) -> list[str]:
    counts = np.bincount(map.drive_of, minlength=len(map.drives))
    dates = [drive.date or "no date" for drive in map.drives]
    date_width, count_width = max(len(date) for date in dates), len(str(counts.max()))
    return [
        f"{date:<{date_width}}  {count:>{count_width}} keyframes  {drive.name}"
        for drive, date, count in zip(map.drives, dates, counts, strict=True)
    ]


def _self_test(map: Map) -> str:
    if not len(map.trials):
        return "none was possible, so no pose will be ok; drive farther"
    errors = np.hypot(*map.trials["error"][:, :2].T)
    return (
        f"{len(errors)} held-out frames, median error {np.median(errors):.3f} m, "
        f"{np.mean(errors <= 0.5):.0%} within 0.5 m"
    )
