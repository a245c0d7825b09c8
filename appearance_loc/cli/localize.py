"""`appearance-loc localize`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from appearance_loc.cli.options import given_files, progress_bar, say, with_settings
from appearance_loc.settings import Settings

if TYPE_CHECKING:
    from appearance_loc.recordings.trajectory_file import Rows

PATH = click.Path(path_type=Path)


@click.command()
@click.argument("map_file", metavar="MAP", type=PATH)
@click.argument("recording", type=PATH)
@click.option(
    "-o", "--output", metavar="OUT", required=True, type=PATH, help="A .csv or .tum file."
)
@click.option("--single-frame", is_flag=True, help="Use neither odometry nor earlier frames.")
@with_settings("recording", "camera", "localization")
def command(
    map_file: Path, recording: Path, output: Path, single_frame: bool, settings: Settings
) -> None:
    """Write a pose for each frame of a recording."""
    from appearance_loc.cli.outputs import check_outputs
    from appearance_loc.localization.offline import localize_drive
    from appearance_loc.mapping.map_file import load_map
    from appearance_loc.recordings import open_recording
    from appearance_loc.recordings.trajectory_file import trajectory_kind, write_trajectory

    map, drive = load_map(map_file), open_recording(recording, settings.recording)
    inputs = [map_file, recording, *given_files(settings)]
    check_outputs({output: trajectory_kind(output)}, inputs, [drive])
    rows = localize_drive(
        map, drive, settings.localization, single_frame, progress_bar, settings.camera
    )
    statuses: Counter[str] = Counter()
    write_trajectory(output, _counted(rows, statuses))
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    say(f"Wrote {output}: {counts}", output)


def _counted(rows: Rows, statuses: Counter[str]) -> Rows:
    for frame, estimate in rows:
        statuses[estimate.status.value if estimate else "unreadable"] += 1
        yield frame, estimate
