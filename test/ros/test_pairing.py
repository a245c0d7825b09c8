"""Images that wait for their poses."""

from array import array

import numpy as np
from ros_robot import header, link
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from appearance_loc.geometry import Pose
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.ros.camera_feed import Capture
from appearance_loc.ros.mapping.pairing import MAX_WAITING_BYTES, Pairing
from appearance_loc.settings import Settings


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
