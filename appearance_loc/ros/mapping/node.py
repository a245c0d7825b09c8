"""The node that records a drive and builds its map."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node

from appearance_loc.errors import InputError
from appearance_loc.recordings.stamps import jumped_back, stamp_of
from appearance_loc.ros import diagnostics
from appearance_loc.ros.camera_feed import CameraFeed, Capture
from appearance_loc.ros.mapping.build import MapBuild, check_map_file
from appearance_loc.ros.mapping.pairing import Pairing
from appearance_loc.ros.mapping.recorder import Recorder
from appearance_loc.ros.markers import MapMarkers
from appearance_loc.ros.messages import clock_is_published
from appearance_loc.ros.parameters import NODE_OPTIONS, declare_settings, map_path
from appearance_loc.ros.robot_feed import RobotFeed
from appearance_loc.ros.trigger import serve_trigger
from appearance_loc.ros.worker import Worker, every

IMAGE_DEPTH = 100
PAIRING_PERIOD = 0.05
# Time for the messages that were sent before a request to save to come in.
SETTLING_TIME = 0.5
PLAYER_CHECK_PERIOD = 0.25


class MappingNode(Node):
    def __init__(self) -> None:
        super().__init__("mapping", **NODE_OPTIONS)
        settings = declare_settings(self, "recording", "camera", "mapping", "node")
        with suppress(OSError):  # The check below says why.
            self._map_file.parent.mkdir(parents=True, exist_ok=True)
        check_map_file(self._map_file, settings)
        self._robot = RobotFeed(self, settings.recording)
        self._camera = CameraFeed(self, settings, self._take, self._robot.latest_stamp, IMAGE_DEPTH)
        self._pairing = Pairing(self._robot.history)
        markers = MapMarkers(self, "mapping", self._robot.history.global_frame)
        parent = Path(settings.node.recordings_folder or self._map_file.parent)
        self._recorder = Recorder(parent.expanduser().absolute(), markers.add)
        self._build = MapBuild(self._recorder.folder, settings)
        self._builder = Worker()
        self._diagnostics = diagnostics.Diagnostics(self)
        self._last_stamp = 0.0
        self._problems_while_playing: list[str] | None = None

        saving = MutuallyExclusiveCallbackGroup()
        serve_trigger(self, "~/save_map", self._save_map, saving)
        if settings.node.finish_with_bag:
            every(self, PLAYER_CHECK_PERIOD, self._finish_with_bag, saving)
        every(self, PAIRING_PERIOD, self._record)
        self._reporting = every(self, diagnostics.PERIOD, self._report)
        self._camera.resume()
        self.get_logger().info(f"Recording to {self._recorder.folder}. {self._how_to_build}")

    def close(self) -> None:
        self._build.abort()
        self._record()
        self._recorder.close()
        if count := self._recorder.count:
            self.get_logger().info(f"Recorded {count} frames. {self._how_to_build}")

    @property
    def _map_file(self) -> Path:
        return map_path(self.get_parameter("map_file").value).absolute()

    @property
    def _how_to_build(self) -> str:
        return f"To build the map without this node: {self._build.command(self._map_file)}"

    async def _take(self, capture: Capture) -> None:
        stamp = stamp_of(capture.header.stamp)
        if jumped_back(self._last_stamp, stamp):
            self._robot.on_restart(stamp)
        self._last_stamp = stamp
        self._pairing.add(capture)

    def _record(self) -> None:
        for capture, frame in self._pairing.ready():
            self._recorder.add(capture, frame)

    async def _save_map(self) -> str:
        await self._builder.sleep(SETTLING_TIME)
        await self._recorder.flush()
        if not self._recorder.count:
            problems = self._problems_while_playing or self._problems()
            raise InputError("; ".join(["no frame has been recorded", *problems]))
        self.get_logger().info(f"Building {self._map_file} from {self._recorder.count} frames.")
        report = await self._builder.run(self._build.run, self._map_file)
        self.get_logger().info(report)
        return report

    async def _finish_with_bag(self) -> None:
        # Noted while the player runs: afterwards, all that can be seen is that it has gone.
        problems = [] if self._recorder.count else self._problems()
        if clock_is_published(self) or self._camera.has_publisher():
            self._problems_while_playing = problems
        elif self._problems_while_playing is not None:
            self._reporting.cancel()
            try:
                await self._save_map()
            except Exception as error:  # Raised after an await, it might never reach `main`.
                sys.exit(f"No map was written: {error}")
            sys.exit()

    def _problems(self) -> list[str]:
        found = self._camera.problems() + self._robot.problems()
        if missing := self._pairing.missing_pose:
            found.append(f"images have no pose: {self._robot.explain(missing)}")
        if missing := self._pairing.missing_mount:
            found.append(f"the camera is taken to be at the base: {self._robot.explain(missing)}")
        if fault := self._recorder.fault:
            folder = self._recorder.folder
            found.append(f"{folder}: {fault}. What was recorded is safe. {self._how_to_build}")
        return found

    def _report(self) -> None:
        stalled = self._camera.silent or self._pairing.missing_pose or self._recorder.fault
        statistics = {
            "rate": self._camera.rate,
            "frames": self._recorder.count,
            "frames without pose": self._pairing.dropped,
            "frames not written": self._recorder.lost,
        }
        level = DiagnosticStatus.ERROR if stalled else DiagnosticStatus.OK
        state = "not recording" if stalled else "recording"
        self._diagnostics.report(diagnostics.Summary(level, state, self._problems(), statistics))
