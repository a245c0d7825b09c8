import math

import cv2
import numpy as np
import pytest
from camera_scenes import pictures

from appearance_loc.camera.camera import Camera
from appearance_loc.camera.models import Band, DualFisheye, Ring
from appearance_loc.camera.unwrap import Stretch, Unwrapper, Warp
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage
from appearance_loc.panorama.grid import STRIP, StripGrid
from benchmarks import camera_conversions as convert

SPHERE = Camera(Band((512, 256)))
RING = Camera(
    Ring((640, 480), (338, 229), (53, 217), tuple(np.radians([-50 + 27 / 17, 40 - 27 / 17]))),
    dark_surround=True,
)
DUAL = Camera(
    DualFisheye((1024, 512), (255.5, 255.5, 256, 767.5, 255.5, 256), math.radians(190)),
    dark_surround=True,
)


def waves(grid):
    azimuths, elevations = np.meshgrid(grid.azimuths, grid.elevations)
    return 128 + 55 * np.sin(12 * azimuths + 1) + 55 * np.sin(12 * elevations + 2)


def sphere_picture(width):
    return np.rint(waves(StripGrid(width // 2, width, math.pi / 2))).astype(np.uint8)


def displacement(strip, valid):
    """In pixels, down and across, from the true waves."""
    truth = waves(STRIP)
    design = np.stack([*np.gradient(truth), truth - 128, np.ones(STRIP.shape)], -1)[valid]
    fit, residual, _, _ = np.linalg.lstsq(design, (strip - truth)[valid], rcond=None)
    assert math.sqrt(residual[0] / valid.sum()) < 1.5
    return np.abs(fit[:2]).max()


@pytest.mark.parametrize("width", [200, 512, 1000, 1366, 1920, 3840, 5760])
def test_a_panorama_of_any_resolution_lands_on_the_same_pixels(width):
    unwrapper = Unwrapper(SPHERE, STRIP)
    strip = unwrapper.unwrap(ArrayImage(sphere_picture(width)))
    assert strip.dtype == np.float32
    assert unwrapper.valid.all()
    assert displacement(strip, unwrapper.valid) < 0.02


@pytest.mark.parametrize("zoom", [0.5, 1, 3])
@pytest.mark.parametrize(
    ("camera", "conversion"),
    [
        (RING, convert.ring()),
        (DUAL, convert.dual_fisheye()),
        (Camera(Band((720, 140), tuple(np.radians([50, -20])))), convert.strip()),
        (Camera(SPHERE.projection, mirrored=True), convert.mirrored),
        (Camera(SPHERE.projection, upside_down=True), convert.upside_down),
        (Camera(SPHERE.projection, mirrored=True, upside_down=True), convert.flipped),
    ],
)
def test_every_model_gives_the_same_strip(camera, conversion, zoom):
    picture = cv2.resize(conversion(sphere_picture(1024)), None, fx=zoom, fy=zoom)
    unwrapper = Unwrapper(camera, STRIP)
    assert unwrapper.valid.mean() > 0.6
    assert displacement(unwrapper.unwrap(ArrayImage(picture)), unwrapper.valid) < 0.03


@pytest.mark.parametrize("width", [1920, 1366])
def test_fine_detail_is_averaged_away(width):
    noise = np.random.default_rng(0).integers(0, 256, (width // 2, width), np.uint8)
    strip = Unwrapper(SPHERE, STRIP).unwrap(ArrayImage(noise))
    assert strip.std() < 1.1 * noise.std() * STRIP.columns / width


def test_only_the_needed_rows_are_decoded_at_reduced_size():
    asked = []

    class Watched(ArrayImage):
        def grey(self, shrink, rows):
            asked.append((shrink, rows.stop - rows.start))
            return super().grey(shrink, rows)

    Unwrapper(SPHERE, STRIP).unwrap(Watched(sphere_picture(1920)))
    ((shrink, rows),) = asked
    assert shrink == 4
    assert rows <= 240 * STRIP.rows * STRIP.step / math.pi + 2


@pytest.mark.parametrize(
    ("camera", "conversion", "words"),
    [
        (SPHERE, convert.dual_fisheye(), "dual fisheye picture"),
        (SPHERE, convert.dual_fisheye(200, (1920, 960), fill=0.94), "dual fisheye picture"),
        (SPHERE, convert.ring(), "640x480"),
        (DUAL, convert.chained(), "filled to its corners"),
        (RING, convert.pinhole(), "filled to its corners"),
    ],
)
def test_another_kind_of_camera_gets_a_message(camera, conversion, words):
    for image in pictures(conversion, 4):
        with pytest.raises(InputError, match=words):
            Unwrapper(camera, STRIP).unwrap(image)


@pytest.mark.parametrize("camera", [SPHERE, RING, DUAL])
def test_blank_frames_and_noise_are_not_another_camera(camera):
    rng, shape, unwrapper = np.random.default_rng(1), camera.size[::-1], Unwrapper(camera, STRIP)
    frames = [np.full(shape, level) for level in (0, 128, 255)]
    frames += [rng.integers(0, top, shape) for top in (12, 80, 256) for _ in range(10)]
    for frame in frames:
        strip = unwrapper.unwrap(ArrayImage(frame.astype(np.uint8)))
        assert strip.mean() == pytest.approx(frame.mean(), abs=2)


@pytest.mark.parametrize("factor", [1, 3])
def test_stretching_is_warping_also_backwards_and_across_the_seam(factor):
    picture = np.random.default_rng(0).integers(0, 256, (20, 50), np.uint8)
    x, y = np.float32(np.meshgrid(np.linspace(49.4, -0.4, 60), np.linspace(0, 19, 12)))
    expected = Warp(x, y, factor)(picture)
    assert Stretch(x, y, factor)(picture) == pytest.approx(expected, abs=6)  # OpenCV rounds x and y
