"""Images that wait for their poses."""

from array import array

import numpy as np
import pytest
from ros_robot import header, link
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from appearance_loc.geometry import Pose
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.ros.camera_feed import Capture
from appearance_loc.ros.mapping.pairing import MAX_WAITING_BYTES, TIMEOUT, Pairing
from appearance_loc.settings import Settings

PERIOD = 0.25


class Drive:
    """A robot at x = its stamp, a metre to the left in the map. The clock follows the images."""

    def __init__(self):
        self.time = 100.0
        self.history = RobotHistory(Settings().recording, span=30.0)
        self.pairing = Pairing(self.history, lambda: self.time)
        self.frames, self.waits = [], []

    def go(self, seconds, odometry_lag=0.0, slam_lag=None, correction=1.0):
        """A lag of None is silence. Returns the images' stamps."""
        stamps = self.time + PERIOD * np.arange(1, seconds / PERIOD + 1)
        for self.time in stamps:
            if odometry_lag is not None:
                stamp = self.time - odometry_lag
                self._send(link(stamp, "odom", "base_footprint", Pose(stamp)))
            if slam_lag is not None:
                self._send(link(self.time - slam_lag, "map", "odom", Pose(0.0, correction)))
            self.pairing.add(Capture((Image(header=header(self.time, "base_footprint")),)))
            self.collect()
        return list(stamps)

    def collect(self, flush=False):
        for _, frame in self.pairing.ready(flush):
            self.frames.append(frame)
            self.waits.append(self.time - frame.stamp)

    def stamps(self, posed=False):
        return [frame.stamp for frame in self.frames if frame.pose or not posed]

    def _send(self, transform):
        self.history.add_tf(TFMessage(transforms=[transform]))


def test_without_slam_an_image_waits_only_for_its_odometry():
    drive = Drive()
    stamps = drive.go(5, odometry_lag=0.5)

    assert drive.stamps() == stamps[:-2] and set(drive.waits) == {0.5}
    assert [frame.odometry.x for frame in drive.frames] == pytest.approx(stamps[:-2])
    assert drive.stamps(posed=True) == []


@pytest.mark.parametrize("lag", [-1.0, 0.0, 3.0])
def test_slam_that_starts_late_is_used_from_then_on(lag):
    drive = Drive()
    before, after = drive.go(4), drive.go(8, slam_lag=lag)
    drive.go(4, slam_lag=lag)

    assert drive.stamps()[: len(before + after)] == before + after
    assert set(after[4:]) <= set(drive.stamps(posed=True)) - set(before)
    assert all(frame.odometry for frame in drive.frames)


def test_slam_that_stalls_and_jumps_costs_no_frame_and_no_pose():
    drive = Drive()
    stamps = drive.go(2, slam_lag=0.0) + drive.go(6) + drive.go(2, slam_lag=0.0, correction=5.0)

    assert drive.stamps(posed=True) == stamps
    assert [drive.frames[end].pose.y for end in (0, -1)] == [1.0, 5.0]


def test_slam_that_stops_is_waited_for_once_and_used_again_when_it_is_back():
    drive = Drive()
    stamps = drive.go(2, slam_lag=0.0) + drive.go(TIMEOUT + 5)
    assert drive.stamps() == stamps and drive.waits[-1] == 0
    assert "map -> odom" in drive.pairing.poses.missing

    back = drive.go(3, slam_lag=1.0)
    assert drive.stamps(posed=True)[-8:] == back[:8]


def test_a_flush_releases_the_images_that_have_only_odometry_yet():
    drive = Drive()
    stamps = drive.go(2, slam_lag=0.0) + drive.go(2)
    assert drive.stamps() == stamps[:8]

    drive.collect(flush=True)
    assert drive.stamps() == stamps


def test_images_from_before_the_first_odometry_are_soon_forgotten():
    drive = Drive()
    early = drive.go(4, odometry_lag=None)
    assert drive.pairing.unpaired

    stamps = drive.go(1)
    drive.collect()
    assert drive.stamps() == stamps
    assert drive.pairing.dropped == len(early) and not drive.pairing.unpaired


def test_more_large_images_than_can_wait_still_cover_the_drive():
    history = RobotHistory(Settings().recording, span=30.0)
    pairing, stamps = Pairing(history), []
    pixels = array("B", bytes(MAX_WAITING_BYTES // 10))
    for stamp in np.arange(100.0, 110.0, 1 / 30):  # 4K at 30 Hz, with poses a second late
        pose = link(stamp - 1.0, "map", "base_footprint", Pose(stamp))
        history.add_tf(TFMessage(transforms=[pose]))
        pairing.add(Capture((Image(header=header(stamp, "base_footprint"), data=pixels),)))
        stamps += [frame.stamp for _, frame in pairing.ready()]

    assert np.diff([100.0, *stamps, 109.0]).max() < 0.25
