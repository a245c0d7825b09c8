"""The node that feeds map_server. That is C++ and has no wheel, so the test plays its part."""

from pathlib import Path

import numpy as np
import pytest
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.srv import LoadMap
from rcl_interfaces.msg import ParameterType, ParameterValue
from rcl_interfaces.srv import GetParameters
from ros_peer import LATCHED
from small_world import small_map
from std_msgs.msg import String
from std_srvs.srv import Trigger

from appearance_loc.geometry import Pose
from appearance_loc.mapping.edit import moved
from appearance_loc.mapping.map_file import save_map
from appearance_loc.mapping.occupancy_file import FREE, UNKNOWN, load_occupancy

LOADER = "occupancy_loader"


class MapServer:
    """It is active from the third time that it is asked, and takes no map before."""

    def __init__(self, robot, yaml_filename=""):
        self.maps, self.files, self._asked = [], [], 0
        value = ParameterValue(type=ParameterType.PARAMETER_STRING, string_value=yaml_filename)
        serve = robot.node.create_service
        serve(GetState, "map_server/get_state", self._state)
        serve(LoadMap, "map_server/load_map", self._load)
        serve(
            GetParameters,
            "map_server/get_parameters",
            lambda *_: GetParameters.Response(values=[value]),
        )

    def _state(self, _, response):
        self._asked += 1
        active = self._asked >= 3
        response.current_state.id = State.PRIMARY_STATE_ACTIVE if active else 0
        return response

    def _load(self, request, response):
        assert self._asked >= 3
        self.files.append(Path(request.map_url))
        self.maps.append(load_occupancy(self.files[-1]))
        return response


@pytest.fixture
def announce(robot):
    topic = robot.node.create_publisher(String, "localization/map_file", LATCHED)
    return lambda file: topic.publish(String(data=str(file)))


def test_map_server_follows_the_map_that_the_localizer_has_loaded(robot):
    server, path = MapServer(robot), small_map().poses[:, :2]
    save_map(small_map(), robot.folder / "map.alm")
    robot.start("localization_node")
    robot.wait_until_known()
    reload = robot.node.create_client(Trigger, "localization/load_map")
    loader = robot.start(LOADER)
    robot.wait(lambda: server.maps and reload.service_is_ready())
    assert (server.maps[0].at(path) == FREE).all()

    save_map(moved(small_map(), Pose(100, 0)), robot.folder / "map.alm")
    reload.call_async(Trigger.Request())
    robot.wait(lambda: loader.log.count("Serving map.alm") == 2)
    assert (server.maps[-1].at(path + np.array([100, 0])) == FREE).all()
    assert not any(file.parent.exists() for file in server.files)


def test_a_users_own_map_wins(robot, announce, map_file):
    server = MapServer(robot, "own.yaml")
    announce(map_file)

    assert robot.exit_code_of(robot.start(LOADER)) == 0
    assert server.maps == []


def test_a_map_that_gives_none_takes_the_previous_one_away(robot, announce, map_file):
    server, loader = MapServer(robot), robot.start(LOADER)
    announce(map_file)
    robot.wait(lambda: server.maps)
    announce("absent.alm")

    robot.wait(lambda: (server.maps[-1].cells == UNKNOWN).all())
    assert "No occupancy map of absent.alm" in loader.log
