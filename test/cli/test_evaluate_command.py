import json
import shutil

import cv2
import pytest
from click.testing import CliRunner
from small_world import building, small_map

from appearance_loc.cli.main import main
from appearance_loc.evaluation.simulation import SimulatedDrive, routes, save_folder
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Reason
from appearance_loc.mapping.map_file import save_map

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    save_map(small_map(), folder / "map.alm")
    save_folder(SimulatedDrive(building(), routes.repeat(building())[10:22]), folder / "drive")
    return folder


@pytest.fixture
def here(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "copy"))
    return tmp_path / "copy"


def run(*options):
    return CliRunner().invoke(main, ["evaluate", "map.alm", "drive", *options])


def figures(*options):
    result = run("--json", *options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout, parse_constant=pytest.fail)


def edit_rows(here, edit):
    header, *rows = (here / "drive/poses.csv").read_text().splitlines()
    rows = [",".join(edit(row.split(","))) for row in rows]
    (here / "drive/poses.csv").write_text("\n".join([header, *rows]))


@pytest.mark.parametrize("mode", [(), ("--single-frame",)])
def test_true_poses_do_not_reach_the_localizer(here, mode):
    honest = figures(*mode)
    assert honest["position_m"]["median"] < 0.03
    assert honest["wrongly_ok"] == 0
    edit_rows(here, lambda cells: [*cells[:2], str(float(cells[2]) + 2), *cells[3:]])
    shifted = figures(*mode)
    assert shifted["position_m"]["median"] == pytest.approx(2, abs=0.03)
    assert shifted["heading_deg"] == honest["heading_deg"]
    assert (shifted["ok"], shifted["wrongly_ok"]) == (honest["ok"], 1)


def test_align_finds_the_recordings_frame_and_measures_in_it(here):
    honest, origin = figures("--align"), Pose(500_000, 5_000_000, 2.0)
    assert figures()["alignment"] is None
    assert "--align" not in run().stdout

    def moved(cells):
        return [*cells[:2], *map(str, origin.compose(Pose(*map(float, cells[2:5])))), *cells[5:]]

    edit_rows(here, moved)
    assert "Use --align" in run().stdout
    found = figures("--align")
    assert run("--align", "--report", "report.html").exit_code == 0
    for key in ("position_m", "position_rmse_m", "heading_deg", "ellipse_coverage"):
        assert found[key] == pytest.approx(honest[key], abs=1e-5)
    x, y, degrees, _ = found["alignment"].values()
    assert (x, y) == pytest.approx(origin[:2], abs=0.1)
    assert degrees == pytest.approx(114.6, abs=1)
    page = (here / "report.html").read_text(encoding="utf-8")
    assert f"turned by {degrees:.2f} degrees" in page
    assert "The worst frames" in page


def test_unreadable_frames_are_counted(here):
    (here / "drive/00003.jpg").write_bytes(b"not a picture")
    assert "11 evaluated, 1 unreadable" in run().stdout


def test_the_reasons_are_in_the_text_the_json_and_the_report(here):
    cv2.imwrite("drive/00011.jpg", 0 * cv2.imread("drive/00011.jpg"))
    found = figures()
    assert (found["reasons"], found["notes"]) == ({"dark": 1}, [])
    assert found["advice"] == Reason.DARK.advice
    printed = run("--report", "report.html").stdout
    for text in (printed, (here / "report.html").read_text(encoding="utf-8")):
        assert "1 dark" in text
        assert Reason.DARK.advice in text


def test_a_recording_without_poses_is_refused_in_one_line(here):
    (here / "drive/poses.csv").unlink()
    result = run("--report", "report.html")
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert "poses.csv" in result.output
    assert sorted(path.name for path in here.iterdir()) == ["drive", "map.alm"]


def test_the_report_is_written(here):
    assert run("--report", "report.html").exit_code == 0
    assert "12 evaluated" in (here / "report.html").read_text(encoding="utf-8")


def test_the_report_never_replaces_the_map(here, originals):
    assert run("--report", "map.alm").exit_code == 1
    assert (here / "map.alm").read_bytes() == (originals / "map.alm").read_bytes()


@pytest.mark.parametrize(
    "command",
    ["evaluate map.alm drive", "localize map.alm drive -o out.csv", "map drive -o new.alm"],
)
def test_every_report_is_drawn_over_an_occupancy_map(here, command):
    def invoked(*options):
        return CliRunner().invoke(main, [*command.split(), "--occupancy-map", "a.yaml", *options])

    assert "give --report too" in invoked().output
    assert "a.yaml: No such file" in invoked("--report", "a.html").output
    assert {each.name for each in here.iterdir()} == {"map.alm", "drive"}
    CliRunner().invoke(main, ["export", "map.alm", "-o", "a.yaml"])
    assert invoked("--report", "a.html").exit_code == 0
    assert "100% of the keyframes lie on its free floor" in (here / "a.html").read_text()
