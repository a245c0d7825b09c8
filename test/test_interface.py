"""The names at the package's top level, used as docs/python.md shows them."""

import math
import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from small_world import repeat_frames, tour_frames

import appearance_loc
from appearance_loc import (
    Frame,
    InputError,
    Localizer,
    Pose,
    Status,
    Tracker,
    build_map,
    extend_map,
    extend_map_file,
    load_map,
    save_map,
)
from appearance_loc.recordings.bag.writer import write_bag
from appearance_loc.recordings.given_frames import drive_of

TESTS = Path(__file__).parent
STORED, POSE_OF_THE_FRAME = TESTS / "mapping/stored", (1.699, 2.114, 0.480)
GREY = np.zeros((4, 8), np.uint8)


@pytest.fixture(scope="module")
def map():
    return load_map(STORED / "format-2.alm")


@pytest.fixture(scope="module")
def picture():
    return cv2.imread(str(STORED / "frame.jpg"))


def test_every_public_name_exists_and_no_other():
    assert all(callable(getattr(appearance_loc, name)) for name in appearance_loc.__all__)
    assert not hasattr(appearance_loc, "MapWriter")


@pytest.mark.parametrize(
    "convert",
    [
        lambda bgr: bgr,
        lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY),
        lambda bgr: cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA),
        lambda bgr: bgr[..., 1:2],
        lambda bgr: bgr[..., ::-1],
        np.asfortranarray,
        lambda bgr: np.frombuffer(bgr.tobytes(), np.uint8).reshape(bgr.shape),
        lambda bgr: np.frombuffer(bgr[..., 1].tobytes(), np.uint8).reshape(bgr.shape[:2]),
    ],
)
def test_any_usual_array_is_placed(map, picture, convert):
    image = convert(picture)
    for estimate in Localizer(map).locate(Frame(image)), Tracker(map).update(image):
        assert estimate.pose == pytest.approx(POSE_OF_THE_FRAME, abs=0.03)
    assert Localizer(map).locate(image).status is Status.OK


def test_a_tracker_takes_tuples_and_a_localizer(map, picture):
    tracker = Tracker(Localizer(map))
    tracker.hint(POSE_OF_THE_FRAME, np.eye(3))
    estimates = [tracker.update(Frame(picture, stamp=n, odometry=(5, 6, 1))) for n in range(3)]
    assert estimates[-1].status is Status.OK


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"image": GREY / 255}, "uint8, from 0 to 255, and not float64"),
        ({"image": GREY.ravel()}, "not (32,)"),
        ({"image": GREY[:0]}, "not (0, 8)"),
        ({"image": np.stack([GREY] * 3)}, "not (3, 4, 8)"),
        ({"image": "a.jpg"}, "NumPy array"),
        ({"name": (1, 2, 3)}, "by keyword"),
        ({"stamp": "noon"}, "seconds"),
        ({"pose": (1, 2, 3, 4)}, "pose must be (x, y, yaw)"),
        ({"pose": (1, math.inf, 3)}, "pose must be"),
        ({"pose": np.eye(3)}, "pose must be"),
        ({"odometry": (1, 2)}, "odometry must be"),
        ({"mount": 0.5}, "mount must be"),
    ],
)
def test_a_wrong_frame_is_refused_with_the_cause(given, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        Frame(**{"image": GREY} | given)


def test_plain_numbers_become_poses():
    frame = Frame(GREY, pose=[1, 2], odometry=np.arange(3), mount=(math.nan, 0, 0))
    assert frame.pose[:2] == (1, 2) and math.isnan(frame.pose.yaw)
    assert frame.odometry.compose(Pose()) == (0, 1, 2)
    assert frame.mount is None


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda map: Localizer(map).locate(None), "image is None"),
        (lambda map: Tracker("site.alm"), "from build_map or load_map"),
        (lambda map: Tracker(map, max_sped=1), "max_speed"),
        (lambda map: Localizer(map, keyframe_spacing=1), "no effect"),
        (lambda map: build_map([]), "too few frames"),
        (lambda map: build_map([GREY] * 9), "nothing gives the scale"),
        (lambda map: extend_map(map, "absent"), "does not exist"),
    ],
)
def test_a_mistake_is_an_input_error(map, call, cause):
    with pytest.raises(InputError, match=cause):
        call(map)


def test_saving_keeps_an_earlier_map_and_spares_other_files(map, tmp_path):
    assert save_map(map, str(tmp_path / "site.alm")) is None
    assert load_map(save_map(replace(map, pose_error=1.0), tmp_path / "site.alm")).pose_error < 1
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="is not a map"):
        save_map(map, tmp_path / "notes")


def test_a_generator_is_read_once_though_it_fills_the_same_array():
    def camera(image):
        for number in range(4):
            image[:] = number
            yield Frame(image, stamp=number / 4, odometry=(number, 0, 0))

    drive = drive_of(camera(GREY.copy()))
    assert [(f.name, f.image.grey().max()) for f in drive.frames()] == [
        (str(n), n) for n in range(4)
    ]
    late = list(drive.frames(delay=0.125))[2]
    assert (late.stamp, late.odometry.x) == pytest.approx((0.375, 1.5))


@pytest.mark.slow
def test_bare_frames_make_a_map_and_extend_it(tmp_path):
    def bare(frames):
        return (Frame(each.image.grey(), pose=tuple(each.pose)) for each in frames)

    first = build_map(bare(tour_frames()[:25]), mirrored=False)
    save_map(first, tmp_path / "site.alm")
    extend_map_file(tmp_path / "site.alm", bare(tour_frames()[18:40]))
    extended, frame = load_map(tmp_path / "site.alm"), tour_frames()[37]
    assert len(extended.drives) == len(list(tmp_path.iterdir())) == 2
    assert Localizer(extended).locate(frame.image.grey()).pose.distance_to(frame.pose) < 0.05


@pytest.mark.slow
def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("demo").mkdir()
    write_bag(Path("demo/mapping_drive"), tour_frames()[:40])
    write_bag(Path("demo/second_drive"), repeat_frames()[2:10])
    (example,) = re.findall(r"```python(.*?)```", (TESTS / "../docs/python.md").read_text(), re.S)
    exec(example, {})
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 9 and lines[0].startswith("ok Pose(") and lines[-1].startswith("ok Pose(")
