"""`appearance-loc info`."""

from pathlib import Path

import click

from appearance_loc.cli.options import PATH, say_lines


@click.command()
@click.argument("map_file", metavar="MAP", type=PATH)
def command(map_file: Path) -> None:
    """Say what a map holds, which drives it is from, and what mapping found."""
    from appearance_loc.map.map import describe
    from appearance_loc.mapping.map_file import load_map

    lines = describe(load_map(map_file))
    say_lines([f"{'file':<12} {map_file}, {map_file.stat().st_size / 1e6:.1f} MB", *lines])
