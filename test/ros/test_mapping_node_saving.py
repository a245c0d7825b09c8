"""Saving the map, and what is left when the mapping node is stopped."""

import os
import re
import resource
import shlex
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from ros_peer import LATCHED, Executable
from ros_robot import Robot, pose_of
from sensor_msgs.msg import CompressedImage
from small_world import mapped
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker

from appearance_loc.files import DRAFT_PREFIX
from appearance_loc.geometry import Pose
from appearance_loc.mapping.map_file import load_map, save_map
from appearance_loc.recordings import open_recording
from appearance_loc.settings import Settings


def drive(robot, frames, total, mapped=True):
    """Unlike a camera this sends without a pause, so it lets the node's queue of 100 drain."""
    for count, frame in enumerate(frames, total - len(frames) + 1):
        robot.send(frame, mapped=mapped)
        if count % 60 == 0 or count == total:
            robot.diagnosis(lambda report, count=count: int(report["frames"]) == count)


def frames_in(folder):
    return [frame.image.grey() for frame in open_recording(folder, Settings().recording).frames()]


def is_running(pid):
    with suppress(OSError):
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())  # A zombie's is empty.
    return False


def test_one_drive_is_mapped_and_a_second_is_placed(robot, first_drive, second_drive, map_file):
    earlier = map_file.read_bytes()
    map_file = robot.folder / "site.alm"
    map_file.write_bytes(earlier)
    mapper = robot.start("mapping_node", map_file=map_file, use_sim_time=True)
    robot.plug_in(CompressedImage)
    drive(robot, first_drive, len(first_drive))

    answer = robot.ask(Trigger, "mapping/save_map")
    (build,) = robot.wait(mapper.children)
    os.kill(build, signal.SIGSTOP)
    try:  # Recording goes on, however long the build takes.
        drive(robot, [first_drive[-1]] * 3, len(first_drive) + 3)
    finally:
        os.kill(build, signal.SIGCONT)
    robot.wait(answer.done)
    assert answer.result().success, answer.result().message
    assert mapper.interrupt() == 0
    (backup,) = robot.folder.glob("site-*.alm")
    assert backup.read_bytes() == earlier

    with Robot(robot.folder) as second:
        localizer = second.start("localization_node", map_file=map_file, use_sim_time=True)
        second.plug_in(CompressedImage)
        errors = [second.error_after([frame]) for frame in second_drive]
        assert max(errors) < 0.25
        assert localizer.interrupt() == 0


def test_a_robot_with_only_odometry_maps_and_is_then_placed(robot, first_drive, second_drive):
    origin = Pose(20.0, -7.0, 1.0)  # Far from both the truth's origin and the robot's start.
    frames = [replace(each, odometry=origin.compose(each.odometry)) for each in first_drive]
    mapper = robot.start("mapping_node")
    robot.plug_in(CompressedImage)
    drive(robot, frames, len(frames), mapped=False)

    answer = robot.call(Trigger, "mapping/save_map")
    assert answer.success, answer.message
    assert mapper.interrupt() == 0
    assert "Poses come from odometry (odom -> base_footprint) alone." in mapper.log
    notes = load_map(robot.folder / "map.alm").notes
    assert notes and all(note in answer.message and note in mapper.log for note in notes)

    world_in_map = frames[0].odometry.compose(frames[0].pose.inverse())
    with Robot(robot.folder) as second:
        second.start("localization_node", use_sim_time=True)
        second.plug_in(CompressedImage)
        second.show(second_drive[:5])
        for frame in second_drive[5:]:
            second.forget_transforms()
            second.show([frame])
            base = pose_of(second.wait(lambda: second.corrections)[-1]).compose(frame.odometry)
            assert base.distance_to(world_in_map.compose(frame.pose)) < 0.25


def test_slam_that_starts_late_and_jumps_gives_a_map_in_its_later_frame(robot, first_drive):
    late, jump = 12, len(first_drive) // 2
    shifted = [replace(each, pose=Pose(0.6, -0.4).compose(each.pose)) for each in first_drive]
    robot.start("mapping_node")
    robot.plug_in(CompressedImage)
    drive(robot, first_drive[:late], late, mapped=False)
    drive(robot, shifted[late:jump] + first_drive[jump:], len(first_drive))

    answer = robot.call(Trigger, "mapping/save_map")
    assert answer.success, answer.message
    (folder,) = robot.folder.glob("drive-*")
    stamps = [frame.stamp for frame in open_recording(folder, Settings().recording).frames()]
    truth = dict(zip(stamps, (frame.pose for frame in first_drive), strict=True))
    keyframes = load_map(robot.folder / "map.alm").keyframes
    assert max(truth[each.source.stamp].distance_to(each.pose) for each in keyframes) < 0.1


def test_mapping_from_a_bag_ends_with_the_map_written(robot, first_drive):
    mapper = robot.start("mapping_node", map_file="maps/bag.alm", finish_with_bag=True)
    robot.plug_in()
    drive(robot, first_drive, len(first_drive))
    robot.node.destroy_publisher(robot.camera)
    robot.node.destroy_publisher(robot.clock)

    assert mapper.exit_code() == 0
    assert len(load_map(robot.folder / "maps/bag.alm").poses) > 10


def test_a_bag_without_the_image_topic_ends_with_that_topic_and_leaves_no_folder(robot):
    mapper = robot.start("mapping_node", finish_with_bag=True, use_sim_time=True)
    other = robot.node.create_publisher(CompressedImage, "camera", 1)
    robot.explanation("these would fit")
    robot.diagnosis()
    robot.node.destroy_publisher(robot.clock)
    robot.node.destroy_publisher(other)

    assert mapper.exit_code() == 1
    last = mapper.log.splitlines()[-1]
    assert "FATAL" in last and "No map was written" in last and "use_sim_time" not in last
    assert f"no publisher on {robot.namespace}/image; these would fit:" in last
    assert list(robot.folder.glob("drive-*")) == []


def test_after_kill_the_logged_command_builds_the_map(robot, first_drive):
    mapper = robot.start("mapping_node", map_file="my map.alm")
    robot.plug_in()
    drive(robot, first_drive, len(first_drive))
    mapper.process.kill()

    command = shlex.split(re.search("appearance-loc map .*", mapper.log)[0])
    assert Executable(command, robot.folder).exit_code() == 0
    assert len(load_map(robot.folder / "my map.alm").poses) > 10


def test_a_failed_save_names_the_cause_and_each_run_keeps_its_own_folder(
    robot, first_drive, map_file
):
    (robot.folder / "map.alm").write_bytes(map_file.read_bytes())
    first = robot.start("mapping_node")
    answer = robot.call(Trigger, "mapping/save_map")
    assert not answer.success
    assert f"no publisher on {robot.namespace}/image" in answer.message

    robot.plug_in()
    drive(robot, first_drive[:2], 2)
    answer = robot.call(Trigger, "mapping/save_map")
    assert not answer.success
    assert "frames" in answer.message and "\n" not in answer.message
    assert (robot.folder / "map.alm").read_bytes() == map_file.read_bytes()
    assert first.interrupt() == 0
    assert "appearance-loc map" in first.log.splitlines()[-1]

    second = robot.start("mapping_node")
    robot.wait(lambda: "Recording to" in second.log)
    earlier, _ = sorted(robot.folder.glob("drive-*"))
    assert len(frames_in(earlier)) == 2


def test_a_full_disk_keeps_what_was_driven_and_recording_resumes(robot, first_drive):
    mapper = robot.start("mapping_node")
    robot.plug_in()
    drive(robot, first_drive[:3], 3)

    # A limit on file size fails a write half way, as a full disk does.
    unlimited = resource.prlimit(mapper.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(mapper.process.pid, resource.RLIMIT_FSIZE, (20_000, unlimited[1]))
    robot.send(first_drive[3], mapped=True)
    assert "appearance-loc map" in robot.explanation("cannot record")["message"]
    (folder,) = robot.folder.glob("drive-*")
    assert len(frames_in(folder)) == 3

    resource.prlimit(mapper.process.pid, resource.RLIMIT_FSIZE, unlimited)
    drive(robot, first_drive[4:6], 5)
    assert len(frames_in(folder)) == 5


def test_ctrl_c_while_saving_ends_the_build_and_keeps_the_drive(robot, first_drive):
    mapper = robot.start("mapping_node")
    robot.plug_in()
    drive(robot, first_drive, len(first_drive))
    robot.ask(Trigger, "mapping/save_map")
    (build,) = robot.wait(mapper.children)
    assert mapper.interrupt() == 0

    robot.wait(lambda: not is_running(build))
    assert [*robot.folder.glob("*.alm*"), *robot.folder.glob(f"{DRAFT_PREFIX}*")] == []
    (folder,) = robot.folder.glob("drive-*")
    assert len(frames_in(folder)) == len(first_drive)


def test_extending_adds_the_drive_once_however_often_it_is_saved(robot, first_drive):
    file = robot.folder / "map.alm"
    save_map(base := mapped(first_drive[:40]), file)
    earlier = file.read_bytes()
    shown = robot.listen(Marker, "mapping/keyframes", LATCHED)
    robot.start("mapping_node", ["-p", "extend:=true"])
    robot.plug_in(CompressedImage)
    robot.wait(lambda: shown and len(shown[-1].points) == len(base.keyframes))

    for start, end in ((25, 50), (50, 65)):
        drive(robot, first_drive[start:end], end - 25, mapped=False)
        answer = robot.call(Trigger, "mapping/save_map")
        assert answer.success and f"Wrote {file}" in answer.message, answer.message
        map = load_map(file)
        assert len(map.drives) == 2
        assert map.keyframes[-1].pose.distance_to(first_drive[end - 1].pose) < 0.3
        robot.wait(lambda map=map: len(shown[-1].points) == len(map.keyframes))
    assert [each.read_bytes() for each in robot.folder.glob("map-*.alm")] == [earlier]


@pytest.mark.parametrize("content", [None, b"PK cut short"])
def test_extending_needs_a_sound_map_at_the_start(robot, content):
    if content:
        (robot.folder / "map.alm").write_bytes(content)
    mapper = robot.start("mapping_node", extend=True)

    assert mapper.exit_code() == 1
    assert "no map to extend" in mapper.log.splitlines()[-1]
    assert list(robot.folder.glob("drive-*")) == []
