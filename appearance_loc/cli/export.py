"""`appearance-loc export`."""

from __future__ import annotations

from pathlib import Path

import click

from appearance_loc.cli.options import PATH, progress_bar, say_lines
from appearance_loc.errors import InputError
from appearance_loc.files import is_stream


@click.command()
@click.argument("map_file", metavar="MAP", type=PATH)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    type=PATH,
    help="A .yaml file for the occupancy map, with a .png beside it; a .tum file for the poses.",
)
def command(map_file: Path, output: Path) -> None:
    """Write an occupancy map for Nav2, or the keyframes' poses."""
    suffix = output.suffix.lower() or (".tum" if is_stream(output) else "")
    if suffix not in (".yaml", ".yml", ".tum"):
        raise InputError(f"cannot write {output}: its name must end in .yaml or .tum")
    say_lines((_poses if suffix == ".tum" else _occupancy)(map_file, output), output)


def _poses(map_file: Path, output: Path) -> list[str]:
    from appearance_loc.cli.outputs import check_outputs
    from appearance_loc.mapping.map_file import load_map
    from appearance_loc.recordings.trajectory_file import KEYFRAME_POSES, write_keyframe_poses

    check_outputs({output: KEYFRAME_POSES}, [map_file])
    map = load_map(map_file)
    notes = write_keyframe_poses(output, map)
    return [f"Wrote {output}: the robot's pose at {len(map.keyframes)} keyframes", *notes]


def _occupancy(map_file: Path, output: Path) -> list[str]:
    from appearance_loc.cli.outputs import check_outputs
    from appearance_loc.mapping.map_file import load_map
    from appearance_loc.mapping.occupancy import derive_occupancy
    from appearance_loc.mapping.occupancy_file import CAUTION, occupancy_outputs, save_occupancy

    outputs = occupancy_outputs(output)
    check_outputs(outputs, [map_file])
    occupancy = derive_occupancy(load_map(map_file), progress_bar)
    save_occupancy(occupancy, output)
    return [f"Wrote {' and '.join(map(str, outputs))}: {occupancy.describe()}", CAUTION]
