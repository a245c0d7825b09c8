"""`appearance-loc edit`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import click

from appearance_loc.cli.options import PATH, keep_maps_option, progress_bar, say_lines


class Numbers(click.ParamType):
    """As many finite numbers as `name` has words, with commas between them."""

    def __init__(self, name: str) -> None:
        self.name = name

    def convert(self, value: str, param: Any, ctx: Any) -> tuple[float, ...]:
        count = len(self.name.split(","))
        try:
            numbers = tuple(map(float, value.strip("[]() ").split(",")))
        except ValueError:
            numbers = ()
        if len(numbers) != count or not all(map(math.isfinite, numbers)):
            raise click.BadParameter(f"give {count} numbers, as {self.name}, and not {value!r}")
        return numbers


def _one_move(
    _: click.Context, __: click.Parameter, moves: tuple[tuple[float, ...], ...]
) -> tuple[float, ...] | None:
    if len(moves) > 1:
        raise click.BadParameter("give it only once")
    if moves and abs(yaw := moves[0][2]) > round(math.tau, 1):
        raise click.BadParameter(
            f"YAW is in radians, and {yaw:g} is more than a full turn; for {yaw:g} degrees, give"
            f" {math.radians(yaw):.6f}"
        )
    return moves[0] if moves else None


@click.command()
@click.argument("map_file", metavar="MAP", type=PATH)
@click.option(
    "--remove-area",
    "areas",
    type=Numbers("X0,Y0,X1,Y1"),
    multiple=True,
    help="Remove the keyframes between these two corners, in metres. Can be repeated.",
)
@click.option(
    "--remove-drive",
    "drives",
    metavar="NAME",
    multiple=True,
    help="Remove the keyframes of a drive that `info` lists. Can be repeated.",
)
@click.option(
    "--move",
    type=Numbers("X,Y,YAW"),
    multiple=True,
    callback=_one_move,
    help="After any removal, turn the map about its origin by YAW radians, counter-clockwise,"
    " then shift it by X and Y metres.",
)
@click.option("-o", "--output", metavar="MAP", type=PATH, help="Write here, and not in place.")
@keep_maps_option
def command(
    map_file: Path,
    areas: tuple[tuple[float, ...], ...],
    drives: tuple[str, ...],
    move: tuple[float, ...] | None,
    output: Path | None,
    keep_maps: int | None,
) -> None:
    """Remove areas or drives from a map, or move its frame."""
    import numpy as np

    from appearance_loc.cli.outputs import check_outputs
    from appearance_loc.geometry import Pose
    from appearance_loc.map.map import describe
    from appearance_loc.mapping.edit import Area, in_area, moved, of_drive, without
    from appearance_loc.mapping.map_file import MAP, load_map
    from appearance_loc.mapping.map_writer import MapWriter

    if not (areas or drives or move):
        raise click.UsageError("Give --remove-area, --remove-drive or --move.")
    output, done = output or map_file, []
    check_outputs({output: MAP}, [])
    with MapWriter(output, keep_maps) as writer:
        map = load_map(map_file)
        parts = {f"in the area {Area(*each)}": in_area(map, Area(*each)) for each in areas}
        parts |= {f"of the drive {name}": of_drive(map, name) for name in drives}
        if parts:
            removed = np.zeros(len(map.keyframes), bool)
            for which, part in parts.items():
                count = np.sum(part & ~removed)
                done.append(f"Removed {count} keyframe{'' if count == 1 else 's'} {which}.")
                removed |= part
            map = without(map, removed, progress_bar)
        if move:
            x, y, yaw = move
            map = moved(map, Pose(x, y, yaw))
            done.append(
                f"Turned the map about its origin by {yaw:g} radians ({math.degrees(yaw):.1f}"
                f" degrees), then shifted it by ({x:.10g}, {y:.10g}) m."
            )
        kept = writer.save(map)
    say_lines([*describe(map), *done, f"Wrote {output}", *kept], output)
