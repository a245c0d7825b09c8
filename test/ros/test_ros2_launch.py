"""The launch files under ROS's own tools. These run only in a sourced ROS 2 workspace."""

import os
import shutil
import signal
import subprocess

import pytest
from ros_peer import TIMEOUT, start_ros

from appearance_loc.mapping.map_file import load_map
from appearance_loc.recordings.bag.writer import write_bag

pytestmark = pytest.mark.skipif(
    not shutil.which("ros2"), reason="needs `ros2 launch` and `ros2 bag`"
)


@pytest.fixture(scope="module")
def bag(first_drive, tmp_path_factory):
    path = tmp_path_factory.mktemp("bags") / "first drive"
    write_bag(path, first_drive)
    return path


@pytest.fixture
def launch(tmp_path, bag):
    """Runs a launch file until it ends by itself. Gives its exit code and its lines."""
    start_ros()

    def run(name, **arguments):
        arguments = {"bag": bag, "bag_delay": 0, "bag_rate": 4} | arguments
        command = ["ros2", "launch", "appearance_loc", f"{name}.launch.xml"]
        command += [f"{key}:={value}" for key, value in arguments.items()]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **options) as process:
            try:
                output, _ = process.communicate(timeout=TIMEOUT)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGINT)
        print(output)
        return process.returncode, output.splitlines()

    return run


@pytest.mark.parametrize("namespace", ["/", "robot"])
def test_a_bag_is_mapped_without_a_delay(launch, tmp_path, namespace):
    code, _ = launch("mapping", map="site.alm", namespace=namespace, image_topic="/image")

    assert code == 0
    assert len(load_map(tmp_path / "site.alm").poses) > 10


@pytest.mark.parametrize("name", ["mapping", "localization"])
@pytest.mark.parametrize("wrong", ["bag:=absent", "bag:=.", "bag_rate:=0", "bag_delay:=-1"])
def test_a_wrong_argument_starts_nothing(launch, tmp_path, name, wrong):
    code, lines = launch(name, **dict([wrong.split(":=")]))

    assert code == 1 and wrong in lines[-1]
    assert list(tmp_path.iterdir()) == []


def test_a_player_that_fails_ends_the_launch(launch, tmp_path, bag):
    (tmp_path / "damaged").mkdir()
    shutil.copy(bag / "metadata.yaml", tmp_path / "damaged")

    assert launch("mapping", bag="damaged")[0] == 1
    assert list(tmp_path.glob("drive-*")) == []


def test_a_wrong_map_plays_nothing(launch):
    code, lines = launch("localization", map="absent.alm")

    assert code == 1
    assert any("failed" in line and "absent.alm" in line for line in lines)
    assert not any("Resuming" in line for line in lines)


def test_a_wrong_image_topic_is_the_last_line(launch):
    code, lines = launch("mapping", image_topic="/camera")

    assert code == 1
    assert "no publisher on /camera; these would fit: /image" in lines[-1]
