"""From an image message to the pose and map->odom."""

from __future__ import annotations

import time
import traceback
from dataclasses import replace
from functools import partial

from builtin_interfaces.msg import Time
from rclpy.node import Node

from appearance_loc.errors import InputError
from appearance_loc.frames import Frame
from appearance_loc.localization.estimate import Estimate, Status
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from appearance_loc.recordings.images.sources import from_message
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.ros.camera_feed import ImageMessage
from appearance_loc.ros.localization.frozen_camera import FrozenCameraDetector
from appearance_loc.ros.localization.hints import Hint
from appearance_loc.ros.localization.inputs import FrameOrder, Order, WaitingLookup
from appearance_loc.ros.localization.map_to_odom import MapToOdom
from appearance_loc.ros.localization.outputs import Outputs
from appearance_loc.ros.localization.pose_gate import PoseGate
from appearance_loc.ros.messages import now, shifted
from appearance_loc.ros.robot_feed import RobotFeed
from appearance_loc.ros.worker import Worker
from appearance_loc.settings import Settings

STATISTICS = ("latency", "processing time", "inliers", "frames", "unusable frames", "late frames")


class Pipeline:
    """Lives on the executor's thread; only the tracker runs on the worker's.

    Attributes:
        hint: An initial pose, to be used with the next frame.
        estimate: The last frame's, published or not.
        statistics: For diagnostics; times are in seconds.
    """

    def __init__(self, node: Node, settings: Settings) -> None:
        self.map_to_odom = MapToOdom(node, settings)
        without_poses = replace(settings.recording, pose_topic=None)
        self.robot = RobotFeed(node, without_poses, self.map_to_odom.check_source)
        self.worker = Worker()
        self.hint: Hint | None = None
        self.estimate: Estimate | None = None
        self.statistics: dict[str, float] = dict.fromkeys(STATISTICS, 0)
        self._node = node
        self._outputs = Outputs(node, self.robot.history.global_frame)
        self._order, self._frozen_camera = FrameOrder(), FrozenCameraDetector()
        self._odometry, self._mount = WaitingLookup(self.worker), WaitingLookup(self.worker)
        self._localizer: Localizer | None = None
        self._tracker: Tracker | None = None
        self._gate = PoseGate()
        self._delay = 0.0
        self._fault = ""

    def use(self, localizer: Localizer | None, delay: float = 0.0) -> None:
        """Change the map. `delay` is how late its camera stamps images, in seconds."""
        self._localizer, self._delay = localizer, delay
        self._start_over()

    def search_again(self) -> None:
        """Drop all hypotheses. map->odom stays, until there is a better one."""
        self._tracker = Tracker(self._localizer) if self._localizer else None
        self._gate, self.estimate = PoseGate(), None

    def problems(self) -> list[str]:
        found = [*self.robot.problems(), *self.map_to_odom.problems(), self._fault]
        if missing := self._odometry.missing:
            found.append(f"no odometry, so map->odom is not updated: {self.robot.explain(missing)}")
        if missing := self._mount.missing:
            found.append(f"using the map's camera mount: {self.robot.explain(missing)}")
        return [problem for problem in found if problem]

    async def process(self, message: ImageMessage) -> None:
        started = time.monotonic()
        exposure = shifted(message.header.stamp, -self._delay)
        if not self._is_in_order(stamp_of(exposure)):
            return
        frame = await self._frame(message, stamp_of(exposure))
        if self._frozen_camera.is_frozen(message.data, frame.odometry):
            estimate = None
            self._reject("the camera sends the same image while the robot moves")
        else:
            estimate = await self._track(frame)
        if estimate:
            self._publish(exposure, frame, estimate)
        # Odometry confirms the stamp. One far in the future would make tf2 refuse later ones.
        if frame.odometry:
            self.map_to_odom.send_for_frame(message.header.stamp)
        self.statistics["frames"] += 1
        self.statistics["latency"] = now(self._node) - stamp_of(message.header.stamp)
        self.statistics["processing time"] = time.monotonic() - started
        if estimate and self._outputs.wants_comparison:
            try:
                await self.worker.run(self._outputs.publish_comparison, message.header, estimate)
            except Exception as error:  # cv_bridge fails in many ways with a NumPy from pip.
                self._fault = f"cannot draw the comparison: {error!r}"

    def _is_in_order(self, stamp: float) -> bool:
        order = self._order.classify(stamp)
        if order is Order.LATE:
            self.statistics["late frames"] += 1
        elif order is Order.RESTART:
            self._node.get_logger().info("Time has jumped back; localizing afresh.")
            self.robot.on_restart(stamp)
            self._odometry.on_restart()
            self._start_over()
        return order is not Order.LATE

    async def _frame(self, message: ImageMessage, stamp: float) -> Frame:
        history = self.robot.history
        odometry = await self._odometry.at(stamp, history.odometry)
        mount = await self._mount.at(stamp, partial(history.mount, message.header.frame_id))
        return Frame(from_message(message), stamp=stamp, odometry=odometry, mount=mount)

    async def _track(self, frame: Frame) -> Estimate | None:
        """None for an unusable frame, or if the node was reset or deactivated meanwhile."""
        tracker = self._tracker
        if tracker is None:
            return None
        if self.hint:
            tracker.hint(self.hint.moved_to(frame.odometry), self.hint.covariance)
            self.hint = None
        try:
            estimate = await self.worker.run(tracker.update, frame)
        except InputError as error:
            self._reject(f"cannot use the images: {error}")
        except Exception as error:  # A robot is better off searching again than without this node.
            self._node.get_logger().error(traceback.format_exc(), throttle_duration_sec=10.0)
            self._reject(f"internal error: {error!r}")
            self.search_again()
        else:
            self._fault = ""
            return estimate if tracker is self._tracker and self.map_to_odom.active else None
        return None

    def _reject(self, fault: str) -> None:
        self.estimate, self._fault = None, fault
        self.statistics["unusable frames"] += 1

    def _publish(self, stamp: Time, frame: Frame, estimate: Estimate) -> None:
        self.estimate = estimate
        self.statistics["inliers"] = estimate.inliers
        self._outputs.publish_hypotheses(stamp, estimate)
        covariance = self._gate.covariance_for(estimate, frame.odometry)
        if covariance is None:
            return
        self._outputs.publish_pose(stamp, estimate.pose, covariance)
        if estimate.status is Status.OK and frame.odometry:
            self.map_to_odom.pose = estimate.pose.compose(frame.odometry.inverse())

    def _start_over(self) -> None:
        self.search_again()
        self.map_to_odom.forget()
        self._outputs.clear_path()
