import json
import math

import numpy as np
import pytest

from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Band, DualFisheye, Ring
from appearance_loc.errors import InputError
from appearance_loc.panorama.grid import STRIP

CAMERAS = [
    Camera(Band((512, 256))),
    Camera(Band((512, 256)), mirrored=True, up=(0.6, -0.8, -0.1)),
    Camera(Band((720, 150), (0.9, 0.4, 0.0, -0.3)), mirrored=True),
    Camera(
        Ring((640, 480), (330.5, 235), (40, 230), (-1, 0, 0.6), (1, 0.02, 0, 0.99), (1e-5, -2e-5)),
        upside_down=True,
    ),
    Camera(DualFisheye((1280, 720), (320, 320, 310, 958, 322, 311), 3.5, (1.6, -1.5), 0.1)),
]
WRONG_VALUES = [None, "text", [], {}, [[1, 2]], math.nan, math.inf, 10**400, [0.0] * 1000]


@pytest.mark.parametrize("camera", CAMERAS)
def test_pixels_and_directions_are_inverses(camera):
    pixels, seen = camera.pixels(STRIP.directions())
    assert seen.mean() > 0.5
    assert np.abs(camera.directions(pixels) - STRIP.directions())[seen].max() < 1e-4


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_camera_survives_json(camera):
    assert Camera.from_dict(json.loads(json.dumps(camera.to_dict()))) == camera


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("wrong", WRONG_VALUES, ids=range(len(WRONG_VALUES)))
def test_a_damaged_camera_is_refused(camera, wrong):
    values = camera.to_dict()
    damaged = [wrong, *({**values, name: wrong} for name in values)]
    damaged += [
        {**values, "projection": {**values["projection"], name: wrong}}
        for name in values["projection"]
    ]
    for each in damaged:
        with pytest.raises(InputError):
            Camera.from_dict(each)


def test_a_camera_stored_without_its_vertical_is_upright():
    values = CAMERAS[0].to_dict()
    del values["up"]
    assert Camera.from_dict(values) == CAMERAS[0]


def test_a_vertical_of_no_length_is_refused():
    with pytest.raises(InputError, match="camera_up"):
        Camera(Band((512, 256)), up=(0, 0, 0))


def test_elevations_must_not_turn_back():
    with pytest.raises(InputError, match="steadily"):
        Band((720, 150), (0.5, -0.2, 0.1))
