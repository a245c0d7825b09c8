"""From posed frames to a map that is ready to localize in."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

import numpy as np

from appearance_loc.calibration.calibrate import calibrate
from appearance_loc.errors import InputError
from appearance_loc.frames import Drive
from appearance_loc.map.keyframe import Keyframe
from appearance_loc.map.map import DriveRecord, Map
from appearance_loc.mapping.keyframes import choose_keyframes, learn_keyframes
from appearance_loc.mapping.poses.guide import GuidedDrive
from appearance_loc.mapping.poses.settle import settle_poses
from appearance_loc.mapping.regions import learn_regions
from appearance_loc.mapping.self_test import compare_drives, require_passed, self_test
from appearance_loc.mapping.strips import read_strips
from appearance_loc.panorama.appearance import ViewMask
from appearance_loc.panorama.grid import STRIP
from appearance_loc.parallel import Progress, silently
from appearance_loc.settings import Settings
from appearance_loc.settings.mapping import MappingSettings

FEWEST_FRAMES = 5


def build_map(
    drives: Sequence[Drive],
    settings: Settings,
    progress: Progress = silently,
    base: Map | None = None,
) -> Map:
    """A map of `drives`, added to `base` if given. Raises InputError for drives that give none."""
    _require_frames(drives)
    guided = [GuidedDrive.of(drive) for drive in drives]
    _require_one_frame(guided, base)
    mapping = _inherited(settings.mapping, base) if base else settings.mapping
    calibration = base.calibration if base else calibrate(guided, settings.camera, STRIP, progress)
    keyframes, notes = list(base.keyframes if base else ()), list[str]()
    mask, first_keyframes = ViewMask(STRIP, calibration.mask), []
    refuse, error = settings.camera.check_poses, base.pose_error if base else 0.0
    names = (*(base.drives if base else ()), *(DriveRecord(drive.name) for drive in drives))

    for number, drive in enumerate(guided, len(names) - len(drives)):
        strips = read_strips(drive, calibration, mask, mapping, progress)
        strips = settle_poses(strips, drive, calibration, mask, refuse, progress)
        chosen = choose_keyframes(strips, keyframes, mask, mapping.keyframe_spacing)
        first_keyframes.append(len(keyframes))
        first_id = max((keyframe.source.id + 1 for keyframe in keyframes), default=0)
        keyframes += learn_keyframes(
            strips, chosen, number, first_id, mask, mapping.robust_learning, progress
        )
        notes, error = [*notes, *strips.notes], max(error, strips.pose_error)

    _require_motion(drives, keyframes, mapping.keyframe_spacing)
    regions = learn_regions(keyframes, mask, mapping, progress)
    map = Map(calibration, mapping, names, tuple(keyframes), regions, pose_error=error)
    map = dataclasses.replace(map, trials=self_test(map, progress))
    require_passed(map)
    notes += compare_drives(map, drives, first_keyframes, refuse, progress)
    return dataclasses.replace(map, drives=(*names[:-1], names[-1]._replace(notes=tuple(notes))))


def _inherited(given: MappingSettings, base: Map) -> MappingSettings:
    """An extended map keeps its own settings wherever the user left the default."""
    changed = vars(given).items() - vars(MappingSettings()).items()
    return dataclasses.replace(base.settings, **dict(changed))


def _require_frames(drives: Sequence[Drive]) -> None:
    if (count := sum(map(len, drives))) < FEWEST_FRAMES:
        raise InputError(
            f"too few frames: {_names(drives)} has {count}, a map needs {FEWEST_FRAMES}"
        )


def _require_one_frame(drives: Sequence[GuidedDrive], base: Map | None) -> None:
    loose = [drive for drive in drives if not drive.anchored]
    if loose and (base or len(drives) > 1):
        raise InputError(
            f"{_names(loose)} has only odometry, so it cannot be joined with another drive; give"
            " it poses, or x and y of two frames, in the map's frame"
        )


def _require_motion(drives: Sequence[Drive], keyframes: Sequence[Keyframe], spacing: float) -> None:
    if np.hypot(*np.ptp([keyframe.pose[:2] for keyframe in keyframes], axis=0)) < spacing:
        raise InputError(f"too few places: the poses in {_names(drives)} never move")


def _names(drives: Sequence[Drive]) -> str:
    return " and ".join(drive.name for drive in drives)
