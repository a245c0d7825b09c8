import numpy as np
import pytest
from camera_scenes import calibrated, weaving_frames

from appearance_loc.errors import InputError
from appearance_loc.panorama.grid import StripGrid
from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive

pytestmark = pytest.mark.slow

SPHERE = StripGrid(512, 1024, np.pi / 2)


def true_elevations(conversion, camera, degrees):
    """What the pixels really see that `camera` puts at these elevations, all around."""
    rows = np.repeat(np.degrees(SPHERE.elevations)[:, None], SPHERE.columns, 1).astype(np.float32)
    circles = [StripGrid(1, 36, np.radians(each + 5)).directions()[0] for each in degrees]
    x, y = np.moveaxis(np.rint(camera.pixels(np.array(circles))[0]).astype(int), -1, 0)
    return conversion(rows)[y, x]


def with_offset_rim(picture):
    """The mirror's axis is 7 pixels from the centre of its rim."""
    rim = convert.ring((332, 233), (58, 205))(np.ones_like(picture))
    return convert.ring()(picture) * rim


@pytest.mark.parametrize(
    "conversion",
    [
        convert.ring(),
        convert.ring(radii=(70, 230), span=(-45, 25), parabolic=True),
        convert.ring(radii=(0, 230), span=(-90, 60)),
        convert.strip(50, -20),
        convert.chained(convert.strip(45, -30, (600, 200), cylindrical=True), convert.upside_down),
        with_offset_rim,
    ],
)
def test_the_drive_finds_the_horizon_and_the_profile(conversion):
    found = calibrated(ConvertedDrive(weaving_frames(), conversion))
    below, level, above = true_elevations(conversion, found.camera, (-15, 0, 15))
    assert np.abs(level).max() < 3
    # Motion leaves the vertical scale open, and poses do not depend on it.
    assert 20 < above.mean() - below.mean() < 40
    assert (above + below).mean() / 2 == pytest.approx(level.mean(), abs=1)
    assert (found.camera.mirrored, found.mount.yaw) == (False, pytest.approx(0, abs=0.02))


def test_lenses_that_do_not_overlap_are_fitted_by_the_drive():
    conversion = convert.dual_fisheye(172)
    found = calibrated(ConvertedDrive(weaving_frames(), conversion))
    assert np.degrees(found.camera.projection.field_of_view) == pytest.approx(172, abs=4)


@pytest.mark.parametrize(("degrees", "shown"), [(180, False), (195, True), (245, False)])
def test_a_field_of_view_that_the_seam_does_not_show_gets_a_warning(degrees, shown):
    found = calibrated(ConvertedDrive(weaving_frames()[:3], convert.dual_fisheye(degrees)))
    assert ("field_of_view" not in found.unknown) == shown
    assert any("WARNING" in note and "field_of_view" in note for note in found.notes) != shown


def test_another_kind_of_camera_than_the_one_set_is_refused_without_talk_of_a_map():
    drive = ConvertedDrive(weaving_frames()[:3], convert.dual_fisheye())
    with pytest.raises(InputError, match="dual fisheye") as refusal:
        calibrated(drive, camera_model="equirectangular")
    assert "map" not in str(refusal.value)


def test_given_elevations_and_centre_are_kept():
    drive = ConvertedDrive(weaving_frames()[:40], convert.ring())
    ring = calibrated(drive, elevations=(-30, 50), ring_centre=(335, 231)).camera.projection
    assert np.degrees(ring.elevations) == pytest.approx([-30, 50])
    assert ring.centre == (335, 231)


def test_a_fisheye_that_looks_ahead_is_refused():
    both = convert.dual_fisheye(185)
    drive = ConvertedDrive(weaving_frames()[:60], lambda picture: both(picture)[:, :512])
    with pytest.raises(InputError, match="axis upright"):
        calibrated(drive)
