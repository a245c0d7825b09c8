"""Has Nav2's map_server serve the occupancy map of whichever map the localizer has loaded."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs.srv import LoadMap
from rcl_interfaces.srv import GetParameters
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.client import Client
from rclpy.node import Node
from std_msgs.msg import String

from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose
from appearance_loc.mapping.map_file import load_map
from appearance_loc.mapping.occupancy import derive_occupancy
from appearance_loc.mapping.occupancy_file import CAUTION, UNKNOWN, OccupancyMap, save_occupancy
from appearance_loc.ros.messages import LATCHED
from appearance_loc.ros.parameters import map_path
from appearance_loc.ros.worker import Worker

POLL_PERIOD = 0.1
QUERY_TIMEOUT, LOAD_TIMEOUT = 2.0, 120.0  # seconds
NOTHING_KNOWN = OccupancyMap(np.full((1, 1), UNKNOWN, np.uint8), 1.0, Pose())


class OccupancyLoader(Node):
    """Exits if map_server has a `yaml_filename`. No file is kept, so none can be out of date."""

    def __init__(self) -> None:
        super().__init__("occupancy_loader")
        self._worker = Worker()
        self._state = self.create_client(GetState, "map_server/get_state")
        self._parameters = self.create_client(GetParameters, "map_server/get_parameters")
        self._loader = self.create_client(LoadMap, "map_server/load_map")
        in_turn = MutuallyExclusiveCallbackGroup()
        self.create_subscription(
            String, "localization/map_file", self._serve, LATCHED, callback_group=in_turn
        )

    async def _serve(self, map_file: String) -> None:
        await self._until_active()
        own = await self._ask(self._parameters, GetParameters.Request(names=["yaml_filename"]))
        if any(value.string_value for value in own.values):
            self.get_logger().info("map_server has an occupancy map of its own.")
            sys.exit()
        try:
            occupancy = await self._worker.run(_derived, map_file.data)
            await self._load(occupancy)
        except (InputError, OSError) as error:
            self.get_logger().error(f"No occupancy map of {map_file.data}: {error}")
            await self._load(NOTHING_KNOWN)  # In place of the previous map's.
        else:
            self.get_logger().info(f"Serving {map_file.data}: {occupancy.describe()}. {CAUTION}")

    async def _load(self, occupancy: OccupancyMap) -> None:
        await self._until_active()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "occupancy.yaml")
            await self._worker.run(save_occupancy, occupancy, path)
            reply = await self._ask(self._loader, LoadMap.Request(map_url=str(path)), LOAD_TIMEOUT)
        if reply.result != LoadMap.Response.RESULT_SUCCESS:
            raise InputError(f"map_server refused it with result {reply.result}")

    async def _until_active(self) -> None:
        while True:
            reply = await self._ask(self._state, GetState.Request())
            if reply.current_state.id == State.PRIMARY_STATE_ACTIVE:
                return

    async def _ask(self, client: Client, request: Any, timeout: float = QUERY_TIMEOUT) -> Any:
        """Asks until it has a reply, since one can be lost right after discovery."""
        while True:
            while not client.service_is_ready():
                await self._worker.sleep(POLL_PERIOD)
            reply = client.call_async(request)
            for _ in range(round(timeout / POLL_PERIOD)):
                await self._worker.sleep(POLL_PERIOD)
                if reply.done():
                    return reply.result()
            client.remove_pending_request(reply)


def _derived(map_file: str) -> OccupancyMap:
    return derive_occupancy(load_map(map_path(map_file)))
