"""The executables: how a node's process starts and ends."""

import importlib
import itertools
import os
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from appearance_loc.errors import InputError

STOP_CHECK_PERIOD = 0.25
THREAD_POOL_SIZES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def localization_node() -> None:
    _run("localization.node", "LocalizationNode")


def mapping_node() -> None:
    _run("mapping.node", "MappingNode")


def occupancy_loader() -> None:
    _run("occupancy", "OccupancyLoader")


def when_ready() -> None:
    name, delay = _arguments("NODE", "DELAY")
    _run("readiness", "ReplayStarter", name, float(delay))


def open_rviz() -> None:
    name, config, view = _arguments("NODE", "CONFIG", "site|robot")
    _run("rviz_view", "RvizOpener", name, Path(config), view == "site")


def _arguments(*names: str) -> list[str]:
    given = list(itertools.takewhile(lambda each: each != "--ros-args", sys.argv[1:]))
    if len(given) != len(names):
        sys.exit(f"Usage: {Path(sys.argv[0]).name} {' '.join(names)}")
    return given


def _run(module: str, class_name: str, *arguments: object) -> NoReturn:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # Libraries size their thread pools as they load, so everything else is imported after this.
    os.environ.update(dict.fromkeys(THREAD_POOL_SIZES, "1"))
    node_class = getattr(importlib.import_module(f"appearance_loc.ros.{module}"), class_name)
    code = _spin(partial(node_class, *arguments), stop)
    sys.stdout.flush()
    # A normal exit would wait for a worker that is still compiling kernels.
    os._exit(code)


def _spin(make_node: Callable[[], Any], stop: threading.Event) -> int:
    """Run the node until it is stopped or calls `sys.exit()`. Returns the exit code.

    A node's `close` runs only if it was fully built. Newer rclpy calls `destroy_node` regardless.
    """
    import cv2
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from appearance_loc.ros.worker import every

    cv2.setNumThreads(1)
    # rclpy's own handlers would shut ROS down under a callback that is still publishing.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = rclpy.get_global_executor()
    try:
        node = make_node()
        try:
            executor.add_node(node)
            every(node, STOP_CHECK_PERIOD, lambda: None)  # Wakes the loop below.
            while not stop.is_set():
                executor.spin_once()
        finally:
            if hasattr(node, "close"):
                node.close()
            node.destroy_node()
    except (InputError, SystemExit) as end:
        outcome = end.code if isinstance(end, SystemExit) else str(end)
        if not isinstance(outcome, str):
            return outcome or 0
        rclpy.logging.get_logger("appearance_loc").fatal(outcome)
        return 1
    finally:
        rclpy.try_shutdown()
    return 0
