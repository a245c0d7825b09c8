"""What the commands share: flags for settings, messages, and progress bars.

Every module of a command is imported for `--help`, so each loads libraries only when it runs.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from appearance_loc.errors import printable
from appearance_loc.files import is_stdout
from appearance_loc.settings import Settings, declared
from appearance_loc.settings.schema import Setting

if TYPE_CHECKING:
    from appearance_loc.mapping.occupancy_file import OccupancyMap
    from appearance_loc.parallel import Item

Callback = Callable[..., Any]
PATH = click.Path(path_type=Path)
METAVARS = {int: "INTEGER", float: "NUMBER", str: "TEXT"}

keep_maps_option = click.option(
    "--keep-maps",
    metavar="N",
    type=click.IntRange(min=1),
    help="Of the earlier maps that are kept beside the output, remove all but the newest N.",
)


occupancy_map_option = click.option(
    "--occupancy-map",
    metavar="FILE",
    type=PATH,
    help="Draw the report over this occupancy map: Nav2's .yaml, in the map's frame.",
)


def given_occupancy(path: Path | None, report: Path | None) -> OccupancyMap | None:
    """Read before the work, so that a wrong file costs no time."""
    if path is None:
        return None
    if report is None:
        raise click.UsageError("--occupancy-map is drawn in the report; give --report too.")
    from appearance_loc.mapping.occupancy_file import load_occupancy

    return load_occupancy(path)


def with_settings(*groups: str) -> Callable[[Callback], Callback]:
    """Give a command `--config` and the flags of `groups`, and pass it `settings: Settings`."""

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def command(*args: Any, config: Path | None, **options: Any) -> Any:
            from appearance_loc.settings.file import read_settings_file

            flags = {each.name: options.pop(_keyword(each)) for each in declared(*groups)}
            values = read_settings_file(config) if config else {}
            values.update({name: value for name, value in flags.items() if value is not None})
            return callback(*args, settings=Settings.from_values(values), **options)

        for setting in reversed(declared(*groups)):
            _flag(setting)(command)
        return click.option(
            "--config",
            type=PATH,
            metavar="FILE",
            help="Settings as YAML, or a ROS parameter file. Flags override it.",
        )(command)

    return decorate


def given_files(settings: Settings) -> list[Path]:
    """The files that the running command's settings come from or name."""
    config = click.get_current_context().params["config"]
    names = config, settings.camera.calibration_file, settings.camera.mask_file
    return [Path(name) for name in names if name]


def say(text: object, *outputs: Path | None) -> None:
    """Print on standard output, or on standard error if one of `outputs` goes there."""
    try:
        click.echo(text, err=any(path and is_stdout(path) for path in outputs))
    except OSError as error:
        error.filename = "standard output"
        raise


def say_lines(lines: Iterable[str], *outputs: Path | None) -> None:
    """As `say`, for lines that hold names from a map or a recording."""
    say("\n".join(map(printable, lines)), *outputs)


def progress_bar(items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    """A `Progress` that draws on standard error, if that is a terminal."""
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, disable=None, dynamic_ncols=True)


def _keyword(setting: Setting) -> str:
    return f"setting_{setting.attribute}"


def _flag(setting: Setting) -> Callable[[Callback], Callback]:
    """Values stay text here, so that flags are checked by the same code as files."""
    text = f"{setting.help}  [default: {setting.shown_default}]"
    if setting.kind is bool:
        both = f"{setting.flag}/--no-{setting.flag[2:]}"
        return click.option(both, _keyword(setting), default=None, help=text)
    metavar = "|".join(map(str, setting.choices)) or METAVARS[setting.kind]
    if setting.is_list:
        metavar += ",..."
    return click.option(setting.flag, _keyword(setting), metavar=metavar, help=text)
