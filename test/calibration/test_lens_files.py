import cv2
import numpy as np
import pytest
import yaml
from shared_data import shared

from appearance_loc.calibration.detect import detect_camera
from appearance_loc.errors import InputError
from appearance_loc.frames import ArrayImage
from appearance_loc.panorama.grid import StripGrid
from appearance_loc.settings.camera import CameraSettings

DIRECTIONS = StripGrid(20, 32, np.radians(75)).directions()[:7].reshape(-1, 3)
# The same in the optical frame of a camera that looks up, with the picture's top forward.
X, Y, Z = RAYS = np.array([DIRECTIONS[:, 1], -DIRECTIONS[:, 0], DIRECTIONS[:, 2]])
FOCUS = [210.0, 212.0, 401.0, 398.0]


def camera_from(path, size=(800, 800), **settings):
    blank = ArrayImage(np.zeros(size[::-1], np.uint8))
    return detect_camera([blank], CameraSettings(calibration_file=str(path), **settings))


def camchain(tmp_path, model, shape, distortion="none", terms=(), focus=FOCUS):
    camera = {
        "camera_model": model,
        "intrinsics": [*shape, *focus],
        "distortion_model": distortion,
        "distortion_coeffs": list(terms),
        "resolution": [800, 800],
    }
    path = tmp_path / "camchain.yaml"
    path.write_text(yaml.safe_dump({"cam0": camera}))
    return path


def by_opencv(project, depths, terms):
    fu, fv, pu, pv = FOCUS
    points = np.column_stack([X, Y, depths])[None]
    matrix = np.array([[fu, 0, pu], [0, fv, pv], [0, 0, 1]])
    return project(points, np.zeros(3), np.zeros(3), matrix, np.array(terms))[0].reshape(-1, 2)


def error(camera, expected, directions=DIRECTIONS):
    pixels, seen = camera.pixels(directions)
    assert seen.mean() > 0.7
    return np.abs(pixels - expected)[seen].max()


@pytest.mark.parametrize(
    "header", ["%YAML:1.0\n", "%YAML:1.0\r\n---\r\n", "%YAML:1.0 # OpenCV\n\n"]
)
def test_a_camchain_may_start_as_opencv_writes_it(tmp_path, header):
    path = camchain(tmp_path, "omni", [0.9])
    plain = camera_from(path)
    path.write_text(header + path.read_text())
    assert camera_from(path) == plain


def test_kalibr_equidistant_agrees_with_opencv(tmp_path):
    terms = [0.02, -0.004, 0.001, -0.0002]
    camera = camera_from(camchain(tmp_path, "pinhole", [], "equidistant", terms))
    assert error(camera, by_opencv(cv2.fisheye.projectPoints, Z, terms)) < 0.05


@pytest.mark.parametrize(
    ("model", "shape", "depths", "terms"),
    [
        ("omni", [0.9], Z + 0.9, [-0.08, 0.02, 0.001, -0.002]),
        ("ds", [-0.2, 0.6], 0.6 * np.sqrt(X**2 + Y**2 + (Z - 0.2) ** 2) + 0.4 * (Z - 0.2), []),
        ("eucm", [0.6, 1.1], 0.6 * np.sqrt(1.1 * (X**2 + Y**2) + Z**2) + 0.4 * Z, []),
    ],
)
def test_kalibr_unified_models(tmp_path, model, shape, depths, terms):
    camera = camera_from(camchain(tmp_path, model, shape, "radtan" if terms else "none", terms))
    assert error(camera, by_opencv(cv2.projectPoints, depths, terms or [0.0] * 4)) < 0.15


def test_a_calibration_serves_other_resolutions(tmp_path):
    path = camchain(tmp_path, "omni", [0.9])
    full, _ = camera_from(path).pixels(DIRECTIONS)
    assert error(camera_from(path, (400, 400)), (full + 0.5) / 2 - 0.5) < 0.05


def test_ocamcalib_agrees_with_its_own_inverse_polynomial():
    path = shared("mirrors/calib_results.txt")
    lines = [line.split() for line in path.read_text().splitlines() if line[:1].strip("# ")]
    _, inverse, centre, (c, d, e), _ = (np.array(line, float) for line in lines)
    radii = np.polyval(inverse[:0:-1], -np.arcsin(Z)) / np.hypot(X, Y)
    rows, columns = Y * radii, X * radii
    expected = np.column_stack([e * rows + columns, c * rows + d * columns]) + centre[::-1]
    assert error(camera_from(path, (748, 480)), expected) < 0.1


def test_a_narrow_calibration_is_refused(tmp_path):
    path = camchain(tmp_path, "pinhole", [], "radtan", [0.0] * 4, [600, 600, 400, 400])
    with pytest.raises(InputError, match="narrow camera"):
        camera_from(path)


def test_a_calibration_for_another_shape_is_refused(tmp_path):
    with pytest.raises(InputError, match="800x800 pictures, but these are 640x480"):
        camera_from(camchain(tmp_path, "omni", [0.9]), (640, 480))


@pytest.mark.parametrize(
    "text", ["", "1 2 3", "cam0: {camera_model: omni}", "- camera_model", "camera_model: [", "\0"]
)
def test_other_files_are_refused(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match="neither"):
        camera_from(tmp_path / "file")
