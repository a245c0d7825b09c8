import tracemalloc

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from shared_data import shared

from appearance_loc.cli.main import main
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.papers.background import export, model
from appearance_loc.recordings.bag.writer import write_bag
from benchmarks.papers_2002 import dwell_errors

pytestmark = pytest.mark.slow


def scene(count=16, size=(128, 96)):
    """BGR frames of an empty room in fading light; the same with a red walker; and its masks."""
    random, (width, height) = np.random.default_rng(0), size
    wall = cv2.GaussianBlur(random.uniform(20, 220, (height, width, 3)), (3, 3), 0)
    light = np.linspace(1, 0.7, count)[:, None, None, None]
    empty = np.uint8(wall * light + random.normal(0, 1, (count, *wall.shape)))
    busy, masks = empty.copy(), np.zeros(empty.shape[:3], bool)
    for index, mask in enumerate(masks):
        left = index * 5 % 14 * width // 16
        mask[height // 4 : -height // 4, left : left + width // 8] = True
    busy[masks] = (0, 0, 255)
    return empty, busy, masks


def saved(folder, pictures):
    folder.mkdir()
    for index, picture in enumerate(pictures):
        cv2.imwrite(str(folder / f"{index:06d}.png"), picture)
    return folder


def run(recording, output):
    return CliRunner().invoke(main, ["background", str(recording), "-o", str(output)])


def assert_separated(output, empty, masks, tolerance=2.0):
    clean, found = (
        np.array(
            [
                cv2.imread(str(output / f"{i:06d}{end}"), cv2.IMREAD_UNCHANGED)
                for i in range(len(empty))
            ]
        )
        for end in (".png", ".mask.png")
    )
    assert np.abs(clean - empty.astype(float))[masks].mean() < tolerance
    assert np.abs(clean - empty.astype(float))[~masks].mean() < tolerance
    assert set(np.unique(found)) == {0, 255}
    assert np.sum((found > 0) & masks) / np.sum((found > 0) | masks) > 0.8


def test_large_frames_come_out_sharp_and_in_colour(tmp_path, caplog):
    empty, busy, masks = scene(size=(401, 303))
    assert run(saved(tmp_path / "in", busy), tmp_path / "new" / "out").exit_code == 0
    assert_separated(tmp_path / "new" / "out", empty, masks)
    assert not caplog.messages


def test_a_bag(tmp_path):
    empty, busy, masks = scene()
    write_bag(tmp_path / "bag", [Frame(ArrayImage(p), stamp=1.0 + i) for i, p in enumerate(busy)])
    assert run(tmp_path / "bag", tmp_path / "out").exit_code == 0
    assert_separated(tmp_path / "out", empty, masks, tolerance=8)


def test_a_video_longer_than_what_is_learnt_from(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "LEARNING_FRAMES", 14)
    empty, busy, masks = scene(40)
    video = cv2.VideoWriter(
        str(tmp_path / "in.avi"), cv2.VideoWriter_fourcc(*"FFV1"), 10, (128, 96)
    )
    for picture in busy:
        video.write(picture)
    video.release()
    assert run(tmp_path / "in.avi", tmp_path / "out").exit_code == 0
    assert_separated(tmp_path / "out", empty, masks)


def test_memory_does_not_grow_with_the_number_of_large_frames(monkeypatch):
    monkeypatch.setattr(model, "LEARNING_PIXELS", 32)
    pictures, peaks = list(scene(8, (400, 300))[1]), []
    for repeats in (1, 8):
        tracemalloc.start()
        model.Background(lambda repeats=repeats: (p.copy() for p in pictures * repeats), axes=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_a_view_that_never_changes_is_its_own_background(tmp_path):
    picture = scene()[0][0]
    assert run(saved(tmp_path / "in", [picture] * 6), tmp_path / "out").exit_code == 0
    assert np.array_equal(cv2.imread(str(tmp_path / "out" / "000003.png")), picture)
    assert not cv2.imread(str(tmp_path / "out" / "000003.mask.png")).any()


def test_a_damaged_frame_is_skipped_and_counted(tmp_path, caplog):
    (saved(tmp_path / "in", scene()[1]) / "000003.png").write_bytes(b"cut")
    assert "Wrote 15" in run(tmp_path / "in", tmp_path / "out").output
    assert "skipped 1 of 16" in caplog.text
    assert not list((tmp_path / "out").glob("000003*"))


def test_a_moving_camera_is_pointed_out(tmp_path, caplog):
    pictures = [np.roll(scene()[0][0], 2 * step, axis=1) for step in range(16)]
    run(saved(tmp_path / "in", pictures), tmp_path / "out")
    assert "seems to move" in caplog.text


def test_a_late_failure_leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "LEARNING_FRAMES", 6)
    folder = saved(tmp_path / "in", scene()[1])
    (folder / "000014.png").write_bytes(b"\0\0\0\1")
    assert "H.264" in run(folder, tmp_path / "out").output
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize("size", [(128, 20), (64, 48)])
def test_a_frame_of_another_size_is_skipped_and_named(tmp_path, size, caplog):
    pictures = list(scene()[1])
    pictures[0] = cv2.resize(pictures[0], size)
    assert "Wrote 15 " in run(saved(tmp_path / "in", pictures), tmp_path / "out").output
    assert caplog.text.count("000000.png: it is") == 1


def test_earlier_results_are_replaced_but_the_recording_is_not(tmp_path):
    folder = saved(tmp_path / "in", scene()[1])
    before = (folder / "000000.png").read_bytes()
    assert [run(folder, tmp_path / "out").exit_code for _ in range(2)] == [0, 0]
    (folder / "poses.csv").write_text("image\n" + "".join(f"{i:06d}.png\n" for i in range(16)))
    for index in range(16):
        (folder / f"{index:06d}.mask.png").write_bytes(before)
    assert "holds the recording" in run(folder, folder).output
    assert "is not a background" in run(folder, saved(tmp_path / "other", scene()[0])).output
    assert (folder / "000000.png").read_bytes() == before


@pytest.mark.parametrize(
    ("count", "extra", "output", "message"),
    [
        (4, None, "out", "too few frames"),
        (8, "000001.jpg", "out", "would both write 000001"),
        (8, None, "in/000001.png/out", "not a folder"),
    ],
)
def test_refusals(tmp_path, count, extra, output, message):
    folder = saved(tmp_path / "in", scene(count)[1])
    if extra:
        cv2.imwrite(str(folder / extra), scene()[1][0])
    result = run(folder, tmp_path / output)
    assert result.exit_code == 1
    assert message in result.output


def test_the_rendered_house_comes_out_far_cleaner_than_with_pca():
    ours, plain = dwell_errors(shared("house/dwell"), shared("house/dwell-empty"))
    assert np.all(plain / ours > [4, 8])
