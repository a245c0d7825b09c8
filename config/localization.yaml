# Parameters of localization_node, at their defaults. "auto" lets the node work a value out.
/**:
  ros__parameters:
    map_file: map.alm
    image_topic: image
    global_frame_id: map
    odom_frame_id: odom
    # base_footprint, or base_link on a robot that has only that.
    base_frame_id: auto
    # False where a filter such as robot_localization publishes map->odom.
    tf_broadcast: true
    transform_tolerance: 1.0
    # map->odom stops, which halts Nav2, after this many seconds without a usable frame,
    camera_timeout: 2.0
    # and while the pose is not good to this many metres.
    max_pose_error: 0.5
