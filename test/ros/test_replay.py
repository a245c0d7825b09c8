"""How a launched bag is played."""

import subprocess
import sys

import pytest
from ros_peer import CHECKOUT

from appearance_loc.errors import InputError
from appearance_loc.ros.replay import number_argument, player_command


def test_the_clock_never_steps_back_at_the_start():
    command = player_command("my bag", {"/image"}, 2.0, "", "")

    assert command[:4] == ["ros2", "bag", "play", "my bag"]
    assert "--start-paused" in command and "--delay" not in command


def test_there_is_always_exactly_one_clock():
    assert "--clock" in player_command("bag", {"/image"}, 1.0, "", "")
    assert "--clock" not in player_command("bag", {"/image", "/clock"}, 1.0, "", "")


@pytest.mark.parametrize("namespace", ["a", "/a", "/a/"])
def test_tf_is_moved_into_the_namespace_wherever_it_was_recorded(namespace):
    command = player_command("bag", set(), 1.0, namespace, "/recorded")

    assert {"/tf:=/a/recorded/tf", "/a/tf:=/a/recorded/tf"} <= set(command)


def test_a_delay_may_be_zero_and_a_rate_may_not():
    assert number_argument("bag_delay", "0", allow_zero=True) == 0
    with pytest.raises(InputError, match="bag_rate:=0"):
        number_argument("bag_rate", "0")


@pytest.mark.parametrize("text", ["-1", "soon", "nan", "inf", ""])
def test_a_bad_number_is_named(text):
    with pytest.raises(InputError, match=f"bag_delay:={text} "):
        number_argument("bag_delay", text, allow_zero=True)


def test_the_launch_process_needs_none_of_the_libraries():
    command = [sys.executable, "-S", "-c", "import appearance_loc.ros.replay"]
    assert subprocess.run(command, cwd=CHECKOUT).returncode == 0
