"""RViz opens on the site, and gets its displays back after a reset."""

import itertools
import os
from array import array

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid
from ros_peer import CHECKOUT, LATCHED, Executable
from ros_robot import is_at
from visualization_msgs.msg import Marker

from appearance_loc.geometry import Pose
from appearance_loc.mapping.map_file import load_map
from appearance_loc.ros.markers import CELL
from appearance_loc.ros.rviz_view import VIEW_PIXELS, site_view


@pytest.fixture
def opened(robot, monkeypatch):
    """Runs `open_rviz`. Gives the configuration and the other arguments that RViz is given."""
    stand_in = robot.folder / "rviz2"
    stand_in.write_text('#!/bin/sh\nmv "$2" opened.rviz; shift 2; echo "$@" > arguments\n')
    stand_in.chmod(0o755)
    monkeypatch.setenv("PATH", f"{robot.folder}{os.pathsep}{os.environ['PATH']}")

    def run(view, **parameters):
        file = robot.folder / "nav2_params.yaml"
        file.write_text(yaml.safe_dump({"/**/amcl": {"ros__parameters": parameters}}))
        command = ["open_rviz", "amcl", CHECKOUT / "config/appearance_loc.rviz", view, "--ros-args"]
        command += ["--params-file", file, "-r", f"__ns:={robot.namespace}"]
        opener = Executable(command, robot.folder)
        assert opener.exit_code() == 0, opener.log
        config = yaml.safe_load((robot.folder / "opened.rviz").read_text())
        return config["Visualization Manager"], (robot.folder / "arguments").read_text()

    return run


def shows(view, poses):
    pixels = np.abs(poses[:, :2] - (view["X"], view["Y"])) * view["Scale"]
    return (pixels < VIEW_PIXELS / 2).all() and (pixels > VIEW_PIXELS / 4).any()


def test_the_view_holds_the_map_that_the_nodes_own_section_names(robot, opened, map_file):
    config, arguments = opened("site", map_file=str(map_file), global_frame_id="/site")

    assert shows(config["Views"]["Current"], load_map(map_file).poses)
    assert config["Global Options"]["Fixed Frame"] == "site"
    assert f"__ns:={robot.namespace}" in arguments


def test_a_site_is_found_wherever_it_lies_unless_it_is_too_large():
    poses = np.array([[5000.0, -300.0, 0.0], [5030.0, -260.0, 0.0]])

    assert shows(site_view(poses), poses)
    assert site_view(poses * 10) is None


@pytest.mark.parametrize("view", ["robot", "site"])
def test_without_a_map_the_view_follows_the_robot(opened, view):
    config, _ = opened(view, base_frame_id="body")

    assert config["Views"]["Current"]["Target Frame"] == "body"


def test_the_coverage_is_the_floor_that_the_map_covers(running, map_file):
    world, heard = load_map(map_file), running.listen(Marker, "localization/coverage", LATCHED)
    low, high = world.viewpoints.min(axis=0) / CELL - 5, world.viewpoints.max(axis=0) / CELL + 5
    cells = itertools.product(*map(range, low.astype(int), high.astype(int)))
    covered = {(x, y) for x, y in CELL * np.array(list(cells)) if world.covers(Pose(x, y))}
    running.wait(lambda: heard and len(heard[-1].points) >= len(covered))

    assert {(point.x, point.y) for point in heard[-1].points} == covered


@pytest.mark.parametrize("name", ["mapping", "localization"])
def test_the_site_is_sent_again_whenever_the_clock_steps_back(robot, map_file, second_drive, name):
    robot.start(f"{name}_node", map_file=map_file, recordings_folder=".", use_sim_time=True)
    grid = OccupancyGrid(data=array("b", [0, 100, -1]))
    robot.node.create_publisher(OccupancyGrid, "map", LATCHED).publish(grid)
    kinds = {"keyframes": Marker, "coverage": Marker, "occupancy_map": OccupancyGrid}
    heard = [robot.listen(kind, f"{name}/{topic}", LATCHED) for topic, kind in kinds.items()]
    robot.plug_in()
    robot.wait(lambda: all(heard), lambda: robot.send(second_drive[0], 1000.0, mapped=True))
    first = [messages[-1] for messages in heard]
    assert first[1].color.a == 1.0 and first[2] == grid

    reports = robot.listen(DiagnosticArray, "diagnostics")
    robot.wait(lambda: reports)
    for step in (100.0, 0.1):
        robot.wait(lambda: is_at(reports[-1], robot.time), lambda: robot.tick(robot.time))
        for messages in heard:
            messages.clear()
        robot.tick(robot.time - step)
        robot.wait(lambda: all(heard))
        assert [messages[-1] for messages in heard] == first
