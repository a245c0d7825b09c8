"""The `appearance-loc` command."""

from __future__ import annotations

import errno
import importlib
from typing import Any

import click

from appearance_loc import __version__
from appearance_loc.errors import InputError, printable

COMMANDS = (
    "map",
    "localize",
    "evaluate",
    "info",
    "edit",
    "export",
    "camera",
    "embed",
    "background",
    "demo",
    "compile",
)


class Commands(click.Group):
    """Imports a command only when it is run, and reports users' errors in one line."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f"appearance_loc.cli.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _one_line(str(error)) from error
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when the reader of a pipe has left.
            cause = error.strerror or str(error)
            raise _one_line(f"{error.filename}: {cause}" if error.filename else cause) from error
        except MemoryError as error:
            raise _one_line("out of memory") from error


def _one_line(message: str) -> click.ClickException:
    return click.ClickException(printable(message))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="appearance-loc")
def main() -> None:
    """Map a building with a 360-degree camera, then localize in it from that camera alone."""
