"""`appearance-loc demo`."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from appearance_loc.cli.options import PATH, progress_bar, say
from appearance_loc.files import Kind, png_signature, starts_like, written_atomically
from appearance_loc.settings import Settings

FIRST_BAG, SECOND_BAG, MAP = "mapping_drive", "second_drive", "building.alm"
PICTURE, REPORT = "demo.png", "report.html"
CREATOR = "appearance-loc demo"
SUMMARY = Kind("the demo's picture", starts_like(png_signature(CREATOR, (1300, 728))))


@click.command("demo")
@click.option(
    "-o",
    "--output",
    "folder",
    type=PATH,
    default="demo",
    show_default=True,
    metavar="DIR",
    help="Where the bags, the map and the picture go.",
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=1, show_default=True, help="Picks the building."
)
def command(folder: Path, seed: int) -> None:
    """Map a simulated building from wheel odometry, and localize a second drive in it."""
    from appearance_loc.cli import outputs
    from appearance_loc.evaluation.demo.drives import check_bag, claim, demo_drives, record
    from appearance_loc.evaluation.demo.picture import summary
    from appearance_loc.evaluation.drawing import png
    from appearance_loc.evaluation.metrics import measure
    from appearance_loc.evaluation.outcome import evaluate
    from appearance_loc.evaluation.report import document, write_report
    from appearance_loc.localization.localizer import Localizer
    from appearance_loc.mapping import map_file
    from appearance_loc.mapping.builder import build_map
    from appearance_loc.mapping.map_file import load_map, save_map

    claim(folder)
    kinds = {MAP: map_file.MAP, PICTURE: SUMMARY, REPORT: document.REPORT}
    outputs.check_outputs({folder / name: kind for name, kind in kinds.items()}, inputs=[])
    for name in (FIRST_BAG, SECOND_BAG):
        check_bag(folder / name)
    settings, (first, second) = Settings(), demo_drives(seed)
    size = f"{len(first)} frames, {first.people} people"
    say(f"Mapping a simulated building by day, from the camera and wheel odometry: {size}.")
    mapping_drive = record(first, folder / FIRST_BAG, progress_bar, with_poses=False)
    save_map(build_map([mapping_drive], settings, progress_bar), folder / MAP)
    map = load_map(folder / MAP)

    say(f"Localizing the way back in the evening, weaving among {second.people} people.\n")
    second_drive = record(second, folder / SECOND_BAG, progress_bar)
    outcome = evaluate(map, second_drive, settings.localization, progress=progress_bar, align=True)
    say(measure(outcome))

    figure = summary(first, second, outcome, Localizer(map, settings.localization))
    with written_atomically(folder / PICTURE) as draft:
        draft.write_bytes(png(figure, Creator=CREATOR))
    write_report(folder / REPORT, map, str(folder / MAP), outcome)
    say(_next_steps(folder))


def _next_steps(folder: Path) -> str:
    map, bag = (shlex.quote(str(folder.absolute() / name)) for name in (MAP, SECOND_BAG))
    return f"""
Picture  {folder / PICTURE}
Report   {folder / REPORT}
Map      {folder / MAP}
Bags     {folder / FIRST_BAG}, {folder / SECOND_BAG}

Replay the second drive with ROS 2:
  ros2 launch appearance_loc localization.launch.xml map:={map} bag:={bag} rviz:=true"""
