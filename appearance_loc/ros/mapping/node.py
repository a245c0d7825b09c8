"""The node that records a drive and builds its map."""

from __future__ import annotations

import sys
from contextlib import suppress
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node

from appearance_loc.errors import InputError
from appearance_loc.frames import Frame
from appearance_loc.map.map import Map
from appearance_loc.mapping.map_file import load_map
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
NO_SOURCE = "none"


class MappingNode(Node):
    def __init__(self) -> None:
        super().__init__("mapping", **NODE_OPTIONS)
        settings = declare_settings(self, "recording", "camera", "mapping", "node")
        self._extending = settings.node.extend
        base = self._map_to_extend() if self._extending else None
        with suppress(OSError):  # The check below says why.
            self._map_file.parent.mkdir(parents=True, exist_ok=True)
        check_map_file(self._map_file, settings)
        self._robot = RobotFeed(self, settings.recording)
        self._camera = CameraFeed(self, settings, self._take, self._robot.latest_stamp, IMAGE_DEPTH)
        self._pairing = Pairing(self._robot.history)
        self._markers = MapMarkers(self, "mapping", self._robot.history.global_frame)
        self._markers.show(base)
        parent = Path(settings.node.recordings_folder or self._map_file.parent)
        self._recorder = Recorder(parent.expanduser().absolute(), self._draw)
        self._build = MapBuild(self._recorder.folder, settings)
        self._builder = Worker()
        self._diagnostics = diagnostics.Diagnostics(self)
        self._last_stamp = 0.0
        self._has_poses = False
        self._logged_source = NO_SOURCE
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
        self._record(flush=True)
        self._recorder.close()
        if count := self._recorder.count:
            self.get_logger().info(f"Recorded {count} frames. {self._how_to_build}")

    @property
    def _map_file(self) -> Path:
        return map_path(self.get_parameter("map_file").value).absolute()

    @property
    def _how_to_build(self) -> str:
        return f"To build the map without this node: {self._build.command(self._map_file)}"

    def _map_to_extend(self) -> Map:
        try:
            return load_map(self._map_file)
        except (InputError, OSError) as error:
            raise InputError(f"extend is set, but there is no map to extend: {error}") from error

    async def _take(self, capture: Capture) -> None:
        stamp = stamp_of(capture.header.stamp)
        if jumped_back(self._last_stamp, stamp):
            self._record(flush=True)  # No more poses of the last lap will come.
            self._robot.on_restart(stamp)
        self._last_stamp = stamp
        self._pairing.add(capture)

    def _record(self, flush: bool = False) -> None:
        for capture, frame in self._pairing.ready(flush):
            if frame.pose and not self._has_poses:
                self._has_poses = True
                if not self._extending:
                    self._markers.show(None)  # What odometry has drawn lies in another frame.
            self._recorder.add(capture, frame)

    def _draw(self, frame: Frame) -> None:
        """Where odometry lies in a map that is being extended is known only after saving."""
        if place := frame.pose if self._has_poses or self._extending else frame.odometry:
            self._markers.add(place)

    async def _save_map(self) -> str:
        await self._builder.sleep(SETTLING_TIME)
        self._record(flush=True)
        await self._recorder.flush()
        self._log_source()
        if refusal := self._refusal():
            problems = self._problems_while_playing or self._problems()
            cause = "; ".join([refusal, *problems])
            if self._recorder.count:
                cause += f". The frames have odometry. {self._how_to_build}"
            raise InputError(cause)
        map_file, doing = self._map_file, "Extending" if self._extending else "Building"
        self.get_logger().info(f"{doing} {map_file} from {self._recorder.count} frames.")
        report = await self._builder.run(self._build.run, map_file, self.get_logger().warning)
        self.get_logger().info(report)
        if self._extending:
            self._markers.show(await self._builder.run(load_map, map_file))
        return report

    def _refusal(self) -> str | None:
        if not self._recorder.count:
            return "no frame has been recorded"
        # As for a bag: a map in another frame than the one asked for would pass unnoticed.
        if self._robot.history.expects_poses and not (self._has_poses or self._extending):
            return f"no frame has a pose from {self._robot.history.pose_source}"
        return None

    async def _finish_with_bag(self) -> None:
        # Noted while the player runs: afterwards, all that can be seen is that it has gone.
        problems = self._problems() if self._refusal() else []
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
        found = self._camera.problems() + self._robot.problems() + self._pose_problems()
        if missing := self._pairing.missing_mount:
            found.append(f"the camera is taken to be at the base: {self._robot.explain(missing)}")
        if fault := self._recorder.fault:
            folder = self._recorder.folder
            found.append(f"{folder}: {fault}. What was recorded is safe. {self._how_to_build}")
        return found

    def _pose_problems(self) -> list[str]:
        """To have only one source is no problem, unless the other was set or has been heard."""
        pairing, history = self._pairing, self._robot.history
        has_map_frame = history.global_frame in history.tf.frames()
        return [
            f"images have no {name}: {self._robot.explain(source.missing)}"
            for name, source, expected in (
                ("pose", pairing.poses, history.expects_poses or has_map_frame),
                ("odometry", pairing.odometry, history.settings.odom_topic),
            )
            if source.missing and (pairing.unpaired or expected or source.frames)
        ]

    def _source(self) -> str:
        history, pairing = self._robot.history, self._pairing
        outside = f"outside poses ({history.pose_source})"
        odometry = f"odometry ({history.odometry_source})"
        if pairing.poses.frames:
            return f"{outside} and {odometry}" if pairing.odometry.frames else f"{outside} alone"
        return f"{odometry} alone" if pairing.odometry.frames else NO_SOURCE

    def _log_source(self) -> None:
        if (source := self._source()) == self._logged_source:
            return
        self._logged_source, line = source, f"Poses come from {source}."
        if self._extending:
            line += " The images will place the drive in the map."
        elif not self._has_poses:
            line += (
                " The map frame is the odometry frame at the first image, unless outside poses"
                f" arrive. So far: {self._robot.explain(self._pairing.poses.missing)}"
            )
        self.get_logger().info(line)

    def _report(self) -> None:
        self._log_source()
        stalled = self._camera.silent or self._pairing.unpaired or self._recorder.fault
        statistics: dict[str, float | str] = {
            "pose source": self._source(),
            "rate": self._camera.rate,
            "frames": self._recorder.count,
            "frames without pose": self._pairing.dropped,
            "frames not written": self._recorder.lost,
        }
        level = DiagnosticStatus.ERROR if stalled else DiagnosticStatus.OK
        state = "not recording" if stalled else "recording"
        self._diagnostics.report(diagnostics.Summary(level, state, self._problems(), statistics))
