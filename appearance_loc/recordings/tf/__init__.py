"""tf and pose topics over time, without ROS."""
