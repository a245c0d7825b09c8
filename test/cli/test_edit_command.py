from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from appearance_loc.cli.main import main
from appearance_loc.geometry import Pose
from appearance_loc.map.map import DriveRecord
from appearance_loc.mapping.map_file import load_map, save_map

STORED = Path(__file__).parents[1] / "mapping/stored/format-2.alm"


def run(arguments):
    return CliRunner().invoke(main, arguments.split(), catch_exceptions=False)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.fixture(autouse=True)
def map(tmp_path, monkeypatch):
    """Twelve keyframes, of which the last four are from a second drive."""
    monkeypatch.chdir(tmp_path)
    map = load_map(STORED)
    later = [replace(each, source=each.source._replace(drive=1)) for each in map.keyframes[8:]]
    drives = DriveRecord("tour\x1b[2J"), DriveRecord("wing", "2026-03-04 10:15")
    map = replace(map, drives=drives, keyframes=(*map.keyframes[:8], *later))
    save_map(map, Path("site.alm"))
    return map


def around(pose):
    return f"{pose[0] + 0.01},{pose[1] - 0.01},{pose[0] - 0.01},{pose[1] + 0.01}"


def test_info_lists_the_drives():
    printed = run("info site.alm").stdout
    assert "drives       no date           8 keyframes  tour\\x1b[2J\n" in printed
    assert "             2026-03-04 10:15  4 keyframes  wing\n" in printed


def test_areas_and_drives_are_removed_before_the_move(map):
    before = Path("site.alm").read_bytes()
    areas = f"--remove-area {around(map.poses[0])} --remove-area {around(map.poses[11])}"
    printed = run(f"edit site.alm --move -3,-4.5,-1 {areas} --remove-drive wing").stdout
    edited = load_map("site.alm")
    expected = [Pose(-3, -4.5, -1).compose(each.pose) for each in map.keyframes[1:8]]
    assert edited.poses == pytest.approx(np.array(expected))
    assert len(edited.drives) == 1
    assert printed.count("Removed 1 keyframe in the area") == 2
    assert "Removed 3 keyframes of the drive wing." in printed
    assert "-1 radians (-57.3 degrees)" in printed
    (earlier,) = Path().glob("site-*.alm")
    assert earlier.read_bytes() == before and earlier.name in printed


def test_with_an_output_the_map_stays(map):
    before = contents()
    assert run("edit site.alm --move=1,0,0 -o new.alm").exit_code == 0
    assert load_map("new.alm").poses[:, 0] == pytest.approx(map.poses[:, 0] + 1)
    Path("new.alm").unlink()
    assert contents() == before


def test_earlier_maps_can_be_limited():
    for _ in range(3):
        assert run("edit site.alm --move 1,0,0 --keep-maps 1").exit_code == 0
    assert len(contents()) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("site.alm", "Give --remove-area"),
        ("site.alm --remove-area -9,-9,-8,-8", "no keyframe lies in the area from (-9, -9)"),
        ("site.alm --remove-area -99,-99,99,99", "all 12 keyframes"),
        ("site.alm --remove-drive wig --move 1,0,0", "'wig'; it has 'tour\\x1b[2J', 'wing'"),
        ("site.alm --remove-area 1,2,3", "give 4 numbers"),
        ("site.alm --move 1,nan,0", "give 3 numbers"),
        ("site.alm --move 0,0,-90", "for -90 degrees, give -1.570796"),
        ("site.alm --move 1,0,0 --move 1,0,0", "only once"),
        ("site.alm --move 1e12,0,0", "beyond"),
        ("site.alm --move 1,0,0 -o notes.txt", "is not a map"),
        ("notes.txt --move 1,0,0", "is not a map"),
        ("absent.alm --move 1,0,0", "does not exist"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(arguments, cause):
    Path("notes.txt").write_text("mine")
    before, result = contents(), run(f"edit {arguments}")
    assert result.exit_code and cause in result.output.splitlines()[-1]
    assert contents() == before
