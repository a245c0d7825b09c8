import csv
import math
from dataclasses import replace

import numpy as np
import pytest

from appearance_loc.errors import InputError
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Estimate, Reason, Status
from appearance_loc.recordings.folder.csv_text import from_text
from appearance_loc.recordings.trajectory_file import write_trajectory

COVARIANCE = np.array([[1e-8, -2e-9, 0], [-2e-9, 0.5, 0], [0, 0, 0.25]])
ESTIMATE = Estimate(Pose(500000.123456, 5400000.654321, -2.0), COVARIANCE, Status.OK, 0.875)
ROWS = [(Frame(None, "a.jpg", 1700000000.123456), ESTIMATE), (Frame(None, "b.jpg"), None)]


def test_csv_has_a_row_for_every_frame_and_keeps_utm_precision(tmp_path):
    write_trajectory(tmp_path / "out.csv", ROWS)
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "image,stamp,x,y,yaw,status,var_x,cov_xy,var_y,var_yaw,inliers,reason",
        "a.jpg,1700000000.123456,500000.123456,5400000.654321,-2.000000,ok,"
        "1e-08,-2e-09,0.5,0.25,0.875,",
        "b.jpg,,,,,lost,,,,,,unreadable",
    ]


@pytest.mark.parametrize("reason", Reason)
def test_the_last_column_says_why_a_frame_is_not_ok(tmp_path, reason):
    estimate = replace(ESTIMATE, status=Status.UNCERTAIN, reason=reason)
    write_trajectory(tmp_path / "out.csv", [(Frame(None), estimate)])
    with (tmp_path / "out.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["reason"] == reason.value


@pytest.mark.parametrize("name", ["=1+1", "+a", "-a", "@a", "\t=a", " =a", "'=a", '=a",\nb'])
def test_names_stay_text_in_a_spreadsheet(tmp_path, name):
    write_trajectory(tmp_path / "out.csv", [(Frame(None, name), ESTIMATE)])
    with (tmp_path / "out.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["image"] == f"'{name}"
    assert from_text(row["image"]) == name


@pytest.mark.parametrize("name", ["a;=1+1", "a\t=1+1", "a\r=1+1"])
def test_names_stay_whole_in_a_spreadsheet_with_another_separator(tmp_path, name):
    write_trajectory(tmp_path / "out.csv", [(Frame(None, name), ESTIMATE)])
    assert f'\n"{name}",'.encode() in (tmp_path / "out.csv").read_bytes()


def test_tum_holds_the_placed_frames(tmp_path):
    write_trajectory(tmp_path / "out.tum", [*ROWS, (Frame(None), ESTIMATE)])
    pose = [500000.123456, 5400000.654321, 0, 0, 0, math.sin(-1), math.cos(-1)]
    expected = [[1700000000.123456, *pose], [2, *pose]]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "out.tum"), expected, rtol=0, atol=1e-9)


def test_a_failure_leaves_the_old_file(tmp_path):
    def failing():
        yield ROWS[0]
        raise InputError("another camera")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(InputError, match=r"must end in \.csv or \.tum"):
        write_trajectory(tmp_path / "out.txt", failing())
    with pytest.raises(InputError, match="another camera"):
        write_trajectory(tmp_path / "out.csv", failing())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
