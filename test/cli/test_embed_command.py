import json
import shutil
import sys

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from shared_data import shared

from appearance_loc.cli.main import main
from appearance_loc.evaluation.simulation import Building, SimulatedDrive, routes, save_folder
from appearance_loc.papers.embeddings import samples
from appearance_loc.papers.embeddings.vlad import WORDS, vlad

BUILDING = Building(0, rooms=1)
GRID = routes.grid(BUILDING, shape=(9, 7))
GRID[:, 2] = np.random.default_rng(0).uniform(-np.pi, np.pi, len(GRID))


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("embed") / "grid"
    save_folder(SimulatedDrive(BUILDING, GRID, width=256), folder)
    return folder


def run(*arguments):
    return CliRunner().invoke(main, ["embed", *map(str, arguments)])


def figures(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout[result.stdout.index("{") :])  # old clicks mix in stderr


@pytest.mark.parametrize("descriptors", ["grey", "edges"])
@pytest.mark.slow
def test_a_grid_with_random_headings_is_recovered(grid, descriptors):
    results = figures(grid, "--descriptors", descriptors)
    assert list(results) == ["pca", "mds", "lle", "isomap"]
    assert all(len(each["correlation"]) == 2 and each["seconds"] > 0 for each in results.values())
    assert min(results["isomap"]["correlation"]) > 0.95


def test_a_slanting_line_has_one_axis_and_a_plot(tmp_path):
    line = routes.line(BUILDING, length=1.5, frames=40)
    line[:, 1] += np.linspace(-0.4, 0.4, 40)
    save_folder(SimulatedDrive(BUILDING, line, width=256), tmp_path / "line")
    (correlation,) = figures(tmp_path / "line", "--plot", tmp_path / "a.png")["isomap"][
        "correlation"
    ]
    assert correlation > 0.99
    assert cv2.imread(str(tmp_path / "a.png")).std() > 10


def test_positions_take_no_part_in_the_main_figure(grid, tmp_path):
    np.save(tmp_path / "noise.npy", np.random.default_rng(0).normal(size=(len(GRID), 50)))
    results = figures(grid, "--descriptors", tmp_path / "noise.npy")
    assert max(max(each["correlation"]) for each in results.values()) < 0.45
    assert max(results["isomap"]["correlation_pruned_by_poses"]) > 0.6


def test_rows_stay_with_their_frames_when_a_long_recording_is_thinned(grid, tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "MAX_FRAMES", 40)
    np.save(tmp_path / "true.npy", GRID[:, :2] * 1e200)
    result = run(grid, "--descriptors", tmp_path / "true.npy", "--plot", tmp_path / "a.svg")
    assert "32 of 63 frames" in result.output
    assert "pca     1.000, 1.000" in result.output


def test_a_damaged_frame_is_skipped(grid, tmp_path, caplog):
    copy = shutil.copytree(grid, tmp_path / "copy")
    (copy / "00020.jpg").write_bytes(b"cut")
    assert min(figures(copy)["isomap"]["correlation"]) > 0.95
    assert "skipped 1 of 63" in caplog.text


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((62, 4)), "needs 63 rows"),
        (np.ones((63, 0)), "needs 63 rows"),
        (np.full((63, 4), "a"), "real numbers"),
        (np.full((63, 4), None), "not a whole .npy"),
        (np.where(np.arange(63)[:, None] == 7, np.nan, 1), "row 7"),
    ],
)
def test_unusable_descriptors_are_named(grid, tmp_path, array, message):
    np.save(tmp_path / "bad.npy", array)
    result = run(grid, "--descriptors", tmp_path / "bad.npy")
    assert result.exit_code == 1
    assert message in result.output


@pytest.mark.parametrize("length", [0, 5, 40, 200])
def test_a_descriptor_file_that_is_cut_short_is_named(grid, tmp_path, length):
    path = tmp_path / "cut.npy"
    np.save(path, GRID)
    path.write_bytes(path.read_bytes()[:length])
    assert "not a whole .npy" in run(grid, "--descriptors", path).output


@pytest.mark.parametrize(
    ("route", "message"), [(GRID[:5], "too few"), (GRID[[0] * 12], "never move")]
)
def test_recordings_that_cannot_tell_are_refused(tmp_path, route, message):
    save_folder(SimulatedDrive(BUILDING, route, width=256), tmp_path / "in")
    assert message in run(tmp_path / "in").output


def test_options_that_cannot_work_are_refused(grid, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "[descriptors]" in run(grid, "--descriptors", "vlad").output
    assert "grey, edges, vlad or" in run(grid, "--descriptors", "netvlad").output
    assert ".png, .svg, .pdf" in run(grid, "--plot", "plot.txt").output


def test_vlad_forgets_the_order_of_patches_and_keeps_their_content():
    random = np.random.default_rng(0)
    first, other = random.normal(size=(2, 200, 8))
    vectors = vlad([first, first[::-1], other])
    assert vectors.shape == (3, 8 * WORDS)
    assert vectors[0] @ vectors[1] == pytest.approx(1, abs=1e-5)
    assert vectors[0] @ vectors[2] < 0.5


@pytest.mark.slow
def test_the_rendered_house_grid_is_recovered():
    assert min(figures(shared("house/grid"))["isomap"]["correlation"]) >= 0.93
