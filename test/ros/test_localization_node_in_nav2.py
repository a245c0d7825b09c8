"""The localization node as Nav2's manager, scripts and costmaps meet it."""

import time
from dataclasses import replace

import pytest
from bond.msg import Status
from geometry_msgs.msg import PoseWithCovarianceStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav2_msgs.srv import SetInitialPose
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from ros_robot import Robot, initial_pose, is_at, link, pose_of
from sensor_msgs.msg import CompressedImage, Image
from std_srvs.srv import Empty, Trigger
from tf2_msgs.msg import TFMessage

from appearance_loc.geometry import Pose
from appearance_loc.mapping.map_file import load_map, save_map
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.recordings.tf.robot_history import RobotHistory
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.settings import Settings

AS_AMCL = ["-r", "__node:=amcl"]
AMCL_PARAMETERS = {
    **{f"alpha{n}": 0.2 for n in range(1, 6)},
    **dict.fromkeys(["z_hit", "z_max", "z_rand", "z_short", "sigma_hit", "lambda_short"], 0.5),
    **dict.fromkeys(
        ["beam_skip_distance", "beam_skip_threshold", "beam_skip_error_threshold"], 0.5
    ),
    **dict.fromkeys(["laser_likelihood_max_dist", "laser_max_range", "laser_min_range"], 2.0),
    **dict.fromkeys(["pf_err", "pf_z", "recovery_alpha_fast", "recovery_alpha_slow"], 0.1),
    **dict.fromkeys(["save_pose_rate", "update_min_a", "update_min_d"], 0.25),
    **dict.fromkeys(["max_beams", "max_particles", "min_particles", "resample_interval"], 60),
    **dict.fromkeys(["do_beamskip", "first_map_only", "always_reset_initial_pose"], False),
    **dict.fromkeys(["laser_model_type", "robot_model_type", "scan_topic", "map_topic"], "x"),
    "random_seed": -1,
    "introspection_mode": "disabled",
    "base_frame_id": "base_footprint",
    "transform_tolerance": 1,
    "set_initial_pose": True,
    "initial_pose": {"x": 50.0, "y": 0.0, "z": 0.0, "yaw": 0.0},
}


def change(robot, name):
    transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
    return robot.call(ChangeState, "amcl/change_state", transition=transition).success


def state(robot):
    return robot.call(GetState, "amcl/get_state").current_state.label


def subscribers(robot, topic):
    found = robot.node.get_subscriptions_info_by_topic(f"{robot.namespace}/{topic}")
    return [each.node_name for each in found]


def test_a_manager_can_bring_it_up_and_down_again_and_again(robot, map_file, second_drive):
    beats = robot.listen(Status, "bond")
    node = robot.start(
        "localization_node", AS_AMCL, map_file=map_file, autostart=False, **AMCL_PARAMETERS
    )
    assert state(robot) == "unconfigured"
    assert not change(robot, "ACTIVATE")
    assert change(robot, "CONFIGURE")
    assert beats == []

    for round_ in range(3):
        assert change(robot, "ACTIVATE")
        robot.wait(lambda: len(beats) > 2 and beats[-1].active)
        robot.plug_in()
        assert robot.error_after(second_drive[3 * round_ : 3 * round_ + 3]) < 0.2
        assert change(robot, "DEACTIVATE")
        robot.wait(lambda: not beats[-1].active and not robot.camera.get_subscription_count())
    assert {beat.id for beat in beats} == {"amcl"}
    assert len({beat.instance_id for beat in beats}) == 3

    robot.diagnosis()
    robot.forget_transforms()
    assert robot.diagnosis()["state"] == "inactive"
    assert robot.corrections == []
    assert change(robot, "CLEANUP") and change(robot, "UNCONFIGURED_SHUTDOWN")
    assert node.interrupt() == 0


def test_a_manager_can_take_over_a_node_that_started_itself(robot, map_file, second_drive):
    robot.start("localization_node", AS_AMCL, map_file=map_file)
    assert state(robot) == "active"
    assert change(robot, "CONFIGURE")
    assert state(robot) == "inactive"
    assert change(robot, "ACTIVATE")
    assert not change(robot, "CONFIGURE")

    # Nav2's scripts go on to send an initial pose, here before any tf or image.
    hints = robot.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 10)
    robot.wait(hints.get_subscription_count)
    hints.publish(initial_pose(Pose(30.0, 30.0, 0.0), 0.01))
    hints.publish(initial_pose(Pose()))
    robot.plug_in()
    assert robot.poses == robot.corrections == []
    robot.pose_at(robot.show(second_drive[:5])[-1])
    assert all(pose_of(pose).distance_to(second_drive[2].pose) < 0.6 for pose in robot.poses)


def test_wrong_initial_poses_and_the_empty_services_do_no_harm(localized, second_drive):
    hints = [initial_pose(Pose()), initial_pose(Pose(float("nan")), 1.0)]
    hints += [initial_pose(Pose(9.0), 0.25), initial_pose(Pose(1.0), float("nan"))]
    for hint in hints:
        localized.call(SetInitialPose, "set_initial_pose", pose=hint)
        localized.show([second_drive[4]] * 3)
    for service in ("request_nomotion_update", "reinitialize_global_localization"):
        localized.call(Empty, service)
        last = localized.show([second_drive[4]] * 3)[-1]

    localized.pose_at(last)
    assert all(pose_of(pose).distance_to(second_drive[2].pose) < 0.6 for pose in localized.poses)


def test_a_bad_map_leaves_the_current_one_running(localized, second_drive, map_file, tmp_path):
    def load(path):
        named = Parameter("map_file", value=str(path)).to_parameter_msg()
        localized.call(SetParameters, "localization/set_parameters", parameters=[named])
        return localized.call(Trigger, "localization/load_map")

    (tmp_path / "cut.alm").write_bytes(map_file.read_bytes()[:5000])
    for name in ("cut.alm", "absent.alm"):
        answer = load(tmp_path / name)
        assert not answer.success and name in answer.message
        assert localized.error_after(second_drive[5:6]) < 0.2

    world = load_map(map_file)
    save_map(replace(world, calibration=replace(world.calibration, delay=0.25)), tmp_path / "b.alm")
    assert load(tmp_path / "b.alm").success
    exposure = localized.time + 0.1
    localized.send(second_drive[5], exposure + 0.25)
    assert pose_of(localized.pose_at(exposure)).distance_to(second_drive[5].pose) < 0.2
    assert load(map_file).success


def test_map_to_base_can_be_composed_for_now_parked_and_moving(robot, map_file, second_drive):
    robot.start("localization_node", map_file=map_file)
    robot.plug_in()
    listener = RobotHistory(Settings().recording, span=60.0)
    robot.node.create_subscription(TFMessage, "tf", listener.add_tf, 1000)

    def base_now(frame):
        now = time.time()
        listener.add_tf(robot.tree(now, ("odom", "base_footprint", frame.odometry)))
        return listener.pose(now)

    for frame in second_drive[:3]:
        robot.show([frame], time.time())
    robot.diagnosis(lambda report: report["state"] == "ok", lambda: robot.send(frame, time.time()))
    for frame in second_drive[3:8]:
        robot.show([frame], time.time())
        assert base_now(frame).distance_to(frame.pose) < 0.2
    robot.explanation("nothing arrives")
    robot.wait(lambda: time.time() > stamp_of(robot.corrections[-1].header.stamp))
    with pytest.raises(MissingTransformError):
        base_now(frame)
    stamps = [stamp_of(each.header.stamp) for each in robot.corrections]
    assert stamps == sorted(set(stamps))


def test_a_frame_in_hand_holds_up_only_older_frames(robot, map_file, second_drive):
    beats = robot.listen(Status, "bond")
    robot.start("localization_node", map_file=map_file, use_sim_time=True)
    robot.plug_in()
    first = robot.show(second_drive[:3])[-1]
    robot.pose_at(first)
    robot.poses.clear()
    beats.clear()

    # The node holds a frame for a second while its odometry is missing.
    blind = replace(second_drive[2], odometry=None)
    robot.send(blind)
    robot.wait(lambda: len(beats) >= 2)
    stamps = [robot.send(blind) for _ in range(20)]
    robot.pose_at(stamps[-1])

    assert len(robot.poses) <= 5


def test_odometry_that_follows_its_image_still_gives_the_correction(localized, second_drive):
    beats = localized.listen(Status, "bond")
    localized.wait(lambda: beats)
    localized.forget_transforms()
    frame, stamp = second_drive[5], localized.tick()
    localized.camera.publish(localized.image(frame.image.pixels, stamp))
    beats.clear()
    localized.wait(lambda: beats)
    localized.tf.publish(localized.tree(stamp, ("odom", "base_footprint", frame.odometry)))

    localized.wait(lambda: [each for each in localized.corrections if is_at(each, stamp + 1.0)])


def test_a_replayed_correction_is_dropped_and_a_rival_is_reported(robot, map_file, second_drive):
    robot.start("localization_node", map_file=map_file, use_sim_time=True, relay_recorded_tf=True)
    robot.plug_in()
    live, robot.tf = robot.tf, robot.node.create_publisher(TFMessage, "recorded/tf", 100)
    robot.wait(robot.tf.get_subscription_count)
    for frame in second_drive[:5]:
        stamp = robot.send(replace(frame, pose=Pose(100.0, 100.0, 0.0)), mapped=True)
        robot.wait_until_seen(stamp)

    for correction in robot.wait(lambda: robot.corrections):
        assert pose_of(correction).compose(frame.odometry).distance_to(frame.pose) < 0.3
    assert "another source" not in robot.diagnosis()["message"]
    own_stamp = stamp_of(correction.header.stamp)
    live.publish(TFMessage(transforms=[link(own_stamp, "map", "odom", Pose())]))
    robot.explanation("another source publishes map -> odom")

    # A static one is sent once, and holds for ever.
    robot.diagnosis(lambda report: "another source" not in report["message"])
    robot.tf_static.publish(TFMessage(transforms=[link(5.0, "map", "odom", Pose())]))
    robot.explanation("another source")
    assert all("another source" in robot.diagnosis()["message"] for _ in range(4))


@pytest.mark.parametrize("topic", ["tf", "recorded/tf"])
def test_odom_below_the_body_gives_poses_and_keeps_its_parent(robot, map_file, second_drive, topic):
    options = {"base_frame_id": "body", "use_sim_time": True, "relay_recorded_tf": True}
    robot.start("localization_node", map_file=map_file, **options)
    robot.plug_in(mount=None)
    robot.tf_static.publish(robot.tree(0.0, ("body", "camera", Pose())))
    tf = robot.node.create_publisher(TFMessage, topic, 100)
    robot.wait(lambda: "localization" in subscribers(robot, topic))
    robot.wait_until_known()

    def send(frame):
        stamp = robot.tick()
        tf.publish(robot.tree(stamp, ("body", "odom", frame.odometry.inverse())))
        robot.camera.publish(robot.image(frame.image.pixels, stamp))
        robot.wait_until_seen(stamp)

    for frame in second_drive[:5]:
        send(frame)
    assert pose_of(robot.pose_at(robot.time)).distance_to(frame.pose) < 0.2
    message = robot.explanation("odom already has the parent body", lambda: send(frame))["message"]
    assert "another source" not in message and "no odometry" not in message
    assert {each.header.frame_id for each in robot.corrections} == {"body"}


def test_two_robots_do_not_interfere(localized, map_file, second_drive, tmp_path):
    optional = ("bond", "nav2_msgs", "cv_bridge")
    with Robot(tmp_path) as other:
        node = other.start(
            "localization_node", without=optional, map_file=map_file, tf_broadcast=False
        )
        other.plug_in(CompressedImage)
        other.show(second_drive[20:22])
        for here, there in zip(second_drive[5:9], second_drive[22:], strict=False):
            assert localized.error_after([here]) < 0.2
            assert other.error_after([there]) < 0.2

        assert other.diagnosis()["name"] != localized.diagnosis()["name"]
        assert other.corrections == []
        assert "no heartbeat" in node.log

        # The comparison is not even tried until somebody looks.
        assert "comparison" not in other.diagnosis()["message"]
        other.listen(Image, "localization/comparison")
        other.explanation("cannot draw the comparison", lambda: other.send(there))


def test_odometry_that_starts_late_and_always_lags_is_waited_for(robot, map_file, second_drive):
    robot.start("localization_node", map_file=map_file, use_sim_time=True)
    robot.plug_in()
    beats = robot.listen(Status, "bond")
    frame = second_drive[0]
    robot.show([replace(frame, odometry=None)] * 12)

    def image_then_odometry():
        stamp = robot.tick()
        robot.camera.publish(robot.image(frame.image.pixels, stamp))
        beats.clear()
        robot.wait(lambda: len(beats) >= 3)
        robot.tf.publish(robot.tree(stamp, ("odom", "base_footprint", frame.odometry)))
        robot.wait_until_seen(stamp)

    for _ in range(8):
        image_then_odometry()
    assert pose_of(robot.corrections[-1]).compose(frame.odometry).distance_to(frame.pose) < 0.2
