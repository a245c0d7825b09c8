"""Where images, poses and odometry are found, in a bag or on a live robot."""

from dataclasses import dataclass

from appearance_loc.settings.schema import setting


@dataclass(frozen=True)
class RecordingSettings:
    """Topics and frames. In a bag, each one is found by itself where only one fits."""

    image_topic: str | None = setting(
        None, "The camera's Image or CompressedImage topic. Nodes default to `image`."
    )
    back_image_topic: str | None = setting(
        None, "The back lens's topic, if `image_topic` has only a dual fisheye's front lens."
    )
    pose_topic: str | None = setting(
        None,
        "An Odometry, PoseStamped or PoseWithCovarianceStamped topic with the robot's pose in the"
        " map. By default poses come from tf.",
    )
    odom_topic: str | None = setting(
        None, "An Odometry topic with the robot's odometry. By default it comes from tf."
    )
    global_frame_id: str | None = setting(None, "The map's frame. Nodes default to `map`.")
    odom_frame_id: str | None = setting(None, "The odometry's frame. Nodes default to `odom`.")
    base_frame_id: str | None = setting(
        None, "The robot's frame. Nodes default to `base_footprint`."
    )
    camera_frame_id: str | None = setting(
        None, "The camera's frame, where the images' own `frame_id` is empty or wrong."
    )
