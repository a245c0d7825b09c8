"""`appearance-loc localize`."""

from __future__ import annotations

from pathlib import Path

import click

from appearance_loc.cli.options import (
    PATH,
    given_files,
    given_occupancy,
    occupancy_map_option,
    progress_bar,
    say,
    with_settings,
)
from appearance_loc.settings import Settings


@click.command()
@click.argument("map_file", metavar="MAP", type=PATH)
@click.argument("recording", type=PATH)
@click.option(
    "-o", "--output", metavar="OUT", required=True, type=PATH, help="A .csv or .tum file."
)
@click.option("--single-frame", is_flag=True, help="Use neither odometry nor earlier frames.")
@click.option(
    "--report",
    metavar="FILE",
    type=PATH,
    help="Also write an HTML page on where and why frames were not ok.",
)
@occupancy_map_option
@with_settings("recording", "camera", "localization")
def command(
    map_file: Path,
    recording: Path,
    output: Path,
    single_frame: bool,
    report: Path | None,
    occupancy_map: Path | None,
    settings: Settings,
) -> None:
    """Write a pose for each frame of a recording."""
    from appearance_loc.cli.outputs import check_outputs, check_report
    from appearance_loc.evaluation.drive_log import DriveLog
    from appearance_loc.evaluation.tally import aligned, explained, listed
    from appearance_loc.localization.offline import localize_drive
    from appearance_loc.mapping.map_file import load_map
    from appearance_loc.recordings import open_recording
    from appearance_loc.recordings.trajectory_file import Rows, trajectory_kind, write_trajectory

    occupancy = given_occupancy(occupancy_map, report)
    map, drive = load_map(map_file), open_recording(recording, settings.recording)
    inputs = [map_file, recording, *given_files(settings)]
    check_outputs({output: trajectory_kind(output)}, inputs, [drive])
    check_report(report, inputs, [drive], output)
    log = DriveLog(drive.name, single_frame)

    def logged() -> Rows:
        for frame, estimate in localize_drive(
            map, drive, settings.localization, single_frame, progress_bar, settings.camera
        ):
            if report:
                log.add(frame, estimate)
            else:  # No pictures are needed.
                log.tally.add(estimate)
            yield frame, estimate

    write_trajectory(output, logged())
    tally = log.tally
    causes = aligned(explained(tally.reasons, tally.advice, tally.notes))
    say("\n".join([f"Wrote {output}: {listed(tally.statuses)}", *causes]), output, report)
    if report:
        from appearance_loc.evaluation.report.drive_page import write_drive_report

        write_drive_report(report, map, str(map_file), log, occupancy)
        say(f"Wrote {report}", output, report)
