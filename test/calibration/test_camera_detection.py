import math

import cv2
import numpy as np
import pytest
from camera_scenes import pictures
from shared_data import shared

from appearance_loc.calibration.detect import detect_camera
from appearance_loc.calibration.seam import shows_field_of_view
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage
from appearance_loc.settings.camera import CameraSettings
from benchmarks import camera_conversions as convert


def detected(conversion, **settings):
    return detect_camera(pictures(conversion), CameraSettings(**settings))


def nearly_black(picture):
    noise = np.random.default_rng(int(picture.sum())).normal(4, 2, picture.shape)
    return np.clip(0.02 * picture + noise, 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("conversion", "model"),
    [
        (convert.chained(), "equirectangular"),
        (nearly_black, "equirectangular"),
        (np.zeros_like, "equirectangular"),
        (lambda picture: cv2.resize(picture, (640, 360)), "equirectangular"),
        (convert.strip(), "strip"),
        (convert.ring(), "mirror"),
        (convert.ring((470, 240), (50, 220), size=(960, 480)), "mirror"),
        (convert.ring(radii=(0, 260), span=(90, -15)), "fisheye"),
        (convert.dual_fisheye(), "dual_fisheye"),
    ],
)
def test_the_model_is_recognized(conversion, model):
    assert detected(conversion).model == model


def test_black_bars_are_not_sky():
    band = detected(lambda picture: np.pad(picture, ((16, 16), (0, 0)))).projection
    assert band.elevations[0] == pytest.approx(math.pi / 2 * 288 / 256)


def test_an_off_centre_ring_is_measured():
    ring = detected(convert.ring((290, 262), (64, 205))).projection
    assert ring.centre == pytest.approx((290, 262), abs=0.3)
    assert 64 < ring.radii[0] < 69
    assert 200 < ring.radii[1] < 205


@pytest.mark.parametrize(
    ("degrees", "size", "turns"),
    [(180, (1024, 512), (0, 0)), (210, (960, 480), (0, 180)), (200, (1280, 720), (90, -90))],
)
def test_a_dual_fisheye_is_joined_at_its_seam(degrees, size, turns):
    lenses = detected(convert.dual_fisheye(degrees, size, 0.96, turns)).projection
    assert math.degrees(lenses.field_of_view) == pytest.approx(degrees, abs=2.1)
    assert np.degrees(lenses.turns) == pytest.approx(turns)


def test_a_lens_that_sits_off_its_rim_and_askew_is_found_by_the_seam():
    behind_the_rims = convert.dual_fisheye(195 / 0.94, turns=(0, 2))
    rims = convert.dual_fisheye(fill=0.94)(np.ones((256, 512), np.uint8))

    def misbuilt(picture):
        front, back = np.hsplit(behind_the_rims(picture), 2)
        return np.hstack([front, np.roll(back, (-5, 7), (0, 1))]) * rims

    lenses = detected(misbuilt).projection
    assert np.degrees([lenses.field_of_view, *lenses.turns]) == pytest.approx((195, 0, 2), abs=1.5)
    assert lenses.circles[3:5] == pytest.approx((767.5 + 7, 255.5 - 5), abs=1.5)


def test_lenses_that_fade_out_before_their_rims_are_a_dual_fisheye():
    y, x = np.indices((512, 1024))
    fading = np.clip((250 - np.hypot(x % 512 - 255.5, y - 255.5)) / 60, 0, 1) ** 1.5
    lenses = convert.dual_fisheye(220)
    camera = detected(lambda picture: np.uint8(0.4 * fading * lenses(picture)))
    assert camera.model == "dual_fisheye"
    assert camera.projection.lenses[:, :2].ravel() == pytest.approx(
        (255.5, 255.5, 767.5, 255.5), abs=4
    )


def test_glare_beside_the_rims_does_not_part_the_seam():
    y, x = np.indices((512, 1024))
    glare = np.hypot(x % 512 - 255.5 - 14, y - 255.5 + np.where(x < 512, 8, -8)) < 240
    lenses = convert.dual_fisheye(190, fill=0.86)
    fading = np.clip((220 - np.hypot(x % 512 - 255.5, y - 255.5)) / 8, 0, 1)

    def glaring(picture):
        return np.uint8((1 - fading) * 90 * glare + fading * lenses(picture))

    found = detected(glaring).projection
    assert found.lenses[:, :2].ravel() == pytest.approx((255.5, 255.5, 767.5, 255.5), abs=3)
    per_pixel = np.degrees(found.field_of_view) / found.lenses[:, 2].mean()
    assert per_pixel == pytest.approx(190 / 220, rel=0.01)


def test_circles_that_the_frame_cuts_off_are_joined():
    """As a Gear 360's, which overlap each other and the frame's edges."""
    lenses = detected(convert.dual_fisheye(200, fill=1.05)).projection
    assert np.degrees(lenses.field_of_view) == pytest.approx(200, abs=2.5)


@pytest.mark.parametrize("name", ["theta-s", "theta-s-dim"])
def test_a_real_dual_fisheye_needs_no_settings(name):
    picture = cv2.imread(str(shared(f"dual-fisheye/{name}") / "0.jpg"))
    lenses = detect_camera([ArrayImage(picture)], CameraSettings()).projection
    assert shows_field_of_view(lenses, [cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)])


@pytest.mark.parametrize(("stack", "layout"), [(np.vstack, "over/under"), (np.hstack, "by side")])
def test_stereo_pairs_are_refused_by_name(stack, layout):
    with pytest.raises(InputError, match=f"stereo.*{layout}"):
        detected(lambda picture: stack([picture, np.roll(picture, 3, axis=1)]))


@pytest.mark.parametrize("size", [(640, 480), (640, 360), (800, 400), (900, 280)])
def test_a_narrow_camera_is_refused(size):
    with pytest.raises(InputError, match="ordinary camera"):
        detected(convert.pinhole(90, size))


def test_settings_are_taken_as_given():
    camera = detected(convert.ring(), ring_centre=(330, 230), elevations=(-40, 30), mirrored=True)
    assert camera.mirrored
    assert camera.projection.centre == (330, 230)
    assert np.degrees(camera.projection.elevations) == pytest.approx([-40, 30])


def test_pixels_in_settings_refer_to_image_size():
    camera = detected(convert.ring(), image_size=(1280, 960))
    assert camera.projection.centre == pytest.approx((676.5, 458.5), abs=0.6)


def test_a_setting_for_another_model_is_refused():
    with pytest.raises(InputError, match="ring_radii applies only to"):
        detected(convert.chained(), camera_model="equirectangular", ring_radii=(10, 100))


@pytest.mark.parametrize(
    ("name", "centre", "radii"),
    [  # The rims that detection found, model-checked against the pictures.
        ("KaidanOmni", (324, 246), (52, 224)),
        ("MiniOmni", (360, 220), (22, 252)),
        ("VMRImage", (516, 384), (80, 452)),
        ("imgMei", (642, 521), (55, 352)),
    ],
)
def test_real_mirrors_need_no_settings(name, centre, radii):
    paths = sorted(shared(f"mirrors/{name}").glob("*.jpg"))
    camera = detect_camera((ArrayImage(cv2.imread(str(p))) for p in paths), CameraSettings())
    assert camera.model == "mirror"
    assert camera.projection.centre == pytest.approx(centre, abs=4)
    assert camera.projection.radii == pytest.approx(radii, abs=7)
