"""From an image message to the pose and map->odom."""

from __future__ import annotations

import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from builtin_interfaces.msg import Time
from rclpy.node import Node

from appearance_loc.errors import InputError
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.error_model import radius
from appearance_loc.localization.estimate import Estimate
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from appearance_loc.recordings.stamps import stamp_of
from appearance_loc.recordings.tf.timeline import MissingTransformError
from appearance_loc.ros.camera_feed import Capture
from appearance_loc.ros.diagnostics import Summary
from appearance_loc.ros.localization.camera_clock import CameraClock
from appearance_loc.ros.localization.hints import Hint
from appearance_loc.ros.localization.inputs import FrameOrder, Order, WaitingLookup
from appearance_loc.ros.localization.map_to_odom import MapToOdom
from appearance_loc.ros.localization.outputs import Outputs
from appearance_loc.ros.localization.status import StatusOutputs, summary_of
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
        self.status = StatusOutputs(node, self.robot.history.global_frame)
        self.worker = Worker()
        self.hint: Hint | None = None
        self.estimate: Estimate | None = None
        self.statistics: dict[str, float] = dict.fromkeys(STATISTICS, 0)
        self._node = node
        self._max_error = settings.node.max_pose_error
        self._outputs = Outputs(node, self.robot.history.global_frame)
        self._order, self._camera_clock = FrameOrder(), CameraClock()
        self._odometry, self._mount = WaitingLookup(self.worker), WaitingLookup(self.worker)
        self._localizer: Localizer | None = None
        self._tracker: Tracker | None = None
        self._map_radius = 0.0
        self._fault = ""

    def use(self, localizer: Localizer | None) -> None:
        """Change the map."""
        self._localizer = localizer
        if localizer:
            self._map_radius = radius(localizer.verdict.nowhere.covariance)
            self.status.place = localizer.verdict.nowhere.pose
        self._start_over()

    def search_again(self) -> None:
        """Drop all hypotheses. The next frame decides whether map->odom goes on."""
        self._tracker = Tracker(self._localizer) if self._localizer else None
        self._camera_clock.start_over()
        self.estimate, self._fault = None, ""

    def summary(self, silent: bool = False, camera_problems: Sequence[str] = ()) -> Summary:
        """The last frame's status. That of a `silent` camera no longer holds."""
        found = [*camera_problems, *self.robot.problems(), *self.map_to_odom.problems()]
        if not silent:
            found += [self._fault, self._camera_clock.problem()]
        if missing := self._odometry.missing:
            found.append(f"no odometry, so there is no map->odom: {self.robot.explain(missing)}")
        if missing := self._mount.missing:
            found.append(f"using the map's camera mount: {self.robot.explain(missing)}")
        problems = [problem for problem in found if problem]
        if silent:
            return summary_of(None, "no images", problems)
        return summary_of(self.estimate, "unusable image" if self._fault else "", problems)

    async def process(self, capture: Capture) -> None:
        started, header = time.monotonic(), capture.header
        order = self._order.classify(stamp_of(header.stamp))
        if order is Order.LATE or self._localizer is None:
            self.statistics["late frames"] += 1
            return
        exposure = self._exposure(header.stamp, self._localizer.camera.delay, order)
        frame = await self._frame(capture, stamp_of(exposure))
        motion = self._motion_since(frame)
        estimate = await self._track(frame)
        if estimate:
            self._publish(exposure, frame, estimate, self._objection(estimate, order, motion))
        self.status.publish(self.summary(), exposure)
        self.statistics["frames"] += 1
        self.statistics["latency"] = now(self._node) - stamp_of(header.stamp)
        self.statistics["processing time"] = time.monotonic() - started
        if estimate and self._outputs.wants_comparison:
            try:
                await self.worker.run(self._outputs.publish_comparison, header, estimate)
            except Exception as error:  # cv_bridge fails in many ways with a NumPy from pip.
                self._fault = f"cannot draw the comparison: {error!r}"

    def _exposure(self, stamp: Time, delay: float, order: Order) -> Time:
        """When the image was taken, by the robot's clock. Starts over if that time has jumped."""
        clocks = now(self._node), stamp_of(self.robot.latest_stamp())
        stepped = order is not Order.REPEATED and self._camera_clock.update(
            stamp_of(stamp), delay, clocks
        )
        exposure = shifted(stamp, -delay - self._camera_clock.lead)
        if order is Order.RESTART or stepped:
            cause = "The camera's clock has stepped" if stepped else "Time has jumped back"
            self._node.get_logger().info(f"{cause}; localizing afresh.")
            self.robot.on_restart(stamp_of(exposure))
            self._odometry.on_restart()
            self._start_over()
        return exposure

    async def _frame(self, capture: Capture, stamp: float) -> Frame:
        history = self.robot.history
        odometry = await self._odometry.at(stamp, history.odometry)
        mount = await self._mount.at(stamp, partial(history.mount, capture.header.frame_id))
        return Frame(capture.image(), stamp=stamp, odometry=odometry, mount=mount)

    def _motion_since(self, frame: Frame) -> Pose | None:
        try:
            return frame.odometry and frame.odometry.motion_to(self.robot.history.odometry())
        except MissingTransformError:
            return None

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
            self.search_again()
            self._reject(f"internal error: {error!r}")
        else:
            self._fault = ""
            return estimate if tracker is self._tracker and self.map_to_odom.active else None
        return None

    def _reject(self, fault: str) -> None:
        self.estimate, self._fault = None, fault
        self.statistics["unusable frames"] += 1

    def _publish(self, stamp: Time, frame: Frame, estimate: Estimate, objection: str) -> None:
        self.estimate = estimate
        self.statistics["inliers"] = estimate.inliers
        self.status.log_new(estimate.notes)
        if radius(estimate.covariance) < self._map_radius:
            self.status.place = estimate.pose
        if objection:
            self._fault = f"no pose is published: {objection}"
            self.map_to_odom.stop()
        else:
            self._outputs.publish_pose(stamp, estimate)
            if frame.odometry:
                self.map_to_odom.update(estimate.pose.compose(frame.odometry.inverse()), stamp)
        self._outputs.publish_hypotheses(stamp, estimate)

    def _objection(self, estimate: Estimate, order: Order, motion: Pose | None) -> str:
        """Why the robot must not steer by this estimate. Empty if it may."""
        if order is Order.REPEATED:
            return "the images repeat one stamp, so the odometry that goes with them is unknown"
        error = radius(estimate.covariance)
        # However generous the limit, a pose that may be anywhere in the map is only a guess.
        if estimate.since_fix is None or not error < self._map_radius:
            return "the robot has not been found"
        error += self._camera_clock.doubt(motion, estimate.reason)
        if error > self._max_error:
            return f"it is good only to {error:.2f} m, and max_pose_error is {self._max_error:g}"
        return ""

    def _start_over(self) -> None:
        self.search_again()
        self.map_to_odom.forget()
        self._outputs.clear_path()
