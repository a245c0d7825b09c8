import math

import cv2
import numpy as np
import pytest
import yaml

from appearance_loc.errors import InputError
from appearance_loc.geometry import Pose
from appearance_loc.mapping.occupancy_file import (
    FREE,
    OCCUPIED,
    UNKNOWN,
    OccupancyMap,
    load_occupancy,
    save_occupancy,
)

CELLS = np.array([[FREE, FREE, UNKNOWN], [OCCUPIED, FREE, FREE]], np.uint8)
PICTURE = CELLS[::-1]
VALUES = {
    "image": "site.pgm",
    "resolution": "5e-1",
    "origin": "[-1, 2.0, 0]",
    "negate": "0",
    "occupied_thresh": "0.65",
    "free_thresh": "0.196",
}


def written(folder, picture=PICTURE, **changes):
    """As a user would write it. A value of None leaves its line out."""
    values = VALUES | changes
    cv2.imwrite(str(folder / (values["image"] or VALUES["image"])), picture)
    lines = [f"{key}: {value}\n" for key, value in values.items() if value is not None]
    (folder / "site.yaml").write_text("".join(lines))
    return folder / "site.yaml"


def test_a_saved_map_has_each_state_by_map_servers_rules(tmp_path):
    path = tmp_path / "a: #1 é.yaml"
    save_occupancy(OccupancyMap(CELLS, 0.05, Pose(500_000.0, -3.0)), path)

    values = yaml.safe_load(path.read_text(encoding="utf-8"))
    picture = cv2.imread(str(tmp_path / values["image"]), cv2.IMREAD_UNCHANGED)
    assert picture.tolist() == [[0, 254, 254], [254, 254, 205]]
    occupied = 1 - picture / 255
    assert ((occupied <= values["free_thresh"]) == (PICTURE == FREE)).all()
    assert ((occupied >= values["occupied_thresh"]) == (PICTURE == OCCUPIED)).all()
    assert (values["origin"], values["negate"], values["mode"]) == ([500_000, -3, 0], 0, "trinary")
    assert (load_occupancy(path).cells == CELLS).all()


@pytest.mark.parametrize(
    ("picture", "changes"),
    [
        (PICTURE, {}),
        (PICTURE, {"negate": "false", "mode": "scale"}),
        (255 - PICTURE, {"negate": "1"}),
        (255 - PICTURE, {"negate": "True"}),
        (np.dstack([PICTURE] * 3), {"image": "site.png"}),
        (PICTURE.astype(np.uint16) * 257, {"image": "site.png"}),
        (np.uint8([[100, 0, 0], [0, 0, 255]]), {"mode": "raw"}),
        (
            np.dstack(
                [PICTURE | (PICTURE == UNKNOWN) * 255] * 3 + [(PICTURE != UNKNOWN) * 255]
            ).astype(np.uint8),
            {"image": "site.png"},
        ),
    ],
)
def test_maps_load_as_users_write_them(tmp_path, picture, changes):
    loaded = load_occupancy(written(tmp_path, picture, **changes))
    assert (loaded.cells == CELLS).all()
    assert (loaded.resolution, loaded.origin) == (0.5, (-1, 2, 0))


def test_the_picture_may_be_elsewhere_and_the_origin_turned(tmp_path):
    (tmp_path / "pictures").mkdir()
    image, origin = str(tmp_path / "pictures/site.pgm"), f"[10, 20, {math.pi / 2}]"
    loaded = load_occupancy(written(tmp_path, image=image, origin=origin))

    positions = np.array([(9.25, 20.25), (9.75, 20.25), (9.75, 21.25), (10.25, 20.25)])
    assert loaded.at(positions).tolist() == [OCCUPIED, FREE, UNKNOWN, UNKNOWN]


@pytest.mark.parametrize(
    "changes",
    [
        {"image": None},
        {"free_thresh": None},
        {"resolution": "0"},
        {"resolution": "fine"},
        {"origin": "[1, 2]"},
        {"origin": "[1, 2, nan]"},
        {"origin": "[1, 2"},
        {"negate": "[]"},
    ],
)
def test_a_wrong_file_is_named(tmp_path, changes):
    with pytest.raises(InputError, match=r"site\.yaml is not an occupancy map"):
        load_occupancy(written(tmp_path, **changes))


def test_the_picture_in_place_of_its_yaml_file_or_a_damaged_one_is_named(tmp_path):
    path = written(tmp_path)
    with pytest.raises(InputError, match="that is a YAML file"):
        load_occupancy(tmp_path / "site.pgm")
    (tmp_path / "site.pgm").write_bytes(b"")
    with pytest.raises(InputError, match=r"cannot read .*site\.pgm"):
        load_occupancy(path)
