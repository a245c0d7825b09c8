import re

import pytest

from appearance_loc.errors import InputError
from appearance_loc.settings.file import MAX_FILE_BYTES, read_settings_file

PLAIN = "image_topic: /cam\ncamera_delay: 0.25\ninitial_pose.x: 1\n"


def section(node, lines):
    return f"{node}:\n  ros__parameters:\n" + "".join(
        f"    {line}\n" for line in lines.splitlines()
    )


@pytest.fixture
def read(tmp_path):
    def values_of(text):
        (tmp_path / "robot.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_settings_file(tmp_path / "robot.yaml")

    return values_of


FORMS = {
    "plain": PLAIN,
    "from Windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "from a web page": section("/**", PLAIN).replace(" ", "\u00a0"),
    "UTF-16": PLAIN.encode("utf-16"),
    "grouped": "recording: {image_topic: /cam}\ncamera_delay: 25e-2\ninitial_pose: {x: 1}",
    "any node": section("my_localizer", PLAIN + "use_sim_time: true"),
    "namespaced": section("/robot/localization", PLAIN) + section("planner", "speed: 3"),
    "wildcard": section("mapping", PLAIN) + section("/**", "image_topic: other"),
    "Nav2": section("amcl", PLAIN + "alpha1: 0.2\nscan_topic: scan") + section("bt", "a: [1]"),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_values(read, text):
    assert read(text) == {"image_topic": "/cam", "camera_delay": 0.25, "initial_pose.x": 1}


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", section("/**", "")])
def test_an_empty_file_changes_nothing(read, text):
    assert read(text) == {}


def test_text_is_not_guessed_at(read):
    assert read("base_frame_id: 010\nodom_frame_id: no") == {
        "base_frame_id": "010",
        "odom_frame_id": "no",
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            PLAIN + "mirored: true",
            "line 4: there is no setting 'mirored'; the nearest is 'mirrored'",
        ),
        (section("amcl", "mirored: true"), "line 3: there is no setting 'mirored'"),
        (PLAIN + "camera_delay: 0.5", "line 4: camera_delay was already set to 0.25"),
        (PLAIN + "mirrored: maybe", "line 4: setting mirrored must be true or false"),
        (PLAIN + "\tmirrored: true", "line 4: not valid YAML"),
        (section("/**", PLAIN).replace("  ", "\t"), "use spaces in place of tabs"),
        ("image_topic = /cam", "'name: value'"),
        (b"\xff\xd8\xff\xe0", "not YAML text"),
        ("a: &a {b: *a}", "over 10000 entries"),
        ("[" * 5000, "not YAML text"),
        ("#" * (MAX_FILE_BYTES + 1), "larger than"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_file_names_the_line_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(text)
