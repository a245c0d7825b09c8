"""`appearance-loc background`."""

from pathlib import Path

import click

from appearance_loc.cli.options import PATH, given_files, progress_bar, say, with_settings
from appearance_loc.settings import Settings


@click.command("background")
@click.argument("recording", type=PATH)
@click.option(
    "-o",
    "--output",
    required=True,
    type=PATH,
    metavar="DIR",
    help="The folder for <stem>.png and <stem>.mask.png.",
)
@click.option(
    "--axes",
    type=click.IntRange(1, 32),
    default=8,
    show_default=True,
    help="The most eigenimages for changes of light.",
)
@with_settings("recording")
def command(recording: Path, output: Path, axes: int, settings: Settings) -> None:
    """Take the people out of a standing camera's frames.

    RECORDING is a folder of images, a bag or a video. Each frame is written without its people,
    beside a mask that is white where they were.
    """
    from appearance_loc.cli.outputs import check_harmless
    from appearance_loc.papers.background.export import planned_files, write_backgrounds
    from appearance_loc.recordings import open_recording

    drive = open_recording(recording, settings.recording)
    check_harmless(planned_files(drive, output), [recording, *given_files(settings)], [drive])
    count = write_backgrounds(drive, output, axes, progress_bar)
    say(f"Wrote {count} backgrounds and their masks to {output}")
