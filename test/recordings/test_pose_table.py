import math
import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from appearance_loc.errors import InputError
from appearance_loc.recordings import limits
from appearance_loc.recordings.folder.pose_table import read_pose_table
from appearance_loc.recordings.need import Need

HEADER = "image,stamp,x,y,yaw\n"
FIRST = "a.jpg,1700000000.25,500000.125,5400000.0625,0.5\n"
SECOND = "b.jpg,1700000000.5,500001.5,5400000.001,-1.25\n"
CLEAN = HEADER + FIRST + SECOND
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",").replace(",jpg", ".jpg")


@pytest.fixture
def read(tmp_path):
    def table_of(text, need=Need.POSES):
        (tmp_path / "poses.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_pose_table(tmp_path / "poses.csv", need)

    return table_of


VARIANTS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "thousands": SEMICOLONS.replace("500000,", "500.000,").replace(
        "5400000", "5\u00a0400\u00a0000"
    ),
    "quoted thousands": CLEAN.replace("500000.125", '"500,000.125"'),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "blanks between cells": CLEAN.replace(",", "   "),
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "letter case": HEADER.upper() + FIRST + SECOND,
    "spaces": CLEAN.replace(",", " , "),
    "empty rows": f"\n{HEADER},,,,\n{FIRST}\n  \n{SECOND},,,,\n",
    "title": f'The "image" run; day 1,,,\nImage,second floor\n\n{CLEAN}',
    "comments": f"# {HEADER}# b.jpg,0,0,0,0\n{FIRST}{SECOND}End of the drive\n",
    "totals": CLEAN + "Total,3400000000.75,1000001.625,10800000.0635,-0.75\n",
    "header twice": HEADER + FIRST + HEADER + SECOND,
    "extra columns": "".join(f"n,{line},note,\n" for line in CLEAN.splitlines()),
    "note on two lines": f'{HEADER[:-1]},note\n{FIRST[:-1]},"a,\nb"\n{SECOND}',
    "note in Latin-1": f"{HEADER[:-1]},note\n{FIRST[:-1]},Küche\n{SECOND}".encode("latin-1"),
    "units": "Image,Stamp (s),X [m],y_m,Yaw (rad)\n" + FIRST + SECOND,
    "other names": "filename,timestamp,x,y,theta\n" + FIRST + SECOND,
    "exponents and minus signs": CLEAN.replace("0.5\n", "5E-01\n").replace("-1", "\u22121"),
    "zeros after each line": CLEAN.replace("\n", "\0\0\n"),
    "a row of dashes": f"{HEADER},-,-,-,-\n{FIRST}{SECOND}",
    "torn last row": CLEAN + "c.jpg,1700000000.75,5000",
    "zeros after a power loss": CLEAN + "\0" * 50,
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_tables_as_people_save_them_give_exactly_the_same_numbers(read, text):
    table = read(text)
    assert table.names == ["a.jpg", "b.jpg"]
    assert table.stamps.tolist() == [1700000000.25, 1700000000.5]
    assert table.poses.tolist() == [[500000.125, 5400000.0625, 0.5], [500001.5, 5400000.001, -1.25]]


def test_named_units_are_converted(read):
    table = read("image,stamp (ns),x_mm,y (cm),yaw_deg\na.jpg,1700000000250000000,1500,25,90\n")
    assert table.stamps[0] == 1700000000.25
    assert table.poses[0] == pytest.approx([1.5, 0.25, math.pi / 2])


YAWS = [3.0, -3.0, -2.0, 0.5]


def with_quaternions(header, order="xyzw", attitude=(0, 0, 0, 1)):
    turns = (Rotation.from_rotvec([0, 0, yaw]) * Rotation.from_quat(attitude) for yaw in YAWS)
    cells = ([str(turn.as_quat()["xyzw".index(part)]) for part in order] for turn in turns)
    return f"{header}\n" + "".join(f"{n}.jpg,{n},1,{','.join(q)}\n" for n, q in enumerate(cells))


@pytest.mark.parametrize(
    "text",
    [
        with_quaternions("image,x,y,qx,qy,qz,qw"),
        with_quaternions("image,tx,ty,Q_W,Q_X,Q_Y,Q_Z", "wxyz"),
        with_quaternions("image,x,y,qz,qw", "zw"),
        with_quaternions("image,x,y,qx,qy,qz,qw", attitude=(0.03, -0.0, 0, -1)),
        with_quaternions("image,x,y,qx,qy,qz,qw", attitude=(-0.5, 0.5, -0.5, 0.5)),
        with_quaternions("image,x,y,qx,qy,qz,qw,yaw").replace("\n", ",\n"),
        with_quaternions(
            "image,pose.position.x,pose.position.y,pose.orientation.z,pose.orientation.w", "zw"
        ),
    ],
    ids=["plain", "w first", "planar", "rolled", "optical", "empty yaw", "exported"],
)
def test_a_quaternion_gives_the_yaw(read, text):
    np.testing.assert_allclose(read(text).poses, [(n, 1, yaw) for n, yaw in enumerate(YAWS)])


@pytest.mark.parametrize(("prefix", "field"), [("odom", "odometry"), ("mount", "mounts")])
def test_odometry_and_mount_may_have_quaternions_too(read, prefix, field):
    header = "image," + ",".join(f"{prefix}_{name}" for name in ("x", "y", "qx", "qy", "qz", "qw"))
    table = read(with_quaternions(header), need=Need.NOTHING)
    np.testing.assert_allclose(getattr(table, field)[:, 2], YAWS)


def test_a_yaw_beats_a_quaternion_and_a_zero_one_is_unknown(read):
    table = read("image,x,y,yaw,qz,qw\na.jpg,0,0,1,0,7\nb.jpg,0,0,,0,0\nc.jpg,0,0,,0,1\n")
    np.testing.assert_array_equal(table.poses[:, 2], [1, np.nan, 0])


def test_blanks_are_unknown(read):
    table = read("image,x,y\na.jpg,1,2\nb.jpg,,\nc.jpg,NaN,#N/A\n")
    np.testing.assert_array_equal(table.poses, [[1, 2, np.nan], [np.nan] * 3, [np.nan] * 3])
    assert np.isnan(table.stamps).all()


def test_a_blank_first_cell_of_a_spreadsheet_is_no_comment(read):
    assert read("stamp,x,y,image\n#N/A,1,2,a.jpg\n").names == ["a.jpg"]


def test_odometry_without_yaw_is_not_used(read, caplog):
    assert np.isnan(read("image,x,y,odom_x,odom_y\na.jpg,1,1,1,1\n").odometry).all()
    assert "odom_yaw is missing" in caplog.text


def test_yaw_may_wind_up_over_many_turns(read):
    table = read(HEADER + "".join(f"{n}.jpg,{n},0,0,{n}\n" for n in range(40)))
    assert table.poses[-1, 2] == 39


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            CLEAN + "c.jpg,3,1,5,2,5,0\n",
            "line 4: 7 cells, but the header has 5; with decimal commas",
        ),
        (HEADER + "c.jpg,3,1,5\n" + FIRST, "line 2: 4 cells"),
        (SEMICOLONS + "c.jpg;3;1.234;0;0\n", "line 4: cannot tell whether 1.234 has thousands"),
        (SEMICOLONS + "c.jpg;3;1.234.567;0;0\n", "line 4: x must be a plain number"),
        (CLEAN + "c.jpg,3,1_0,0,0\n", "line 4: x must be a plain number, not '1_0'"),
        (CLEAN + "c.jpg,12:30:01,1,0,0\n", "line 4: stamp must be a plain number"),
        (CLEAN + "c.jpg,3,1e999,0,0\n", "line 4: x is impossibly large"),
        (CLEAN + "c.jpg,3,1,,0\n", "line 4: y is missing"),
        (CLEAN + ",3,1,1,0\n", "line 4: the image's name is missing"),
        (CLEAN + "c.jpg,1700000000250,1,1,0\n", "line 4: the stamp is too large for seconds"),
        (HEADER + '"' + FIRST + SECOND, "line 2: a quotation mark is not closed"),
        (
            HEADER + "".join(f"{n}.jpg,{n},0,0,{9 * n}\n" for n in range(9)),
            "line 4: yaw looks like",
        ),
        ("image,x,y,qz,qw\na.jpg,0,0,0,1\nb.jpg,0,0,1,1\n", "line 3: qx, qy, qz, qw must be"),
        (with_quaternions("image,x,y,qx,qy,qz", "xyz"), "line 2: qw is missing"),
        ("stamp,x,y,image\n#REF!,1,2,a.jpg\n", "line 2: stamp must be a plain number"),
        (with_quaternions("image,x,y,qx,qy,qz,qw", "wxyz"), "which column is qw"),
        (with_quaternions("image,z,y,qx,qy,qz,qw,x").replace("\n", ",0\n"), "whose z is up"),
        ("image,x,y,X\n", "line 1: two columns hold x"),
        ("image,x (ft),y\n", "line 1: x is in 'ft'"),
        (HEADER + ",s,mm,mm,deg\n" + FIRST, "not 's'; a unit goes into the header"),
        ("image,east,north\na.jpg,1,1\n", "needs values in columns x and y; it has image, east"),
        (HEADER, "lists no images"),
        (FIRST, "no header"),
        ("", "no header"),
        (CLEAN.encode("utf-16"), "saved as UTF-8"),
    ],
)
def test_an_ambiguous_table_names_the_line_and_the_cause(read, text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(text)


def test_bad_poses_do_not_matter_to_those_who_need_none(read):
    table = read(CLEAN + "c.jpg,1700000001,?,?,?\n", need=Need.NOTHING)
    assert len(table.names) == 3
    assert np.isnan(table.poses).all()


def test_stamps_that_a_spreadsheet_has_rounded_are_not_used(read, caplog):
    assert np.isnan(read(HEADER + "a.jpg,1.7E+09,0,0,0\n" * 5).stamps).all()
    assert "most stamps repeat" in caplog.text


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRAMES", 5)
    assert len(read(HEADER + FIRST * 5).names) == 5
    with pytest.raises(InputError, match="limit of 5 frames"):
        read(HEADER + FIRST * 6)
