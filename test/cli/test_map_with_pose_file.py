from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from small_world import tour_frames

from appearance_loc.cli.main import main
from appearance_loc.geometry import difference
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.map_file import load_map
from appearance_loc.recordings.tf.transform import Transform

pytestmark = pytest.mark.slow

RATE = 4


def run(arguments):
    return CliRunner().invoke(main, arguments.split(), catch_exceptions=False)


@pytest.fixture
def frames(tmp_path, monkeypatch):
    """Writes them to tour.avi, and their poses to slam.tum."""
    monkeypatch.chdir(tmp_path)
    frames = tour_frames()[:20]
    video = cv2.VideoWriter("tour.avi", cv2.VideoWriter_fourcc(*"MJPG"), RATE, frames[0].image.size)
    for frame in frames:
        video.write(frame.image.colour())
    video.release()
    np.savetxt("slam.tum", [(n / RATE, *Transform.from_pose(f.pose)) for n, f in enumerate(frames)])
    return frames


def test_a_video_and_a_tum_file_make_a_map(frames):
    assert "--poses FILE" in run("map tour.avi -o site.alm").output
    assert run("map tour.avi --poses slam.tum -o site.alm").exit_code == 0
    estimate = Localizer(load_map(Path("site.alm"))).locate(frames[9])
    assert np.abs(difference(estimate.pose, frames[9].pose)).max() < 0.03


def test_a_video_and_two_known_positions_make_a_map(frames):
    rows = [f"{n / RATE + 0.04},{frames[n].pose.x},{frames[n].pose.y}\n" for n in (0, 19)]
    Path("known.csv").write_text("stamp,x,y\n" + "".join(rows))
    assert "from the images alone" in run("map tour.avi --poses known.csv -o site.alm").output
    estimate = Localizer(load_map(Path("site.alm"))).locate(frames[9])
    assert np.abs(difference(estimate.pose, frames[9].pose)).max() < 0.03


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--poses slam.tum -o slam.tum", "it is an input"),
        ("--poses slam.tum -o site.alm --report slam.tum", "it is an input"),
        ("--poses gone.tum -o site.alm", "gone.tum: No such file"),
        ("tour.avi --poses slam.tum -o site.alm", "once for each recording"),
    ],
)
def test_a_refusal_changes_no_file(frames, arguments, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in run(f"map tour.avi {arguments}").output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
