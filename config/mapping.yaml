# Parameters of mapping_node, at their defaults. "auto" lets the node work a value out.
/**:
  ros__parameters:
    map_file: map.alm
    # Add the drive to that map, in place of building a new one.
    extend: false
    # How many of the maps that were replaced stay beside it; by default all.
    keep_maps: auto
    image_topic: image
    # Poses come from tf, unless this names an Odometry, PoseStamped or PoseWithCovarianceStamped.
    # Without any, the map is made from odometry.
    pose_topic: auto
    # Odometry comes from tf, unless this names an Odometry topic.
    odom_topic: auto
    global_frame_id: map
    odom_frame_id: odom
    # base_footprint, or base_link on a robot that has only that.
    base_frame_id: auto
    # Each run records into a new folder here; by default beside the map.
    recordings_folder: auto
