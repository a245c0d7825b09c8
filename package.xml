<?xml version="1.0"?>
<package format="3">
  <name>appearance_loc</name>
  <version>0.1.0</version>
  <description>
    Appearance-based localization for robots with a 360-degree camera. Takes AMCL's place in Nav2.
  </description>
  <!-- The format requires an address; this one is reserved and reaches nobody. -->
  <maintainer email="appearance_loc@example.invalid">The appearance_loc project</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>python3-click</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numba</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-opencv</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <!-- Brings python3-threadpoolctl with it, for which rosdep has no key. -->
  <exec_depend>python3-sklearn</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-venv</exec_depend>
  <exec_depend>python3-yaml</exec_depend>

  <exec_depend>bond</exec_depend>
  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>cv_bridge</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>ros2bag</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosbag2_interfaces</exec_depend>
  <exec_depend>rosbag2_py</exec_depend>
  <exec_depend>rviz2</exec_depend>

  <!-- Nav2 is not released for Rolling. Only nav2.launch.xml cannot do without it. -->
  <exec_depend condition="$ROS_DISTRO != rolling">nav2_lifecycle_manager</exec_depend>
  <exec_depend condition="$ROS_DISTRO != rolling">nav2_map_server</exec_depend>
  <exec_depend condition="$ROS_DISTRO != rolling">nav2_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-rosbags-pip</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
