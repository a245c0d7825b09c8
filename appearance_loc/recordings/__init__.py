"""Folders, bags and videos, each as one stream of frames."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.frames import Drive
from appearance_loc.recordings.folder.drive import FolderDrive
from appearance_loc.recordings.folder.listing import around_known_positions, files_in
from appearance_loc.recordings.folder.pose_table import TABLE_NAME, PoseTable, read_pose_table
from appearance_loc.recordings.images.sources import IMAGE_SUFFIXES, INSTA360_SUFFIX
from appearance_loc.recordings.limits import check_frame_count
from appearance_loc.recordings.need import Need
from appearance_loc.recordings.video import VIDEO_SUFFIXES, VideoDrive
from appearance_loc.settings.recording import RecordingSettings

BAG_SUFFIXES = (".db3", ".mcap", ".db3.zstd", ".mcap.zstd", ".bag", ".bag.active")
DEFAULTS = RecordingSettings()


def open_recording(
    path: Path | str, settings: RecordingSettings = DEFAULTS, need_poses: bool = False
) -> Drive:
    """Open whatever kind of recording `path` is.

    With `need_poses`, missing or ambiguous poses are an InputError that says how to choose.
    Without it, such frames simply have no pose.
    """
    return _open(Path(path), settings, Need.POSES if need_poses else Need.NOTHING)


def open_for_mapping(
    path: Path | str, settings: RecordingSettings = DEFAULTS, need_motion: bool = True
) -> Drive:
    """As `open_recording` with `need_poses`, but odometry or a few known positions will do."""
    return _whole(_open(Path(path), settings, Need.MOTION if need_motion else Need.NOTHING))


def open_for_joining(path: Path | str, settings: RecordingSettings = DEFAULTS) -> Drive:
    """For a drive that is added to a map or to other drives. Its images alone will do."""
    return _whole(_open(Path(path), settings, Need.WHAT_IT_HAS))


def open_drives(
    sources: Iterable[Path | Drive], settings: RecordingSettings, extending: bool
) -> list[Drive]:
    """The drives of one map. Only the first of a new map must tell how it moved."""
    drives: list[Drive] = []
    for source in sources:
        opened = open_for_joining if extending or drives else open_for_mapping
        drives.append(opened(source, settings) if isinstance(source, Path) else source)
    return drives


def _whole(drive: Drive) -> Drive:
    if isinstance(drive, FolderDrive):
        return FolderDrive(drive.folder, around_known_positions(drive.folder, drive.table))
    return drive


def _open(path: Path, settings: RecordingSettings, need: Need) -> Drive:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir():
        return _open_folder(path, settings, need)
    name = path.name.lower()
    if name == "metadata.yaml":
        return _open_folder(path.parent, settings, need)
    if name.endswith(".csv"):
        return FolderDrive(path.parent, read_pose_table(path, need))
    if name.endswith(BAG_SUFFIXES):
        return _open_bag(path, [path], settings, need)
    if need is Need.MOTION and name.endswith(VIDEO_SUFFIXES):
        raise InputError(
            f"{path} has no poses; give --poses FILE, a table with the columns stamp (seconds"
            " into the video), x and y, and rows for at least two places that lie far apart"
        )
    if need in (Need.MOTION, Need.POSES) and name.endswith(VIDEO_SUFFIXES + IMAGE_SUFFIXES):
        raise InputError(f"{path} has no poses; give a bag, or a folder with {TABLE_NAME}")
    if name.endswith(VIDEO_SUFFIXES):
        return VideoDrive(path)
    if name.endswith(IMAGE_SUFFIXES):
        return FolderDrive(path.parent, PoseTable.of_names([path.name]))
    raise InputError(f"{path} is no recording; give a folder of images, a bag or a video")


def _open_folder(folder: Path, settings: RecordingSettings, need: Need) -> Drive:
    tables = files_in(folder, ".csv")
    for table in tables:
        if table.name.lower() == TABLE_NAME:
            return FolderDrive(folder, read_pose_table(table, need))
    if bag_files := files_in(folder, *BAG_SUFFIXES):
        return _open_bag(folder, bag_files, settings, need)
    images = files_in(folder, *IMAGE_SUFFIXES)
    if not images:
        inner = [*folder.glob(f"*/{TABLE_NAME}"), *folder.glob("*/metadata.yaml")]
        hint = f"; did you mean {max(inner).parent}?" if inner else ""
        raise InputError(f"{folder} holds no images, no {TABLE_NAME} and no bag files{hint}")
    if need in (Need.MOTION, Need.POSES):
        hint = f"; to use {tables[0]}, give its path" if tables else ""
        if need is Need.MOTION:
            hint = (
                "; write one with the columns image, x and y, and rows for two images that were"
                f" taken far apart{hint}"
            )
        raise InputError(f"{folder} has images but no {TABLE_NAME} with their poses{hint}")
    # Beside their stitched exports, a camera's originals would be the same frames once more.
    images = [image for image in images if image.suffix.lower() != INSTA360_SUFFIX] or images
    check_frame_count(len(images), folder)
    return FolderDrive(folder, PoseTable.of_names([image.name for image in images]))


def _open_bag(path: Path, files: list[Path], settings: RecordingSettings, need: Need) -> Drive:
    try:  # Late, because the nodes run without the libraries for bags.
        from appearance_loc.recordings.bag.drive import BagDrive
    except ModuleNotFoundError as error:
        raise InputError(f"reading bags needs {error.name}: pip install rosbags") from error
    return BagDrive(path, files, settings, need)
