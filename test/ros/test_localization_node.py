"""What the localization node publishes, and when it keeps quiet."""

from array import array
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from bond.msg import Status
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.msg import ParticleCloud
from nav_msgs.msg import Path
from ros_peer import LATCHED
from ros_robot import BEST_EFFORT, PERIOD, is_at, link, pose_of
from sensor_msgs.msg import Image
from small_world import building
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from appearance_loc.evaluation.simulation import SimulatedDrive, routes
from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.mapping.map_file import load_map
from appearance_loc.recordings.stamps import stamp_of


def correction_for(robot, stamp):
    return pose_of(robot.wait(lambda: [c for c in robot.corrections if is_at(c, stamp + 1.0)])[-1])


def test_pose_and_correction_are_as_amcl_gives_them(localized, second_drive):
    frame = second_drive[5]
    (stamp,) = localized.show([frame])
    message = localized.pose_at(stamp)

    assert message.header.frame_id == "map"
    assert set(np.flatnonzero(message.pose.covariance)) >= {0, 7, 35}
    assert correction_for(localized, stamp).compose(frame.odometry) == pytest.approx(
        pose_of(message), abs=1e-6
    )
    latecomer = localized.listen(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
    assert localized.wait(lambda: latecomer) == [message]


def test_after_a_kidnapping_no_pose_is_wrong_for_long(localized, second_drive):
    far = second_drive[25:32]
    jump = second_drive[4].odometry.compose(far[0].odometry.inverse())
    far = [replace(frame, odometry=jump.compose(frame.odometry)) for frame in far]
    assert localized.error_after(far) < 0.2

    poses = map(pose_of, localized.poses)
    assert sum(min(pose.distance_to(frame.pose) for frame in far) > 0.5 for pose in poses) <= 1
    placed = correction_for(localized, localized.time).compose(far[-1].odometry)
    assert placed.distance_to(far[-1].pose) < 0.2


def test_every_lap_of_a_looping_bag_is_localized(localized, second_drive):
    lap = second_drive[5:20]
    start = localized.time + PERIOD
    for _ in range(3):
        localized.forget_transforms()
        assert localized.error_after(lap, start) < 0.2
        placed = correction_for(localized, localized.time).compose(lap[-1].odometry)
        assert placed.distance_to(lap[-1].pose) < 0.2


def test_a_late_frame_is_skipped_and_not_taken_for_a_loop(localized, second_drive):
    laps = localized.executables[0].log.count("jumped back")
    late = localized.time - 1.5 * PERIOD
    localized.camera.publish(localized.image(second_drive[3].image.pixels, late))
    localized.diagnosis(lambda report: report["late frames"] == "1")

    assert not any(is_at(pose, late) for pose in localized.poses)
    assert localized.error_after(second_drive[5:7]) < 0.2
    assert localized.executables[0].log.count("jumped back") == laps


def test_a_zero_stamp_becomes_that_of_the_newest_transform(localized, second_drive):
    frame, stamp = second_drive[5], localized.tick()
    image = localized.image(frame.image.pixels, 0.0)

    def send():
        localized.tf.publish(localized.tree(stamp, ("odom", "base_footprint", frame.odometry)))
        localized.camera.publish(image)

    localized.explanation("zero stamps", send)
    send()  # The first image may have overtaken its transform.
    assert pose_of(localized.pose_at(stamp)).distance_to(frame.pose) < 0.2


def test_bad_odometry_and_images_do_no_harm(localized, second_drive):
    unturned = link(localized.time + 0.1, "odom", "base_footprint", Pose())
    unturned.transform.rotation.w = 0.0
    localized.tf.publish(TFMessage(transforms=[unturned]))
    for frame, x in zip(second_drive[3:5] * 2, (np.nan, np.inf, 1e300, 1e7), strict=True):
        localized.show([replace(frame, odometry=Pose(x, 0.0, 0.0))])
    truncated = localized.image(second_drive[4].image.pixels, localized.tick())
    truncated.data = array("B", truncated.data[:1000])
    localized.camera.publish(truncated)
    localized.explanation("cannot use the images")

    assert all(np.isfinite(pose.pose.covariance).all() for pose in localized.poses)
    assert all(pose_of(pose).distance_to(second_drive[2].pose) < 1 for pose in localized.poses)
    assert np.isfinite([pose_of(each) for each in localized.corrections]).all()
    assert localized.error_after(second_drive[5:10]) < 0.2


def test_a_wild_stamp_does_not_reach_tf(localized, second_drive):
    localized.camera.publish(localized.image(second_drive[4].image.pixels, 2e9))
    localized.wait_until_seen(2e9)

    assert localized.error_after(second_drive[5:8]) < 0.2
    assert max(stamp_of(each.header.stamp) for each in localized.corrections) < 1e6


def test_without_odometry_there_are_still_poses(localized, second_drive):
    assert localized.error_after([replace(f, odometry=None) for f in second_drive[5:9]]) < 0.2
    localized.explanation("the transform odom -> base_footprint is unknown")


def test_the_displays_are_drawn_once_somebody_looks(localized, second_drive, map_file):
    kinds = {"keyframes": Marker, "coverage": Marker, "path": Path, "comparison": Image}
    heard = {name: localized.listen(kind, f"localization/{name}") for name, kind in kinds.items()}
    particles = localized.listen(ParticleCloud, "particle_cloud", BEST_EFFORT)
    pixels = second_drive[4].image.pixels.copy()
    pixels[:, :100] = np.random.default_rng(0).integers(0, 256, pixels[:, :100].shape)
    hidden = replace(second_drive[4], image=ArrayImage(pixels))
    localized.wait(lambda: all(heard.values()) and particles, lambda: localized.send(hidden))

    assert len(heard["keyframes"][-1].points) == len(load_map(map_file).poses)
    assert len(heard["path"][-1].poses) >= 5
    assert particles[-1].particles[0].pose.position.x == pytest.approx(hidden.pose.x, abs=0.2)
    picture = heard["comparison"][-1]
    blue, _, red = np.reshape(picture.data, (picture.height, picture.width, 3)).transpose(2, 0, 1)
    tinted = (red > blue)[: picture.height // 2]
    assert tinted[:, : picture.width // 6].mean() > tinted[:, picture.width // 2 :].mean()


def test_a_moved_and_turned_camera_gives_the_pose_of_the_base(robot, map_file):
    mount = Pose(0.3, -0.15, 2.0)
    frames = list(SimulatedDrive(building(), routes.tour(building())[:8], mount=mount).frames())
    robot.slash = "/"
    robot.start("localization_node", map_file=map_file, use_sim_time=True, odom_frame_id="/odom")
    robot.plug_in(qos=BEST_EFFORT, mount=mount)
    for frame in frames:  # Best effort may lose one, so each is sent until it has been placed.
        robot.poses.clear()
        stamp = robot.tick()
        robot.wait(
            lambda stamp=stamp: any(is_at(pose, stamp) for pose in robot.poses),
            partial(robot.send, frame, stamp),
        )

    assert pose_of(robot.poses[-1]).distance_to(frames[-1].pose) < 0.1
    placed = correction_for(robot, robot.time).compose(frames[-1].odometry)
    assert abs(wrap_angle(placed.yaw - frames[-1].pose.yaw)) < 0.05


def test_the_last_frame_of_a_lap_sends_no_transform_into_the_next(localized, second_drive):
    """tf2 empties its cache when the clock jumps back. An old stamp would then jam it for a lap."""
    end = localized.show([second_drive[4]], localized.time + 100)[-1]
    localized.wait(lambda: stamp_of(localized.corrections[-1].header.stamp) > end + 0.9)
    last = localized.tick(end + 1.0)
    localized.tf.publish(localized.tree(last, ("odom", "base_footprint", second_drive[5].odometry)))
    localized.wait(lambda: stamp_of(localized.corrections[-1].header.stamp) > last + 0.4)
    start = localized.tick(end - 100)
    beats = localized.listen(Status, "bond")
    localized.wait(lambda: beats and is_at(beats[-1], start))
    localized.forget_transforms()
    localized.camera.publish(localized.image(second_drive[5].image.pixels, last))
    localized.wait_until_seen(last)

    correction_for(localized, localized.show(second_drive[:3])[-1])
    assert max(stamp_of(each.header.stamp) for each in localized.corrections) < start + 10
