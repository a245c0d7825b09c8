"""From a recording to one vector and one position for each frame."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.calibrate import calibrate
from appearance_loc.camera.unwrap import Unwrapper
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import Drive
from appearance_loc.geometry import Pose
from appearance_loc.panorama.appearance import Appearance, ViewMask
from appearance_loc.panorama.filters import halved, turned
from appearance_loc.panorama.grid import STRIP
from appearance_loc.papers.embeddings import COMPUTED, DEFAULT_MODEL
from appearance_loc.papers.embeddings.comparison import axes_of_motion
from appearance_loc.papers.embeddings.descriptor_file import read_descriptors
from appearance_loc.papers.embeddings.vlad import PatchModel, vlad
from appearance_loc.parallel import Progress, silently
from appearance_loc.settings.camera import CameraSettings

MIN_FRAMES = 10  # any embedding of fewer can be aligned to almost any positions
MAX_FRAMES = 1000
MIN_MOTION = 0.02  # metres

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Samples:
    """(n, features) vectors, their (n, 1 or 2) places in metres, and a line about them."""

    vectors: Floats
    motion: Floats
    summary: str


def collect_samples(
    drive: Drive,
    descriptors: str,
    camera: CameraSettings,
    model: str = DEFAULT_MODEL,
    progress: Progress = silently,
) -> Samples:
    """Describe evenly chosen frames. `descriptors` is one of `COMPUTED`, or an .npy file."""
    poses = _chosen_poses(drive)
    if descriptors in COMPUTED:
        network = PatchModel(model) if descriptors == "vlad" else None
        strips, poses, mask = _strips(drive, poses, camera, progress)
        _check_poses(poses, drive)
        described = [
            _described(strip, mask, pose.yaw, descriptors, network)
            for strip, pose in progress(
                zip(strips, poses.values(), strict=True), "Describing", len(poses)
            )
        ]
        vectors = vlad(described) if network else np.reshape(described, (len(poses), -1))
    elif descriptors.lower().endswith(".npy"):
        vectors = read_descriptors(Path(descriptors), list(poses), len(drive))
    else:
        raise InputError(f"descriptors must be {', '.join(COMPUTED)} or an .npy file")
    summary = f"{len(poses)} of {len(drive)} frames, {vectors.shape[1]} numbers each."
    if descriptors in COMPUTED and not all(math.isnan(pose.yaw) for pose in poses.values()):
        summary += " Their poses' yaw turned them to one heading."
    return Samples(vectors, axes_of_motion(np.array(list(poses.values()))[:, :2]), summary)


def _chosen_poses(drive: Drive) -> dict[int, Pose]:
    """By frame number."""
    posed = [(index, frame.pose) for index, frame in enumerate(drive.frames()) if frame.pose]
    poses = dict(posed[:: max(math.ceil(len(posed) / MAX_FRAMES), 1)])
    _check_poses(poses, drive)
    return poses


def _check_poses(poses: dict[int, Pose], drive: Drive) -> None:
    if len(poses) < MIN_FRAMES:
        raise InputError(
            f"too few frames: {drive.name} has {len(poses)} readable ones with a position, "
            f"and a comparison takes {MIN_FRAMES}"
        )
    if np.ptp([pose[:2] for pose in poses.values()], axis=0).max() < MIN_MOTION:
        raise InputError(f"the poses in {drive.name} never move, so there is no motion to recover")


def _strips(
    drive: Drive, chosen: dict[int, Pose], camera: CameraSettings, progress: Progress
) -> tuple[list[Floats], dict[int, Pose], ViewMask]:
    """The readable ones of the chosen frames, their camera's poses, and the usable pixels."""
    calibration = calibrate([drive], camera, STRIP, progress)
    unwrapper, strips, poses, damaged = Unwrapper(calibration.camera, STRIP), [], {}, 0
    frames = progress(drive.frames(calibration.delay), "Reading", len(drive))
    for index, frame in enumerate(frames):
        if index not in chosen or frame.pose is None:
            continue
        try:
            strips.append(unwrapper.unwrap(frame.image))
        except UnreadableImageError:
            damaged += 1
            continue
        has_yaw = not math.isnan(frame.pose.yaw)
        poses[index] = frame.pose.compose(calibration.mount) if has_yaw else frame.pose
    if damaged:
        log.warning("skipped %d of %d frames, which cannot be read", damaged, len(chosen))
    return strips, poses, ViewMask(STRIP, calibration.mask)


def _described(
    strip: Floats, mask: ViewMask, yaw: float, descriptors: str, network: PatchModel | None
) -> Floats:
    """The strip as a camera with heading zero would see it; without a yaw, as it is."""
    yaw = 0.0 if math.isnan(yaw) else yaw
    if descriptors == "edges":
        return Appearance(strip, mask).descriptor(yaw)
    # The robot turns with the camera, so it is painted the view's mean and leaves no trace.
    level = max(float(strip[mask.fine].mean()), 1.0)
    view = turned(np.where(mask.fine, strip, np.float32(level)), yaw)
    return network.features(view) if network else halved(view) / level
