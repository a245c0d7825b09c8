"""Each frame's status and reason: on its topic, in diagnostics, in RViz and in the log."""

from dataclasses import replace

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from ros_robot import PERIOD, covered, pose_of
from small_world import repeat_frames
from visualization_msgs.msg import Marker

from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Reason
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.map_file import load_map


def test_every_frame_says_why_it_is_not_ok_and_since_when(localized, second_drive):
    ok, *_, dark = localized.drive([second_drive[5], *map(covered, second_drive[6:9])])

    assert (ok["level"], ok["message"], ok["reason"]) == (DiagnosticStatus.OK, "ok", "")
    assert float(ok["time since fix"]) == float(ok["distance since fix"]) == 0
    assert (dark["level"], dark["state"]) == (DiagnosticStatus.WARN, "uncertain")
    assert (dark["reason"], dark["advice"]) == ("dark", Reason.DARK.advice)
    assert float(dark["stamp"]) == localized.time
    assert float(dark["time since fix"]) == 3 * PERIOD
    driven = second_drive[5].pose.distance_to(second_drive[8].pose)
    assert float(dark["distance since fix"]) == pytest.approx(driven, abs=0.05)


def test_the_reason_shows_in_diagnostics_and_at_the_robot(localized, second_drive):
    texts = localized.listen(Marker, "localization/status_text")
    parked = second_drive[4]
    report = localized.explanation("Uncover the lens", lambda: localized.send(covered(parked)))
    assert report["reason"] == "dark"

    localized.wait(
        lambda: texts and "dark" in texts[-1].text, lambda: localized.send(covered(parked))
    )
    place = texts[-1].pose.position
    assert (place.x, place.y) == pytest.approx(parked.pose[:2], abs=0.2)
    localized.wait(lambda: texts[-1].action == Marker.DELETE, lambda: localized.send(parked))
    localized.wait(lambda: texts[-1].action == Marker.ADD and "no images" in texts[-1].text)


def test_a_measured_turn_is_logged_once_and_the_node_agrees_with_python(robot, map_file):
    frames = [replace(each, mount=Pose()) for each in repeat_frames(mount=Pose(yaw=0.6))[:40]]
    node = robot.start("localization_node", map_file=map_file, use_sim_time=True)
    robot.plug_in()
    statuses = robot.drive(frames)
    estimates = list(map(Tracker(Localizer(load_map(map_file))).update, frames))

    assert [(each["state"], each["reason"]) for each in statuses] == [
        (each.status.value, each.reason.value if each.reason else "") for each in estimates
    ]
    assert pose_of(robot.pose_at(robot.time)) == pytest.approx(estimates[-1].pose, abs=1e-3)
    robot.diagnosis(lambda r: "camera is turned by" in r["notes"], lambda: robot.send(frames[-1]))
    assert node.log.count("camera is turned by") == 1
