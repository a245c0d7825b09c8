"""`appearance-loc evaluate`."""

from __future__ import annotations

import json
from dataclasses import asdict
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


@click.command("evaluate")
@click.argument("map_file", metavar="MAP", type=PATH)
@click.argument("recording", type=PATH)
@click.option("--single-frame", is_flag=True, help="Use neither odometry nor earlier frames.")
@click.option(
    "--align",
    is_flag=True,
    help="First fit the map's frame rigidly to the recording's, as for a map from odometry.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--report", type=PATH, metavar="FILE", help="Also write an HTML report.")
@occupancy_map_option
@with_settings("recording", "camera", "localization")
def command(
    map_file: Path,
    recording: Path,
    single_frame: bool,
    align: bool,
    as_json: bool,
    report: Path | None,
    occupancy_map: Path | None,
    settings: Settings,
) -> None:
    """Localize RECORDING in MAP, and measure the errors against its own poses."""
    from appearance_loc.cli.outputs import check_report
    from appearance_loc.evaluation.metrics import ANOTHER_FRAME, is_in_another_frame, measure
    from appearance_loc.evaluation.outcome import evaluate
    from appearance_loc.mapping.map_file import load_map
    from appearance_loc.recordings import open_recording

    occupancy = given_occupancy(occupancy_map, report)
    map = load_map(map_file)
    drive = open_recording(recording, settings.recording, need_poses=True)
    check_report(report, [map_file, recording, *given_files(settings)], [drive])
    outcome = evaluate(
        map,
        drive,
        settings.localization,
        single_frame,
        progress_bar,
        settings.camera,
        align,
        with_worst=bool(report),
    )
    metrics = measure(outcome)
    say(json.dumps(asdict(metrics), indent=2, allow_nan=False) if as_json else metrics, report)
    if not as_json and is_in_another_frame(outcome):
        say(ANOTHER_FRAME, report)
    if report:
        from appearance_loc.evaluation.report import write_report

        write_report(report, map, str(map_file), outcome, occupancy)
        click.echo(f"Wrote {report}", err=True)
