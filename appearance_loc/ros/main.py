"""The executables: how a node's process starts and ends."""

import importlib
import os
import signal
import sys
import threading
from typing import NoReturn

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
    _exit(_run("localization.node", "LocalizationNode", threading.Event()))


def mapping_node() -> None:
    _exit(_run("mapping.node", "MappingNode", threading.Event()))


def when_ready() -> None:
    """`when_ready NODE -- COMMAND...` becomes the command, once that node takes frames."""
    if "--" not in sys.argv[2:-1]:
        sys.exit("Usage: when_ready NODE -- COMMAND...")
    end, stop = sys.argv.index("--"), threading.Event()
    command = sys.argv[end + 1 :]
    del sys.argv[end:]  # ROS would take the command's remappings for its own.
    _run("readiness", "Waiter", stop)
    if not stop.is_set():
        os.execvp(command[0], command)


def _run(module: str, class_name: str, stop: threading.Event) -> int:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    # Libraries size their thread pools as they load, so everything else is imported after this.
    os.environ.update(dict.fromkeys(THREAD_POOL_SIZES, "1"))
    return _spin(getattr(importlib.import_module(f"appearance_loc.ros.{module}"), class_name), stop)


def _exit(code: int) -> NoReturn:
    sys.stdout.flush()
    # A normal exit would wait for a worker that is still compiling kernels.
    os._exit(code)


def _spin(node_class: type, stop: threading.Event) -> int:
    """Run the node until it is stopped or calls `sys.exit()`. Returns the exit code."""
    import cv2
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    from appearance_loc.ros.worker import every

    cv2.setNumThreads(1)
    # rclpy's own handlers would shut ROS down under a callback that is still publishing.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = rclpy.get_global_executor()
    node = None
    try:
        node = node_class()
        executor.add_node(node)
        every(node, STOP_CHECK_PERIOD, lambda: None)  # Wakes the loop below.
        while not stop.is_set():
            executor.spin_once()
    except InputError as error:
        rclpy.logging.get_logger("appearance_loc").fatal(str(error))
        return 1
    except SystemExit as request:
        return int(request.code or 0)
    finally:
        if node is not None:
            node.destroy_node()
        rclpy.shutdown()
    return 0
