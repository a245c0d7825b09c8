"""Names in a ROS parameter file that belong to ROS or Nav2, and so are not typos of settings."""

import difflib

from appearance_loc.settings import declared

# Every ROS node takes these.
ROS_OWN = ("use_sim_time", "qos_overrides", "start_type_description_service")
TYPO_SIMILARITY = 0.8
# Nav2's own parameters that would pass for typos of ours.
NAV2_LOOKALIKES = (
    "initial_pose.z",
    "initial_pose.covariance",
    "always_reset_initial_pose",
    "autostart_node",
    "map_topic",
    "scan_topic",
    "global_frame",
    "odom_frame",
    "robot_base_frame",
)


def is_foreign(name: str) -> bool:
    """Whether `name` is neither a setting nor a near miss of one."""
    ours = [setting.name for setting in declared()]
    near = difflib.get_close_matches(name.lower(), ours, n=1, cutoff=TYPO_SIMILARITY)
    return name in NAV2_LOOKALIKES or not near
