"""From drives to a map that is ready to localize in. Each drive joins those before it."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.calibrate import calibrate
from appearance_loc.errors import InputError
from appearance_loc.frames import Drive
from appearance_loc.localization.localizer import Localizer
from appearance_loc.map.map import MOST_KEYFRAMES, DriveRecord, Map
from appearance_loc.mapping.keyframes import choose_keyframes, learn_keyframes, revisited_strips
from appearance_loc.mapping.poses.guide import GuidedDrive
from appearance_loc.mapping.poses.settle import settle_poses
from appearance_loc.mapping.refresh import Refresh, compare_views
from appearance_loc.mapping.regions import learn_regions
from appearance_loc.mapping.revision import revised
from appearance_loc.mapping.self_test import require_passed
from appearance_loc.mapping.strips import Strips, read_strips
from appearance_loc.panorama.grid import STRIP
from appearance_loc.parallel import Progress, silently
from appearance_loc.settings import Settings
from appearance_loc.settings.mapping import MappingSettings

FEWEST_FRAMES = 5
WALL_CLOCK = 1e9, 1e10  # seconds: from 2001 on


def build_map(
    drives: Sequence[Drive],
    settings: Settings,
    progress: Progress = silently,
    base: Map | None = None,
) -> Map:
    """A map of `drives`, added to `base` if given. Raises InputError for drives that give none."""
    _require_frames(drives)
    guided = [GuidedDrive.of(each, bool(base or number)) for number, each in enumerate(drives)]
    if base:
        map = _with_settings(base, _inherited(settings.mapping, base), progress)
    else:
        calibration = calibrate(guided, settings.camera, STRIP, progress)
        map = Map(calibration, settings.mapping, (), (), ())

    records, changes = [], []
    for drive in guided:
        map, record, outdated = _with_drive(map, drive, settings.camera.check_poses, progress)
        records.append(record)
        changes.append(outdated)

    _require_motion(drives, map)
    require_passed(map)
    # A drive that added nothing is listed until the next change, so that the user hears of it.
    listed = map.drives + tuple(each for each in records if each not in map.drives)
    return replace(map, drives=listed, changes=np.concatenate(changes))


def _with_drive(
    map: Map, drive: GuidedDrive, refuse: bool, progress: Progress
) -> tuple[Map, DriveRecord, Floats]:
    """The map with the drive in it, its record, and the (n, 2) places that had changed."""
    calibration, mask, settings = map.calibration, map.mask, map.settings
    localizer = Localizer(map) if map.keyframes else None
    strips = read_strips(drive, calibration, mask, settings, progress)
    strips = settle_poses(strips, drive, calibration, mask, refuse, progress, localizer)

    revisited = revisited_strips(strips, map)
    chosen = choose_keyframes(strips, mask, settings.keyframe_spacing, revisited)
    _require_room(len(map.keyframes) + int(np.sum(~revisited[chosen])))
    first_id = max((keyframe.source.id + 1 for keyframe in map.keyframes), default=0)
    views = learn_keyframes(
        strips, chosen, len(map.drives), first_id, mask, settings.robust_learning, progress
    )
    refresh = Refresh(views)
    if localizer:
        refresh = compare_views(localizer, strips, revisited, chosen, views, progress)
    _require_room(len(map.keyframes) + len(refresh.added) - len(refresh.removed))

    summary = [refresh.summary] if localizer else []
    notes, error = (*strips.notes, *summary), max(map.pose_error, strips.span_error)
    record = DriveRecord(_unique(drive.name, map), _date(strips), notes, strips.pose_error)
    longer = replace(map, drives=(*map.drives, record), pose_error=error)
    changed = map.poses[list(refresh.outdated), :2]
    return revised(longer, refresh.removed, refresh.added, progress), record, changed


def _with_settings(map: Map, settings: MappingSettings, progress: Progress) -> Map:
    """Its eigenspaces are learnt again if they would differ."""
    old = map.settings
    if settings.axes == old.axes and settings.robust_learning == old.robust_learning:
        return replace(map, settings=settings)
    regions = learn_regions(map.keyframes, map.mask, settings, progress)
    return replace(map, settings=settings, regions=regions)


def _unique(name: str, map: Map) -> str:
    taken = {drive.name for drive in map.drives}
    names = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(each for each in names if each not in taken)


def _date(strips: Strips) -> str:
    """Stamps count from 1970 on a robot, but from the start in a simulator or a video."""
    stamp = strips.sources[0].stamp
    if stamp is not None and WALL_CLOCK[0] < stamp < WALL_CLOCK[1]:
        return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(stamp))
    return time.strftime("added %Y-%m-%d", time.gmtime())


def _inherited(given: MappingSettings, base: Map) -> MappingSettings:
    """An extended map keeps its own settings wherever the user left the default."""
    changed = vars(given).items() - vars(MappingSettings()).items()
    return replace(base.settings, **dict(changed))


def _require_frames(drives: Sequence[Drive]) -> None:
    if (frames := sum(map(len, drives))) < FEWEST_FRAMES:
        raise InputError(
            f"too few frames: {_names(drives)} has {frames}, a map needs {FEWEST_FRAMES}"
        )


def _require_room(keyframes: int) -> None:
    if keyframes > MOST_KEYFRAMES:
        raise InputError(
            f"the map would have {keyframes} keyframes, over the limit of {MOST_KEYFRAMES}; "
            "raise keyframe_spacing"
        )


def _require_motion(drives: Sequence[Drive], map: Map) -> None:
    if np.hypot(*np.ptp(map.poses[:, :2], axis=0)) < map.settings.keyframe_spacing:
        raise InputError(f"too few places: the poses in {_names(drives)} never move")


def _names(drives: Sequence[Drive]) -> str:
    return " and ".join(drive.name for drive in drives)
