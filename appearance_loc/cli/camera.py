"""`appearance-loc camera`."""

from __future__ import annotations

from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from appearance_loc.cli.options import PATH, given_files, progress_bar, say, with_settings
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.files import is_stream, is_vacant, written_atomically
from appearance_loc.settings import Settings

if TYPE_CHECKING:
    from appearance_loc.arrays import Bytes
    from appearance_loc.camera.camera import Camera
    from appearance_loc.frames import Drive


@click.command("camera")
@click.argument("recording", type=PATH)
@click.option(
    "-o",
    "--output",
    type=PATH,
    default="camera.yaml",
    show_default=True,
    help="The settings file. The picture goes beside it, as .png.",
)
@click.option("--force", is_flag=True, help="Replace an earlier settings file, and your edits.")
@with_settings("camera", "recording")
def command(recording: Path, output: Path, force: bool, settings: Settings) -> None:
    """Show what is assumed about a recording's camera, and write it as settings."""
    from appearance_loc.calibration.calibrate import calibrate
    from appearance_loc.calibration.export import (
        PICTURE,
        SETTINGS_FILE,
        save_picture,
        settings_text,
    )
    from appearance_loc.cli.outputs import check_outputs
    from appearance_loc.mapping.poses.guide import GuidedDrive
    from appearance_loc.panorama.grid import STRIP
    from appearance_loc.recordings import open_for_mapping

    if output.is_dir():
        output = output / "camera.yaml"
    picture_path = output.with_suffix(".png")
    if output == picture_path:
        output = output.with_suffix(".yaml")
    # A stream has no folder that the picture could go into.
    outputs = {} if is_stream(output) else {picture_path: PICTURE}
    if force or is_vacant(output):
        outputs[output] = SETTINGS_FILE
    drive = open_for_mapping(recording, settings.recording, need_motion=False)
    check_outputs(outputs, [recording, *given_files(settings)], [drive])
    with suppress(InputError):  # With nothing to guide it, the images still show the lens.
        drive = GuidedDrive.of(drive)
    calibration = calibrate([drive], settings.camera, STRIP, progress_bar)
    say("\n".join(calibration.notes), output)
    if picture_path in outputs:
        with written_atomically(picture_path) as draft:
            save_picture(_middle_picture(drive, calibration.camera), calibration, STRIP, draft)
        say(f"Wrote {picture_path}.")
    if output not in outputs:
        say(f"Kept {output}, which may hold your edits; -o names another file.")
        return
    with written_atomically(output) as draft:
        draft.write_text(settings_text(calibration, settings), encoding="utf-8")
    say(f"Wrote {output}; pass it to `map` with --config.", output)


def _middle_picture(drive: Drive, camera: Camera) -> Bytes:
    from appearance_loc.calibration.thumbnails import thumbnail
    from appearance_loc.camera.unwrap import same_shape

    for frame in chain(islice(drive.frames(), len(drive) // 2, None), drive.frames()):
        with suppress(UnreadableImageError):
            if same_shape(frame.image.size, camera.size):
                return thumbnail(frame.image)
    raise InputError(f"{drive.name} has no readable frame")
