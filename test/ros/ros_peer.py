"""The other side of a node under test: starts the real executable and talks to it over topics."""

import itertools
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile

CHECKOUT = Path(__file__).resolve().parents[2]
TIMEOUT = 300.0
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
GLOBAL_TOPICS = ("tf", "tf_static", "clock", "diagnostics")
ONLY_FROM_PIP = ("rosbags", "lz4")
_numbers = itertools.count()


@cache
def start_ros():
    """Join a domain of this run's own, on loopback, even when not started by `make test`.

    The cached node stays in it: Fast DDS can crash while it takes down a process's last node.
    """
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(CHECKOUT / "test/ros_env/loopback.xml")
    os.environ["ROS_DOMAIN_ID"] = str(1 + os.getpid() % 100)
    rclpy.init(signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    return rclpy.create_node("test_run")


def as_dictionary(status):
    values = {each.key: each.value for each in status.values}
    return values | {"message": status.message, "level": status.level, "name": status.name}


class Executable:
    """An installed program. It runs the checkout's code, whose kernels the tests have compiled."""

    def __init__(self, command, folder, without=()):
        """It cannot import the packages in `without`, nor those that rosdep does not install."""
        self._log = folder / f"node-{next(_numbers)}.log"
        absent = self._log.with_suffix(".absent")
        absent.mkdir()
        for name in (*ONLY_FROM_PIP, *without):
            (absent / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
        command = [Path(sys.executable).with_name(command[0]), *command[1:]]
        path = os.pathsep.join(map(str, [absent, CHECKOUT]))
        environment = os.environ | {"PYTHONPATH": path, "ROS_LOG_DIR": str(folder)}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, stdout=log, stderr=log, env=environment
            )

    @property
    def log(self):
        return self._log.read_text()

    def children(self):
        threads = Path(f"/proc/{self.process.pid}/task")
        return [int(pid) for file in threads.glob("*/children") for pid in file.read_text().split()]

    def exit_code(self):
        return self.process.wait(TIMEOUT)

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.exit_code()

    def stop(self):
        """Gently if possible, since a killed node leaves its shared memory behind."""
        with suppress(subprocess.TimeoutExpired):
            self.interrupt()
        self.process.kill()
        self.process.wait()


class Peer:
    """Has a namespace of its own, which also holds its nodes' tf, clock and diagnostics."""

    def __init__(self, folder):
        start_ros()
        self.folder = folder
        self.namespace = f"/robot{next(_numbers)}"
        self.node = rclpy.create_node("peer", namespace=self.namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.executables = []
        self._clients = {}
        self._reports = self.listen(DiagnosticArray, "diagnostics")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for executable in self.executables:
            executable.stop()
            print(f"{executable.log}exit code {executable.process.returncode}")
        self._executor.shutdown()
        self.node.destroy_node()

    def start(self, name, arguments=(), without=(), **parameters):
        file = self.folder / f"parameters-{next(_numbers)}.yaml"
        values = {key: str(v) if isinstance(v, Path) else v for key, v in parameters.items()}
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": values}}))
        command = [name, "--ros-args", "--params-file", file]
        for rule in (f"__ns:={self.namespace}", *(f"/{each}:={each}" for each in GLOBAL_TOPICS)):
            command += ["-r", rule]
        self.executables.append(Executable([*command, *arguments], self.folder, without))
        return self.executables[-1]

    def listen(self, kind, topic, qos=1000):
        """A list that fills with the topic's messages while this peer waits."""
        messages = []
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), qos)
        return messages

    def wait(self, condition, meanwhile=lambda: None):
        """Spin until `condition()` is true, and return its value. Calls `meanwhile` at 5 Hz."""
        deadline, due = time.monotonic() + TIMEOUT, 0.0
        while not (value := condition()):
            assert time.monotonic() < deadline, "gave up waiting"
            assert all(
                each.process.returncode is not None or each.process.poll() is None
                for each in self.executables
            ), "a node has died"
            if time.monotonic() > due:
                meanwhile()
                due = time.monotonic() + 0.2
            self._executor.spin_once(timeout_sec=0.02)
        return value

    def exit_code_of(self, executable):
        """Serves this peer's topics and services until `executable` has ended."""
        self.executables.remove(executable)
        try:
            self.wait(lambda: executable.process.poll() is not None)
        finally:
            self.executables.append(executable)
        return executable.process.returncode

    def wait_until_known(self):
        """Nodes discover readers in order: one that reaches a new reader knows all earlier ones."""
        names = set()
        newest = self.node.create_subscription(
            DiagnosticArray, "diagnostics", lambda report: names.add(report.status[0].name), 10
        )
        alive = sum(each.process.returncode is None for each in self.executables)
        self.wait(lambda: len(names) >= alive)
        self.node.destroy_subscription(newest)

    def ask(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            self.wait(self._clients[service].service_is_ready)
            self.wait_until_known()  # Else the reply can be lost.
        return self._clients[service].call_async(kind.Request(**fields))

    def call(self, kind, service, **fields):
        answer = self.ask(kind, service, **fields)
        self.wait(answer.done)
        return answer.result()

    def diagnosis(self, condition=lambda report: True, meanwhile=lambda: None):
        """The first new report that meets `condition`, as a dictionary."""
        self._reports.clear()

        def fitting():
            while self._reports:
                (report,) = map(as_dictionary, self._reports.pop(0).status)
                if condition(report):
                    return report
            return None

        return self.wait(fitting, meanwhile)

    def explanation(self, words, meanwhile=lambda: None):
        return self.diagnosis(lambda report: words in report["message"], meanwhile)
