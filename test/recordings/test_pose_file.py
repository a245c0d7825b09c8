import dataclasses
import math
import re

import numpy as np
import pytest
from sample_messages import assert_same_frames, drive, images_of, save_bag, tf_of, turn

from appearance_loc.errors import InputError
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.pose_file import PosedDrive
from appearance_loc.recordings.trajectory_file import TUM_HEADER

FRAMES = drive()
UNPOSED = [dataclasses.replace(f, pose=None, odometry=None, mount=None) for f in FRAMES]


def lines(row, frames=FRAMES):
    return "".join(" ".join(map(str, row(frame))) + "\n" for frame in frames)


def tum_row(frame):
    return frame.stamp, *frame.pose[:2], 0.9, *turn(frame.pose.yaw)


def w_first(frame):
    return *tum_row(frame)[:4], *np.roll(turn(frame.pose.yaw), 1).tolist()


TUM, PLANAR = lines(tum_row), lines(lambda frame: (frame.stamp, *frame.pose))


@dataclasses.dataclass
class Listed:
    listed: list
    name: str = "run"

    def frames(self, delay=0.0):
        for frame in self.listed:
            yield dataclasses.replace(frame, stamp=frame.stamp and round(frame.stamp - delay, 6))


@pytest.fixture
def posed(tmp_path):
    def with_poses(text, recording=None):
        (tmp_path / "slam.txt").write_bytes(text.encode())
        return PosedDrive(recording or Listed(UNPOSED), tmp_path / "slam.txt")

    return with_poses


FORMS = {
    "TUM": TUM,
    "TUM's comments": f"# ground truth trajectory\n# timestamp tx ty tz qx qy qz qw\n{TUM}",
    "a result of localize": f"{TUM_HEADER}\n{TUM}",
    "from Windows": "\ufeff" + TUM.replace("\n", " \r\n\r\n"),
    "tabs and blanks": TUM.replace(" ", "\t").replace("\t0.9\t", "   0.9 "),
    "commas": TUM.replace(" ", ", "),
    "commas under a comment": "# timestamp x y z qx qy qz qw\n" + TUM.replace(" ", ","),
    "decimal commas": TUM.replace(".", ","),
    "semicolons": TUM.replace(".", ",").replace(" ", ";"),
    "newest first": lines(tum_row, FRAMES[::-1]),
    "cut short": TUM + "1700000009.5 500000.1",
    "w first, as the comment says": "# time x y z qw qx qy qz\n" + lines(w_first),
    "table": "stamp,x,y,yaw\n" + PLANAR.replace(" ", ","),
    "further columns": "t x y theta speed\n" + PLANAR.replace("\n", " 1\n"),
    "table of images": "image stamp x y yaw\n" + lines(lambda f: ("a.jpg", f.stamp, *f.pose)),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_poses(posed, text):
    assert_same_frames(posed(text).frames(), FRAMES, fields=["pose"])


def test_poses_are_interpolated_at_the_exposure_and_not_across_gaps(posed):
    start = FRAMES[0].stamp
    times = [time / 7 for time in range(-7, 35) if not 7 < time < 23]
    text = "stamp x y\n" + lines(lambda time: (start + time, time, 2), times)
    frames = list(posed(text).frames(0.1))
    assert [frame.pose.x for frame in frames[:4]] == pytest.approx([-0.1, 0.2, 0.5, 0.8], abs=1e-5)
    assert math.isnan(frames[0].pose.yaw)
    assert frames[7].pose is None


def test_the_file_replaces_a_bags_poses_but_not_its_odometry_or_mount(posed, tmp_path):
    bag = save_bag(tmp_path / "bag", images_of(FRAMES) + tf_of(drive(origin=(7.0, 7.0))))
    assert_same_frames(posed(TUM, open_recording(bag)).frames(), FRAMES)


def test_a_table_may_bring_odometry_and_mount(posed):
    header = "stamp x y yaw odom_x odom_y odom_yaw mount_x mount_y mount_yaw\n"
    text = header + lines(lambda f: (f.stamp, *f.pose, *f.odometry, *f.mount))
    assert_same_frames(posed(text).frames(), FRAMES)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "neither a header such as stamp,x,y,yaw nor TUM's lines"),
        (PLANAR, "neither a header"),
        ("1 0 0 0 0 1 0 0 0 0 1 0\n", "neither a header"),
        ("stamp,x,y\n", "has no poses"),
        ("stamp,x,y\n,1,2\n", "no usable stamps"),
        (TUM + "1 2 3\n" + TUM, "line 13: 3 cells"),
        (TUM + TUM, "passes the time 1700000000.123 s twice"),
        (lines(w_first), "which column is qw"),
        (lines(lambda f: (f.stamp, -f.pose.y, 0, f.pose.x, 0, 0, 0, 1)), "whose z is up"),
        (lines(lambda f: (round(f.stamp * 1e9), *tum_row(f)[1:])), "too large for seconds"),
        (lines(tum_row, drive(start=0)), "to 1700000003.423 s, and {} from 0.000 to 3.300 s"),
    ],
)
def test_a_file_that_cannot_be_joined_names_the_cause(posed, text, cause, tmp_path):
    with pytest.raises(InputError, match=re.escape(cause.format(tmp_path / "slam.txt"))):
        posed(text)


def test_images_without_stamps_cannot_be_joined(posed):
    with pytest.raises(InputError, match="have no stamps"):
        posed(TUM, Listed([dataclasses.replace(frame, stamp=None) for frame in FRAMES]))
