"""What only the ROS nodes need. Where AMCL has the same parameter, it has AMCL's name."""

from dataclasses import dataclass

from appearance_loc.settings.schema import setting


@dataclass(frozen=True)
class NodeSettings:
    """The ROS nodes."""

    map_file: str = setting("map.alm", "The map that mapping writes and localization loads.")
    image_reliability: str | None = setting(
        None,
        "How to subscribe to the camera. By default reliably, unless a publisher is best effort.",
        choices=("reliable", "best_effort"),
    )

    extend: bool = setting(False, "Mapping adds the drive to `map_file`, as `map --extend` does.")
    keep_maps: int | None = setting(
        None, "How many earlier maps stay beside `map_file`. By default all.", minimum=1
    )
    recordings_folder: str | None = setting(
        None, "Where mapping makes each run's folder. By default beside the map file."
    )
    finish_with_bag: bool = setting(
        False, "Mapping builds the map and exits once the bag's player has gone."
    )

    autostart: bool = setting(True, "Localization configures and activates itself.")
    tf_broadcast: bool = setting(True, "Publish map->odom.")
    transform_tolerance: float = setting(
        1.0, "How far ahead of the image map->odom is stamped, in seconds.", minimum=0, maximum=3600
    )
    camera_timeout: float = setting(
        2.0, "Seconds without a usable frame, after which map->odom stops.", minimum=0.05
    )
    max_pose_error: float = setting(
        0.5,
        "Metres that a pose must be good to, at 95%. Beyond that, map->odom and `amcl_pose` stop.",
        minimum=0.01,
    )
    relay_recorded_tf: bool = setting(
        False, "Pass `recorded/tf` and `recorded/tf_static` on to tf, less their old map->odom."
    )
    bond_heartbeat_period: float = setting(
        0.1, "Seconds between heartbeats to Nav2's lifecycle manager; 0 sends none.", minimum=0
    )
    set_initial_pose: bool = setting(False, "Start with `initial_pose` as a hint.")
    initial_x: float = setting(0.0, "The initial pose's x, in metres.", name="initial_pose.x")
    initial_y: float = setting(0.0, "The initial pose's y, in metres.", name="initial_pose.y")
    initial_yaw: float = setting(0.0, "The initial heading, in radians.", name="initial_pose.yaw")
