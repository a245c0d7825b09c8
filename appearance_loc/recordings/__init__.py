"""Folders, bags and videos, each as one stream of frames."""

from __future__ import annotations

from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.frames import Drive
from appearance_loc.recordings.folder.drive import FolderDrive, natural_order
from appearance_loc.recordings.folder.pose_table import TABLE_NAME, PoseTable, read_pose_table
from appearance_loc.recordings.images.sources import IMAGE_SUFFIXES, INSTA360_SUFFIX
from appearance_loc.recordings.limits import check_frame_count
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
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_dir():
        return _open_folder(path, settings, need_poses)
    name = path.name.lower()
    if name == "metadata.yaml":
        return _open_folder(path.parent, settings, need_poses)
    if name.endswith(".csv"):
        return FolderDrive(path.parent, read_pose_table(path, need_poses))
    if name.endswith(BAG_SUFFIXES):
        return _open_bag(path, [path], settings, need_poses)
    if need_poses and name.endswith(VIDEO_SUFFIXES + IMAGE_SUFFIXES):
        raise InputError(
            f"{path} has no poses; give a bag, or a folder with {TABLE_NAME};"
            " `map` also takes --poses FILE"
        )
    if name.endswith(VIDEO_SUFFIXES):
        return VideoDrive(path)
    if name.endswith(IMAGE_SUFFIXES):
        return FolderDrive(path.parent, PoseTable.of_names([path.name]))
    raise InputError(f"{path} is no recording; give a folder of images, a bag or a video")


def _open_folder(folder: Path, settings: RecordingSettings, need_poses: bool) -> Drive:
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]

    def ending_in(*suffixes: str) -> list[Path]:
        found = [entry for entry in entries if entry.name.lower().endswith(suffixes)]
        return sorted((entry for entry in found if entry.is_file()), key=natural_order)

    tables = ending_in(".csv")
    for table in tables:
        if table.name.lower() == TABLE_NAME:
            return FolderDrive(folder, read_pose_table(table, need_poses))
    if bag_files := ending_in(*BAG_SUFFIXES):
        return _open_bag(folder, bag_files, settings, need_poses)
    images = ending_in(*IMAGE_SUFFIXES)
    if not images:
        inner = [*folder.glob(f"*/{TABLE_NAME}"), *folder.glob("*/metadata.yaml")]
        hint = f"; did you mean {max(inner).parent}?" if inner else ""
        raise InputError(f"{folder} holds no images, no {TABLE_NAME} and no bag files{hint}")
    if need_poses:
        hint = f"; to use {tables[0]}, give its path" if tables else ""
        raise InputError(f"{folder} has images but no {TABLE_NAME} with their poses{hint}")
    # Beside their stitched exports, a camera's originals would be the same frames once more.
    images = [image for image in images if image.suffix.lower() != INSTA360_SUFFIX] or images
    check_frame_count(len(images), folder)
    return FolderDrive(folder, PoseTable.of_names([image.name for image in images]))


def _open_bag(path: Path, files: list[Path], settings: RecordingSettings, need: bool) -> Drive:
    try:  # Late, because the nodes run without the libraries for bags.
        from appearance_loc.recordings.bag.drive import BagDrive
    except ModuleNotFoundError as error:
        raise InputError(f"reading bags needs {error.name}: pip install rosbags") from error
    return BagDrive(path, files, settings, need)
