import json
from dataclasses import replace
from functools import partial

import cv2
import pytest
from click.testing import CliRunner

from appearance_loc.cli.main import main
from appearance_loc.evaluation.demo import drives
from appearance_loc.evaluation.simulation import Building
from appearance_loc.parallel import silently
from appearance_loc.recordings import open_recording

pytestmark = pytest.mark.slow


def test_the_demo_leaves_a_picture_and_what_a_replay_needs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(drives, "Building", partial(Building, rooms=1))
    result = CliRunner().invoke(main, ["demo"])
    assert result.exit_code == 0, result.output
    assert "Position error" in result.output
    assert f"bag:={tmp_path}/demo/second_drive" in result.output
    assert cv2.imread("demo/demo.png").std() > 20
    mapped = list(open_recording("demo/mapping_drive").frames())
    assert all(frame.odometry and frame.pose is None for frame in mapped)

    again = ["evaluate", "demo/building.alm", "demo/second_drive", "--align", "--json"]
    assert json.loads(CliRunner().invoke(main, again).stdout)["position_m"]["median"] < 0.05


def test_a_second_run_replaces_the_first_one_s_bags(tmp_path):
    drive = drives.demo_drives(1)[0]
    for frames in (3, 2):
        drives.claim(tmp_path)
        bag = drives.record(replace(drive, route=drive.route[:frames]), tmp_path / "bag", silently)
        assert len(bag) == frames


def test_a_folder_of_the_user_s_is_left_alone(tmp_path):
    (tmp_path / "building.alm").write_text("mine")
    result = CliRunner().invoke(main, ["demo", "-o", str(tmp_path)])
    assert result.exit_code == 1
    assert "holds other files" in result.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
