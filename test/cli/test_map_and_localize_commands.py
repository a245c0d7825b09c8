import csv
import json
import re
import shutil

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from small_world import building

from appearance_loc.cli.main import main
from appearance_loc.evaluation.simulation import SimulatedDrive, routes, save_folder
from appearance_loc.localization.estimate import Reason
from appearance_loc.mapping.map_file import load_map

pytestmark = pytest.mark.slow

COLUMNS = "image,stamp,x,y,yaw,status,var_x,cov_xy,var_y,var_yaw,inliers,reason"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    tour, repeat = routes.tour(building()), routes.repeat(building())
    for name, route in {"tour": tour[:25], "more": tour[25:35], "repeat": repeat[2:12]}.items():
        save_folder(SimulatedDrive(building(), route), folder / name)
    # So short a tour is too straight to tell left from right.
    assert run("map", folder / "tour", "-o", folder / "site.alm", "--no-mirrored").exit_code == 0
    return folder


@pytest.fixture
def here(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "copy"))
    return tmp_path / "copy"


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def positions(path):
    return np.array([(row["x"], row["y"]) for row in rows(path)], float)


@pytest.mark.parametrize("mode", [(), ("--single-frame",)])
def test_localize_writes_a_row_for_each_frame(here, mode):
    assert run("localize", "site.alm", "repeat", "-o", "out.csv", *mode).exit_code == 0
    assert ",".join(rows(here / "out.csv")[0]) == COLUMNS
    assert positions(here / "out.csv") == pytest.approx(
        positions(here / "repeat/poses.csv"), abs=0.05
    )


def test_localize_needs_nothing_but_images_and_goes_on_past_a_damaged_one(here):
    (here / "repeat/poses.csv").unlink()
    (here / "repeat/00004.jpg").write_bytes(b"")
    assert "9 ok, 1 unreadable" in run("localize", "site.alm", "repeat", "-o", "out.csv").stdout
    assert len(rows(here / "out.csv")) == 10


def test_localize_says_why_frames_were_not_ok(here):
    (here / "repeat/poses.csv").unlink()
    (here / "repeat/00004.jpg").write_bytes(b"")
    for name in ("repeat/00008.jpg", "repeat/00009.jpg"):
        cv2.imwrite(name, 0 * cv2.imread(name))
    plain = run("localize", "site.alm", "repeat", "-o", "plain.csv").stdout
    assert "2 dark, 1 unreadable" in plain
    assert plain.count(Reason.DARK.advice) == 1
    reasons = [row["reason"] for row in rows(here / "plain.csv")]
    assert reasons == [""] * 4 + ["unreadable"] + [""] * 3 + ["dark"] * 2

    run("localize", "site.alm", "repeat", "-o", "out.csv", "--report", "drive.html")
    assert rows(here / "out.csv") == rows(here / "plain.csv")
    assert "2 frames from 8 to 9" in (here / "drive.html").read_text(encoding="utf-8")


def test_localize_says_once_that_the_camera_is_turned(here):
    for path in (here / "repeat").glob("*.jpg"):
        picture = cv2.imread(str(path))
        cv2.imwrite(str(path), np.roll(picture, picture.shape[1] // 4, axis=1))
    printed = run("localize", "site.alm", "repeat", "-o", "out.csv").stdout
    (degrees,) = re.findall(r"Note +The camera is turned by (\S+) degrees", printed)
    assert float(degrees) == pytest.approx(90, abs=3)


def test_odometry_alone_makes_a_map_in_its_own_frame(here):
    table = here / "tour/poses.csv"
    cells = [line.split(",") for line in table.read_text().splitlines()]
    table.write_text("".join(",".join(row[:2] + row[5:]) + "\n" for row in cells))
    assert run("map", "tour", "-o", "wheels.alm").exit_code == 0
    assert load_map(here / "wheels.alm").poses[0] == pytest.approx(0, abs=0.03)
    figures = json.loads(run("evaluate", "wheels.alm", "repeat", "--align", "--json").stdout)
    assert figures["position_rmse_m"] < 0.03
    assert "has no poses" in run("evaluate", "wheels.alm", "tour").output


def test_extend_needs_only_the_map_and_the_new_drive(here):
    shutil.rmtree(here / "tour")
    assert run("map", "more", "--extend", "site.alm").exit_code == 0
    assert len(load_map(here / "site.alm").keyframes) == 35
    assert "35, over" in run("info", "site.alm").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("map absent -o new.alm", "absent does not exist"),
        ("map empty -o new.alm", "holds no images"),
        ("map few -o new.alm", "too few frames"),
        ("map tour -o absent/new.alm", "cannot write"),
        ("map tour -o tour/poses.csv", "it is an input"),
        ("map tour -o new.alm --report new.alm", "both"),
        ("map more --extend site.alm -o new.alm --report site.alm", "it is an input"),
        ("map more --extend absent.alm", "absent.alm does not exist"),
        ("localize absent.alm repeat -o out.csv", "absent.alm does not exist"),
        ("localize site.alm empty -o out.csv", "holds no images"),
        ("localize site.alm repeat -o repeat/poses.csv", "it is an input"),
        ("localize site.alm repeat -o out.xlsx", ".tum"),
        ("localize site.alm repeat -o out.csv --report out.csv", "both"),
        ("localize site.alm repeat -o out.csv --report absent/drive.html", "cannot write"),
        ("info tour/00000.jpg", "not an appearance_loc map"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(here, arguments, cause):
    (here / "empty").mkdir()
    save_folder(SimulatedDrive(building(), routes.tour(building())[:2], width=64), here / "few")

    def files():
        return {path: path.read_bytes() for path in here.rglob("*") if path.is_file()}

    before, result = files(), run(*arguments.split())
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert cause in result.output
    assert files() == before
