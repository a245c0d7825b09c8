"""No command writes over an input, or over anything but an earlier output of the same kind."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from small_world import building

from appearance_loc.calibration.export import PICTURE
from appearance_loc.cli.demo import SUMMARY
from appearance_loc.cli.main import main
from appearance_loc.errors import InputError
from appearance_loc.evaluation.demo.drives import claim
from appearance_loc.evaluation.simulation import SimulatedDrive, routes, save_folder
from appearance_loc.mapping.map_file import MAP
from appearance_loc.papers.embeddings.plot import plot_kind
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.bag.writer import write_bag
from appearance_loc.recordings.trajectory_file import CSV_HEADER, trajectory_kind
from appearance_loc.ros.mapping.build import MapBuild
from appearance_loc.settings import Settings

pytestmark = pytest.mark.slow

INPUT, FOREIGN, JOINS = "it is an input", "it exists, and is not", "part of the recording"


def run(arguments):
    return CliRunner().invoke(main, arguments.split(), catch_exceptions=False)


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outputs")
    save_folder(SimulatedDrive(building(), routes.tour(building())[:14]), folder / "drive")
    assert run(f"map {folder}/drive -o {folder}/site.alm").exit_code == 0
    write_bag(folder / "bag", open_recording(folder / "drive").frames())
    shutil.copytree(folder / "drive", folder / "other")
    shutil.copytree(folder / "drive", folder / "images", ignore=shutil.ignore_patterns("*.csv"))
    (folder / "drive/00013.jpg").unlink()
    (folder / "drive/00012.jpg").write_bytes(b"")
    (folder / "robot.yaml").write_text("mirrored: false\n")
    (folder / "empty.yaml").touch()
    (folder / "truth.tum").write_text("1.000000" + " 0.000000000" * 6 + " 1.000000000\n")
    (folder / "labelled").mkdir()
    for name in ("camera.png", "labelled/00000.png", "labelled/00000.mask.png"):
        Figure().savefig(folder / name)
    np.save(folder / "rows.npy", np.random.default_rng(0).normal(size=(14, 5)))
    with zipfile.ZipFile(folder / "foreign.zip", "w") as archive:
        archive.writestr("header.json", "[]")
    return folder


@pytest.fixture(autouse=True)
def here(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "copy"))
    Path("soft").symlink_to("bag/bag.db3")
    Path("hard").hardlink_to("drive/00001.jpg")
    Path("rows.png").symlink_to("rows.npy")
    Path("dangling.csv").symlink_to("images/poses.csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("map bag -o bag/bag.db3", INPUT),
        ("map bag -o bag/metadata.yaml", INPUT),
        ("map bag -o soft", INPUT),
        ("map drive -o hard", INPUT),
        ("map drive -o drive/00005.jpg", INPUT),
        ("map drive -o drive/00012.jpg", INPUT),
        ("map drive/poses.csv -o drive/00013.jpg", INPUT),
        ("map drive --config empty.yaml -o empty.yaml", INPUT),
        ("map drive --calibration-file empty.yaml -o empty.yaml", INPUT),
        ("map drive -o robot.yaml", FOREIGN),
        ("map drive -o foreign.zip", FOREIGN),
        ("map drive -o new.alm --report site.alm", FOREIGN),
        ("map drive -o other", "it is a folder"),
        ("map drive -o bag/second.db3", JOINS),
        ("map drive -o images/site.bag", JOINS),
        ("evaluate site.alm bag --report bag/bag.db3", INPUT),
        ("evaluate site.alm drive --report bag/bag.db3", FOREIGN),
        ("localize site.alm drive -o other/poses.csv", FOREIGN),
        ("localize site.alm drive -o truth.tum", FOREIGN),
        ("localize site.alm drive -o new.csv --report site.alm", INPUT),
        ("localize site.alm drive -o new.csv --report drive/00005.jpg", INPUT),
        ("localize site.alm drive -o new.csv --report robot.yaml", FOREIGN),
        ("localize site.alm drive -o images/poses.csv", JOINS),
        ("localize site.alm drive -o dangling.csv", JOINS),
        ("localize site.alm drive -o other/Poses.CSV", JOINS),
        ("localize site.alm bag -o bag/poses.csv", JOINS),
        ("camera drive", FOREIGN),
        ("camera drive --mask-file camera.png", INPUT),
        ("camera drive -o robot.yaml --force", FOREIGN),
        ("camera drive --config robot.yaml -o robot.yaml --force", INPUT),
        ("camera images -o images", JOINS),
        ("embed drive --plot camera.png", FOREIGN),
        ("embed drive --descriptors rows.npy --plot rows.png", INPUT),
        ("embed drive --plot images/plot.png", JOINS),
        ("background images -o labelled", FOREIGN),
        ("background bag -o images", JOINS),
    ],
)
def test_harm_is_refused_in_one_line(arguments, cause):
    before, result = contents(), run(arguments)
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert result.output.startswith("Error: cannot write ")
    assert cause in result.output
    assert contents() == before


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(
            "map drive -o drive/site.alm --report drive/site.html", marks=pytest.mark.slow
        ),
        "localize site.alm images -o images/located.csv",
        "localize site.alm drive -o located.tum --report drive.html",
        pytest.param("camera drive -o drive --force", marks=pytest.mark.slow),
        *(f"embed drive --descriptors rows.npy --plot plot.{end}" for end in ("png", "svg", "pdf")),
    ],
)
def test_a_command_can_be_run_again(arguments):
    for _ in range(2):
        result = run(arguments)
        assert result.exit_code == 0, result.output


def test_an_empty_file_is_filled():
    Path("made.csv").touch()
    assert run("localize site.alm drive -o made.csv").exit_code == 0
    assert Path("made.csv").read_text().startswith(CSV_HEADER)


def test_standard_output_gets_the_result_alone():
    script = "from appearance_loc.cli.main import main; main()"
    command = [sys.executable, "-c", script, "localize", "site.alm", "drive", "-o", "/dev/stdout"]
    subprocess.run([*command[:-1], "made.csv"], check=True)
    expected = Path("made.csv").read_bytes()
    assert subprocess.check_output(command) == expected
    with Path("made.csv").open("ab") as appended:
        subprocess.run(command, stdout=appended, check=True)
    assert Path("made.csv").read_bytes() == 2 * expected


def test_outputs_of_later_releases_are_known():
    with zipfile.ZipFile("new.alm", "w") as archive:
        archive.writestr("header.json", json.dumps({"format": "appearance_loc map", "version": 9}))
    Path("new.csv").write_text(f"{CSV_HEADER},more\n")
    assert MAP.recognises(Path("new.alm"))
    assert trajectory_kind(Path("new.csv")).recognises(Path("new.csv"))


def test_the_first_release_s_figures_are_known_by_their_size():
    kinds = {(12, 9.5, 100): PICTURE, (10, 5.6, 130): SUMMARY}
    kinds[15, 1.1 * 3, 110] = plot_kind(Path("old.png"))
    for (width, height, dpi), kind in kinds.items():
        Figure((width, height), dpi).savefig("old.png")
        assert [each for each in kinds.values() if each.recognises(Path("old.png"))] == [kind]


@pytest.mark.parametrize(
    "name",
    [
        "building.alm",
        "demo.png",
        "report.html",
        "mapping_drive",
        "second_drive/notes.txt",
        "second_drive/second_drive.db3",
        "second_drive/metadata.yaml",
    ],
)
def test_a_second_demo_leaves_the_user_s_files(name):
    claim(Path("demo"))
    write_bag(Path("demo/second_drive"), open_recording("other").frames())
    Path("demo", name).write_text("mine")
    before, result = contents(), run("demo")
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert name in result.output
    assert contents() == before


def test_the_mapping_node_s_build_replaces_only_a_map():
    build = MapBuild(Path("drive"), Settings())
    before = contents()
    with pytest.raises(InputError, match=FOREIGN):
        build.run(Path("robot.yaml"), print)
    assert contents() == before


def test_mapping_again_keeps_the_earlier_map_and_its_mode():
    Path("site.alm").chmod(0o640)
    before = Path("site.alm").read_bytes()
    printed = run("map other -o site.alm").stdout
    (earlier,) = Path().glob("site-*.alm")
    assert earlier.read_bytes() == before and earlier.name in printed
    assert Path("site.alm").stat().st_mode & 0o777 == 0o640


def test_the_mapping_node_keeps_every_map_but_its_own():
    build = MapBuild(Path("other"), Settings())
    assert "kept as" in build.run(Path("site.alm"), print)
    assert "kept as" not in build.run(Path("site.alm"), print)
    assert run("edit site.alm --move 1,0,0").exit_code == 0
    edited = Path("site.alm").read_bytes()
    report = build.run(Path("site.alm"), print)
    assert any(each.read_bytes() == edited and each.name in report for each in Path().glob("*.alm"))
