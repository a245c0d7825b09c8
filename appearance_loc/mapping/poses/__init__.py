"""Settles a drive's poses from its images, its odometry, its loops and any outside poses."""
