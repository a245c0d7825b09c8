"""The node that takes AMCL's place: its life cycle, its map and its diagnostics."""

from __future__ import annotations

from concurrent.futures import Future

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.lifecycle import State, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_msgs.msg import String

from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose
from appearance_loc.kernel_cache import compile_in_child_process
from appearance_loc.localization.localizer import Localizer
from appearance_loc.map.map import Map
from appearance_loc.mapping.map_file import load_map
from appearance_loc.ros import diagnostics
from appearance_loc.ros.camera_feed import CameraFeed
from appearance_loc.ros.diagnostics import Summary
from appearance_loc.ros.lifecycle import Bond, ManagedNode
from appearance_loc.ros.localization.amcl_interface import serve_amcl_requests
from appearance_loc.ros.localization.hints import Hint
from appearance_loc.ros.localization.pipeline import Pipeline
from appearance_loc.ros.localization.tf_relay import relay_recorded_tf
from appearance_loc.ros.markers import MapMarkers
from appearance_loc.ros.messages import LATCHED
from appearance_loc.ros.parameters import declare_settings, map_path
from appearance_loc.ros.trigger import serve_trigger
from appearance_loc.ros.worker import Worker, every

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
READINESS_PERIOD = 0.05


class LocalizationNode(ManagedNode):
    def __init__(self) -> None:
        super().__init__("localization")
        compile_in_child_process()
        self._settings = declare_settings(self, "recording", "camera", "localization", "node")
        self._pipeline = Pipeline(self, self._settings)
        robot = self._pipeline.robot
        self._camera = CameraFeed(
            self, self._settings, self._pipeline.process, robot.latest_stamp, 1
        )
        self._bond = Bond(self, self._settings.node.bond_heartbeat_period)
        self._markers = MapMarkers(self, "localization", robot.history.global_frame)
        self._loaded = self.create_publisher(String, "localization/map_file", LATCHED)
        self._diagnostics = diagnostics.Diagnostics(self)
        self._map_file = self._configure_error = ""
        self._warm_up: Future[None] = Future()
        self._readiness = every(self, READINESS_PERIOD, self._subscribe_after_warm_up)
        serve_amcl_requests(self, self._pipeline)
        if self._settings.node.relay_recorded_tf:
            relay_recorded_tf(self, robot)
        serve_trigger(self, "~/load_map", self._load_map, MutuallyExclusiveCallbackGroup())
        every(self, diagnostics.PERIOD, self._report)
        if self._settings.node.autostart and not self.start():
            raise SystemExit(1)

    def on_configure(self, state: State) -> TransitionCallbackReturn:
        map_file = self.get_parameter("map_file").value
        try:
            world, localizer = self._read(map_file)
        except (InputError, OSError) as error:
            self._configure_error = str(error)
            self.get_logger().error(self._configure_error)
            return FAILURE
        self._configure_error = ""
        self._use(map_file, world, localizer)
        wanted = self._settings.node
        if wanted.set_initial_pose:
            self._pipeline.hint = Hint(Pose(wanted.initial_x, wanted.initial_y, wanted.initial_yaw))
        # Compiling may take longer than a manager waits, so bring-up goes on meanwhile.
        self._warm_up = self._pipeline.worker.start(localizer.warm_up)
        return SUCCESS

    def on_activate(self, state: State) -> TransitionCallbackReturn:
        self._pipeline.map_to_odom.active = True
        self._bond.form()
        self._readiness.reset()
        return SUCCESS

    def on_deactivate(self, state: State) -> TransitionCallbackReturn:
        self._pipeline.map_to_odom.active = False
        self._camera.pause()
        self._bond.dissolve()
        return SUCCESS

    def on_cleanup(self, state: State) -> TransitionCallbackReturn:
        self._pipeline.use(None)
        return SUCCESS

    def on_shutdown(self, state: State) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def close(self) -> None:
        self._bond.dissolve()

    def _read(self, map_file: str) -> tuple[Map, Localizer]:
        world = load_map(map_path(map_file)).spooled()
        return world, Localizer(world, self._settings.localization, self._settings.camera)

    def _use(self, map_file: str, world: Map, localizer: Localizer) -> None:
        self._map_file = map_file
        self._pipeline.use(localizer)
        self._markers.show(world)
        self._loaded.publish(String(data=map_file))
        self.get_logger().info(f"Loaded {map_file}: {len(world.poses)} keyframes.")

    def _subscribe_after_warm_up(self) -> None:
        if self.state != "active":
            self._readiness.cancel()
        elif self._warm_up.done():
            self._readiness.cancel()
            self._warm_up.result()
            self._camera.resume()

    async def _load_map(self) -> str:
        """Switch to the map that `map_file` now names. The old one works on while it loads."""
        map_file = self.get_parameter("map_file").value
        try:
            world, localizer = await Worker().run(self._read, map_file)
            if self.state not in ("active", "inactive"):
                raise InputError(f"the node is {self.state}; configuring it loads the map")
        except Exception:
            self.set_parameters([Parameter("map_file", value=self._map_file or map_file)])
            raise
        self._pipeline.hint = None
        self._use(map_file, world, localizer)
        return f"loaded {map_file}"

    def _report(self) -> None:
        if self._configure_error:
            status = Summary(DiagnosticStatus.ERROR, self.state, [self._configure_error])
        elif self.state != "active":
            status = Summary(DiagnosticStatus.WARN, self.state)
        elif not self._warm_up.done():
            status = Summary(DiagnosticStatus.WARN, diagnostics.WARMING_UP)
        else:
            status = self._pipeline.summary(self._camera.silent, self._camera.problems())
        self._pipeline.status.show(status)
        statistics = {"rate": self._camera.rate, **self._pipeline.statistics}
        self._diagnostics.report(status._replace(values={**status.values, **statistics}))
