"""Which estimates reach `amcl_pose`."""

import numpy as np

from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Estimate, Status
from appearance_loc.ros.localization.pose_gate import PoseGate

TIGHT = np.eye(3) * 1e-4


def estimate(x, status):
    return Estimate(Pose(x), TIGHT, status, 0.8)


def test_a_doubted_pose_without_a_trusted_track_is_withheld():
    assert PoseGate().covariance_for(estimate(0.0, Status.UNCERTAIN), Pose()) is None


def test_a_doubted_pose_on_the_track_is_widened():
    gate = PoseGate()
    assert np.array_equal(gate.covariance_for(estimate(0.0, Status.OK), Pose()), TIGHT)
    covariance = gate.covariance_for(estimate(2.0, Status.UNCERTAIN), Pose(2.0))
    assert 0.25 <= covariance[1, 1] < 0.3


def test_a_doubted_jump_is_withheld_until_the_tracker_is_sure():
    gate = PoseGate()
    gate.covariance_for(estimate(0.0, Status.OK), Pose())
    assert gate.covariance_for(estimate(8.0, Status.UNCERTAIN), Pose()) is None
    assert gate.covariance_for(estimate(8.0, Status.UNCERTAIN), Pose()) is None
    assert gate.covariance_for(estimate(8.0, Status.OK), Pose()) is not None


def test_lost_and_nan_are_withheld():
    assert PoseGate().covariance_for(estimate(0.0, Status.LOST), None) is None
    assert PoseGate().covariance_for(estimate(float("nan"), Status.OK), None) is None


def test_a_doubted_about_turn_is_withheld_unless_odometry_made_it():
    turned = Estimate(Pose(yaw=3.0), TIGHT, Status.UNCERTAIN, 0.8)
    for odometry, published in ((Pose(), False), (Pose(yaw=3.1), True)):
        gate = PoseGate()
        gate.covariance_for(estimate(0.0, Status.OK), Pose())
        assert (gate.covariance_for(turned, odometry) is not None) == published
