"""A subscription that takes its type and reliability from whoever publishes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.callback_groups import CallbackGroup, MutuallyExclusiveCallbackGroup
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name

from appearance_loc.errors import InputError
from appearance_loc.ros.worker import every

DISCOVERY_PERIOD = 0.1


class MatchingSubscription:
    """Listens to `topic` in whichever of `types` it carries.

    A reliable subscription hears nothing from a best-effort publisher, and a best-effort one
    loses most large images. So unless `reliability` names one, it is as reliable as the
    publishers allow. While an async `callback` runs, no other message of its `group` is taken:
    the newest `depth` of them wait in the middleware, not yet deserialized.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Sequence[type],
        callback: Callable[[Any], Any],
        depth: int,
        reliability: str | None = None,
        group: CallbackGroup | None = None,
    ) -> None:
        self._node = node
        self._name = topic
        self.topic = resolved(node, topic)
        self._types = {_type_name(kind): kind for kind in types}
        self._callback = callback
        self._depth = depth
        self._forced = ReliabilityPolicy[reliability.upper()] if reliability else None
        self._group = group or MutuallyExclusiveCallbackGroup()
        self._subscription: Any = None
        self._timer = every(node, DISCOVERY_PERIOD, self._follow_publishers)
        self.pause()

    def resume(self) -> None:
        self._timer.reset()

    def pause(self) -> None:
        self._timer.cancel()
        self._unsubscribe()

    def has_publisher(self) -> bool:
        return bool(self._publishers())

    def explain_silence(self) -> str:
        publishers = self._publishers()
        if not publishers:
            return self._explain_absence()
        if not any(map(is_best_effort, publishers)):
            return f"{self.topic} has a publisher, but nothing arrives"
        if self._forced == ReliabilityPolicy.RELIABLE:
            return (
                f"QoS mismatch: {self.topic} is published best effort,"
                " but image_reliability is reliable"
            )
        return (
            f"{self.topic} has a publisher, but nothing arrives;"
            " its QoS is best effort, which loses large messages"
        )

    def _explain_absence(self) -> str:
        for other in self._node.get_publishers_info_by_topic(self.topic):
            return f"{self.topic} carries {other.topic_type}, not {' or '.join(self._types)}"
        alternatives = [
            topic
            for topic, types in self._node.get_topic_names_and_types()
            if self._types.keys() & types and self._others_publish(topic)
        ]
        advice = f"; these would fit: {', '.join(alternatives)}" if alternatives else ""
        return f"no publisher on {self.topic}{advice}"

    def _others_publish(self, topic: str) -> bool:
        publishers = self._node.get_publishers_info_by_topic(topic)
        return any(each.node_name != self._node.get_name() for each in publishers)

    def _publishers(self) -> list[Any]:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        return [each for each in publishers if each.topic_type in self._types]

    def _follow_publishers(self) -> None:
        publishers = self._publishers()
        if not publishers:
            return
        kind = self._types[min(each.topic_type for each in publishers)]
        lossy = any(map(is_best_effort, publishers))
        offered = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
        qos = QoSProfile(depth=self._depth, reliability=self._forced or offered)
        current = self._subscription
        if current is None or (current.msg_type, current.qos_profile) != (kind, qos):
            self._unsubscribe()
            self._subscription = self._node.create_subscription(
                kind, self._name, self._callback, qos, callback_group=self._group
            )

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None


def is_best_effort(publisher: Any) -> bool:
    return publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def resolved(node: Node, topic: str) -> str:
    """`topic` in full, after the namespace and remappings."""
    try:
        validate_topic_name(topic)
    except InvalidTopicNameException as error:
        raise InputError(f"{topic!r} is no valid topic name") from error
    return node.resolve_topic_name(topic)


def _type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
