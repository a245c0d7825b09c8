"""Passes a replayed bag's transforms on, less the map->odom that was recorded with them."""

from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from tf2_msgs.msg import TFMessage

from appearance_loc.ros.messages import LATCHED, STATIC_TF_QOS, TF_QOS
from appearance_loc.ros.robot_feed import RobotFeed


def relay_recorded_tf(node: Node, robot: RobotFeed) -> None:
    tf = node.create_publisher(TFMessage, "/tf", TF_QOS)
    tf_static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
    static: dict[str, TransformStamped] = {}

    def kept(message: TFMessage) -> list[TransformStamped]:
        return [each for each in message.transforms if not robot.is_map_to_odom(each)]

    def pass_on(message: TFMessage) -> None:
        if transforms := kept(message):
            tf.publish(TFMessage(transforms=transforms))

    def pass_on_static(message: TFMessage) -> None:
        # A late subscriber gets only the last message, so each one holds them all.
        static.update({each.child_frame_id: each for each in kept(message)})
        tf_static.publish(TFMessage(transforms=list(static.values())))

    node.create_subscription(TFMessage, "recorded/tf", pass_on, TF_QOS)
    node.create_subscription(TFMessage, "recorded/tf_static", pass_on_static, STATIC_TF_QOS)
