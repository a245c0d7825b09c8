"""What a command checks before its work, so that its outputs harm no input and no recording."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from appearance_loc.errors import InputError
from appearance_loc.files import Kind, check_replaceable, check_writable, real_path, starts_like
from appearance_loc.frames import Drive
from appearance_loc.recordings import BAG_SUFFIXES
from appearance_loc.recordings.folder.drive import FolderDrive
from appearance_loc.recordings.folder.pose_table import TABLE_NAME
from appearance_loc.recordings.images.sources import IMAGE_SUFFIXES

_is_figure = starts_like(rb"\x89PNG.{,200}(Matplotlib|appearance-loc)")


def check_outputs(
    outputs: Mapping[Path, Kind], inputs: Iterable[Path], drives: Sequence[Drive] = ()
) -> None:
    """Refuse outputs that would do harm, or that cannot be written."""
    check_harmless(outputs, inputs, drives)
    for path in outputs:
        check_writable(path)


def check_report(
    report: Path | None, inputs: Iterable[Path], drives: Sequence[Drive], output: Path | None = None
) -> None:
    """`output` is what else the command writes."""
    if report is None:  # Return early, because matplotlib is slow to load.
        return
    from appearance_loc.evaluation.report.document import REPORT

    check_outputs({report: REPORT}, inputs, drives)
    if output and real_path(report) == real_path(output):
        raise InputError(f"{output} cannot be both the output and the report")


def check_harmless(
    outputs: Mapping[Path, Kind], inputs: Iterable[Path], drives: Sequence[Drive] = ()
) -> None:
    """`inputs` are the files and folders that the command was given; `drives` name more."""
    inputs = list(inputs)
    check_replaceable(outputs, [*inputs, *_recorded_files(inputs, drives)])
    given = {real_path(path) for path in inputs}
    # Each folder is looked at once, however many pictures go into it.
    tables_and_bags, pictures = {}, {}
    for path in outputs:
        for place in (path, real_path(path)):
            if _is_table_or_bag(place):
                tables_and_bags[real_path(place.parent)] = place
            elif _is_image(place) and not place.exists():
                pictures[real_path(place.parent)] = place
    for folder, path in tables_and_bags.items():
        others = (entry for entry in _entries(folder) if entry.name != path.name)
        if any(_is_table_or_bag(entry) or _is_image(entry) for entry in others):
            raise _joins_recording(path)
    for folder, path in pictures.items():
        if _is_folder_of_frames(folder, folder in given):
            raise _joins_recording(path)


def _recorded_files(inputs: Iterable[Path], drives: Sequence[Drive]) -> Iterator[Path]:
    for path in inputs:
        yield from filter(_is_table_or_bag, _entries(path))
    for drive in drives:
        if isinstance(drive, FolderDrive):
            yield from (Path(drive.name, frame.name.replace("\\", "/")) for frame in drive.frames())


def _is_folder_of_frames(folder: Path, is_input: bool) -> bool:
    """Whether a new picture would be read as a frame. A folder of figures is no recording."""
    entries = _entries(folder)
    if not entries or any(map(_is_table_or_bag, entries)):
        return False
    return is_input or all(_is_image(e) and e.is_file() and not _is_figure(e) for e in entries)


def _joins_recording(path: Path) -> InputError:
    return InputError(
        f"cannot write {path}: it would be read as part of the recording in its folder; "
        "choose another name or folder"
    )


def _entries(folder: Path) -> list[Path]:
    return list(folder.glob("[!.]*"))


def _is_table_or_bag(path: Path) -> bool:
    name = path.name.lower()
    return name in (TABLE_NAME, "metadata.yaml") or name.endswith(BAG_SUFFIXES)


def _is_image(path: Path) -> bool:
    return path.name.lower().endswith(IMAGE_SUFFIXES)
