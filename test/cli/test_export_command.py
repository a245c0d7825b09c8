from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from small_world import small_map, tour_frames

from appearance_loc.cli.main import main
from appearance_loc.geometry import Pose
from appearance_loc.map.map import DriveRecord
from appearance_loc.mapping.map_file import save_map
from appearance_loc.mapping.occupancy_file import FREE, load_occupancy

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_map(small_map(), Path("site.alm"))


def export(output):
    return CliRunner().invoke(main, ["export", "site.alm", "-o", output])


def stamps_for(*drives):
    """The exported stamps and the messages, for a map that begins with drives of these stamps."""
    told = [(number, stamp) for number, stamps in enumerate(drives) for stamp in stamps]
    told += [(len(drives), 2e9 + n) for n in range(len(small_map().keyframes) - len(told))]
    keyframes = tuple(
        replace(each, source=each.source._replace(drive=drive, stamp=stamp))
        for each, (drive, stamp) in zip(small_map().keyframes, told, strict=True)
    )
    records = tuple(DriveRecord(name) for name in "ABCD"[: len(drives) + 1])
    save_map(replace(small_map(), keyframes=keyframes, drives=records), Path("site.alm"))
    notes = export("poses.tum").output.splitlines()[1:]
    return np.loadtxt("poses.tum")[: sum(map(len, drives)), 0].tolist(), notes


def test_the_occupancy_map_is_written_and_written_again():
    results = export("site.yaml"), export("site.yaml")

    assert [each.exit_code for each in results] == [0, 0]
    assert "does not replace an obstacle sensor" in results[1].output
    assert (load_occupancy(Path("site.yaml")).at(small_map().poses[:, :2]) == FREE).all()


@pytest.mark.parametrize(
    ("output", "own"), [("a.yaml", "a.yaml"), ("a.yaml", "a.png"), ("a.tum", "a.tum")]
)
def test_a_users_own_file_is_not_replaced(output, own):
    Path(own).write_text("mine")
    result = export(output)

    assert result.exit_code == 1 and f"cannot write {own}: it exists" in result.output
    assert Path(own).read_text() == "mine"
    assert {each.name for each in Path().iterdir()} == {"site.alm", own}


def test_a_picture_that_was_painted_on_is_not_replaced():
    export("site.yaml")
    with Image.open("site.png") as picture:
        notes = PngInfo()
        notes.add_text("Creator", picture.text["Creator"])
        picture.putpixel((0, 0), 0)
        picture.save("site.png", pnginfo=notes)

    assert "cannot write site.png: it exists" in export("site.yaml").output


def test_another_suffix_is_refused():
    assert "must end in .yaml or .tum" in export("site.pgm").output


def test_the_poses_are_the_bases_at_the_recordings_stamps():
    mount = Pose(0.3, 0.1, 1.0)
    keyframes = tuple(
        replace(each, camera=each.camera.placed_at(each.pose.compose(mount)))
        for each in small_map().keyframes
    )
    calibration = replace(small_map().calibration, mount=mount)
    save_map(replace(small_map(), keyframes=keyframes, calibration=calibration), Path("site.alm"))
    assert [export("poses.tum").exit_code for _ in range(2)] == [0, 0]

    truth, rows = {each.stamp: each.pose for each in tour_frames()}, np.loadtxt("poses.tum")
    assert len(rows) == len(keyframes)
    for stamp, x, y, *_, qz, qw in rows:
        assert truth[stamp].is_near(Pose(x, y, 2 * np.arctan2(qz, qw)), 0.02, 0.02)


def test_drives_of_different_times_keep_their_stamps_in_order():
    assert stamps_for([1.7e9 + 0.25, 1.7e9 + 1], [8, 7]) == ([7, 8, 1.7e9 + 0.25, 1.7e9 + 1], [])


def test_no_stamp_is_written_twice():
    stamps, notes = stamps_for([0, 0, 5], [1.5, 2], [None, None])

    assert stamps == [0, 0.000001, 5, 5.5, 6, 7, 8]
    assert "B overlap an older drive's, so 4 s were added" in notes[0]
    assert "C has no stamps" in notes[1]
