"""Aims RViz's camera. A configuration file can only name a fixed place, which suits no site."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import rclpy
import yaml
from rclpy.node import Node

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError
from appearance_loc.mapping.map_file import load_map
from appearance_loc.ros.parameters import NODE_OPTIONS, given_settings, map_path
from appearance_loc.ros.robot_feed import RobotFeed
from appearance_loc.ros.worker import every

VIEW_PIXELS = np.array([900, 750])  # What the panels leave of the configuration's window.
MARGIN = 2.0  # metres
MIN_SCALE = 12.0  # pixels per metre; below this the robot is too small to see
TF_DISCOVERY_SECONDS = 2.0


def site_view(poses: Floats) -> dict[str, Any] | None:
    """The view that holds all (n, 3) `poses`, or None if the site is too large for one."""
    low, high = poses[:, :2].min(axis=0) - MARGIN, poses[:, :2].max(axis=0) + MARGIN
    scale, (x, y) = min(VIEW_PIXELS / (high - low)), (low + high) / 2
    return {"X": float(x), "Y": float(y), "Scale": float(scale)} if scale >= MIN_SCALE else None


class RvizOpener(Node):
    """Becomes RViz, showing the whole site, or else following the robot.

    For that moment it bears the `name` of the node to be watched, and so gets the same parameters.
    """

    def __init__(self, name: str, config: Path, has_map: bool) -> None:
        super().__init__(name, start_parameter_services=False, **NODE_OPTIONS)
        settings = given_settings(self, "recording", "node")
        self._config = yaml.safe_load(config.read_text())
        self._history = RobotFeed(self, settings.recording).history
        self._view = None
        if has_map or settings.node.extend:
            with suppress(InputError, OSError):  # The watched node says what is wrong with it.
                self._view = site_view(load_map(map_path(settings.node.map_file)).poses)
        # Unless it is set, the base frame is known only from tf.
        every(self, 0.01 if self._view else TF_DISCOVERY_SECONDS, self._open)

    def _open(self) -> NoReturn:
        manager = self._config["Visualization Manager"]
        manager["Global Options"]["Fixed Frame"] = self._history.global_frame
        manager["Views"]["Current"].update(self._view or {"Target Frame": self._history.base_frame})
        with tempfile.NamedTemporaryFile("w", suffix=".rviz", delete=False) as file:
            yaml.safe_dump(self._config, file)
        program = shutil.which("rviz2")
        if program is None:
            raise InputError("rviz2 is not installed")
        self.destroy_node()
        rclpy.shutdown()
        ros_arguments = sys.argv[sys.argv.index("--ros-args") :] if "--ros-args" in sys.argv else []
        os.execv(program, [program, "-d", file.name, *ros_arguments])
