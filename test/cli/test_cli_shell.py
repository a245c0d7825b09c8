import errno
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from appearance_loc.cli.main import COMMANDS, Commands, main
from appearance_loc.cli.options import with_settings
from appearance_loc.errors import InputError


def run(callback, monkeypatch, *arguments):
    monkeypatch.setattr(Commands, "get_command", lambda *_: click.command()(callback))
    return CliRunner().invoke(main, ["map", *map(str, arguments)])


@pytest.mark.parametrize(
    ("error", "line"),
    [
        (InputError("too few frames"), "too few frames"),
        (InputError("no file a\nb\x1b[2J"), r"no file a\nb\x1b[2J"),
        (OSError(errno.ENOSPC, "No space left", "out.csv"), "out.csv: No space left"),
        (MemoryError(), "out of memory"),
    ],
)
def test_a_users_error_is_one_line_and_exit_1(error, line, monkeypatch):
    def fail():
        raise error

    result = run(fail, monkeypatch)
    assert (result.exit_code, result.output) == (1, f"Error: {line}\n")


def test_a_bug_keeps_its_traceback(monkeypatch):
    assert isinstance(run(lambda: 1 / 0, monkeypatch).exception, ZeroDivisionError)


def test_flags_override_the_file_and_leave_the_rest_of_it(tmp_path, monkeypatch):
    @with_settings("camera")
    def show(settings):
        print(*map(settings.values().get, ["mirrored", "upside_down", "ring_centre", "mount_yaw"]))

    (tmp_path / "a.yaml").write_text("mirrored: true\nupside_down: true\nmount_yaw: 90\n")
    flags = "--no-mirrored", "--ring-centre", "3,4", "--mount-yaw", "auto"
    result = run(show, monkeypatch, "--config", tmp_path / "a.yaml", *flags)
    assert result.output == "False True (3.0, 4.0) None\n"


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    result = CliRunner().invoke(main, [name, "--help"])
    assert (result.exit_code, result.output[:6]) == (0, "Usage:")


def test_help_loads_no_library_but_click():
    script = (
        "import sys; from appearance_loc.cli.main import main;"
        "main(['--help'], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    loaded = set(result.stderr.split())
    assert {f"appearance_loc.cli.{name}" for name in COMMANDS} <= loaded
    assert not loaded & {"numpy", "cv2", "yaml", "tqdm", "threadpoolctl"}


def test_what_the_nodes_use_loads_no_bag_library():
    modules = ", ".join(
        f"appearance_loc.recordings.{name}"
        for name in ("images.sources", "tf.robot_history", "folder.writer")
    )
    script = f"import sys, {modules}; print({{'rosbags', 'lz4', 'rclpy'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
