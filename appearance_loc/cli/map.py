"""`appearance-loc map`."""

from __future__ import annotations

from pathlib import Path

import click

from appearance_loc.cli.options import (
    PATH,
    given_files,
    given_occupancy,
    keep_maps_option,
    occupancy_map_option,
    progress_bar,
    say,
    say_lines,
    with_settings,
)
from appearance_loc.settings import Settings


@click.command()
@click.argument("recordings", metavar="RECORDING...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", metavar="MAP", type=PATH, help="The map file to write (.alm).")
@click.option(
    "--extend", metavar="MAP", type=PATH, help="Add to this map; in place, unless -o is given."
)
@click.option(
    "--poses",
    metavar="FILE",
    type=PATH,
    multiple=True,
    help="Take poses or a few known positions from a TUM file or a table, by stamp. Give it once"
    " for each recording.",
)
@click.option("--report", metavar="FILE", type=PATH, help="Also write an HTML page about the map.")
@keep_maps_option
@occupancy_map_option
@with_settings("recording", "camera", "mapping")
def command(
    recordings: tuple[Path, ...],
    output: Path | None,
    extend: Path | None,
    poses: tuple[Path, ...],
    report: Path | None,
    occupancy_map: Path | None,
    keep_maps: int | None,
    settings: Settings,
) -> None:
    """Build a map from drives, or add them to one.

    The first drive of a new map needs odometry, poses, or two known positions.
    """
    from appearance_loc.cli.outputs import check_outputs, check_report
    from appearance_loc.map.map import describe
    from appearance_loc.mapping.builder import build_map
    from appearance_loc.mapping.map_file import MAP, load_map
    from appearance_loc.mapping.map_writer import MapWriter
    from appearance_loc.recordings import open_drives, open_recording
    from appearance_loc.recordings.pose_file import PosedDrive

    output = output or extend
    if output is None:
        raise click.UsageError("Missing option '-o' / '--output'.")
    if poses and len(poses) != len(recordings):
        raise click.UsageError("Give --poses once for each recording, in the same order.")
    occupancy = given_occupancy(occupancy_map, report)
    if poses:
        drives = [open_recording(path, settings.recording) for path in recordings]
    else:
        drives = open_drives(recordings, settings.recording, extending=bool(extend))
    inputs = [*recordings, *poses, *given_files(settings)]
    check_outputs({output: MAP}, inputs, drives)
    check_report(report, [*inputs, extend] if extend else inputs, drives, output)
    if poses:
        drives = [PosedDrive(drive, file) for drive, file in zip(drives, poses, strict=True)]
    with MapWriter(output, keep_maps) as writer:
        map = build_map(drives, settings, progress_bar, load_map(extend) if extend else None)
        kept = writer.save(map)
    say_lines(
        [*describe(map, len(drives) if extend else 0), f"Wrote {output}", *kept], output, report
    )
    if report:
        from appearance_loc.evaluation.report import write_report

        write_report(report, map, name=str(output), occupancy=occupancy)
        say(f"Wrote {report}", output, report)
