import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from appearance_loc.geometry import LEVEL, Pose3D
from appearance_loc.panorama.alignment import DepthPoints, align
from appearance_loc.panorama.appearance import Appearance, ViewMask
from appearance_loc.panorama.edge_search import EdgePoints, climb
from appearance_loc.panorama.grid import STRIP
from appearance_loc.panorama.projection import arctan2, rays, seen, seen_with_jacobian
from appearance_loc.panorama.synthesis import synthesize

RADIUS = 2.0
WAVES = np.random.default_rng(0).normal(0, 6, (3, 40))
SEEN = ViewMask(STRIP, np.ones(STRIP.shape, bool))
RANGES = np.full(SEEN.descriptor.shape, 1 / RADIUS, np.float32)


def round_room(camera=LEVEL):
    """The strip of a camera inside a patterned cylinder, from geometry of this test's own."""
    x, y, yaw, z, roll, pitch = camera
    directions = STRIP.directions() @ Rotation.from_euler("ZYX", (yaw, pitch, roll)).as_matrix().T
    directions /= np.hypot(directions[..., :1], directions[..., 1:2])
    along = directions[..., :2] @ (x, y)
    reach = np.sqrt(along**2 + RADIUS**2 - x * x - y * y) - along
    wall = np.array([x, y, z]) + reach[..., None] * directions
    return Appearance(128 + 6 * np.sin(wall @ WAVES).sum(axis=2), SEEN)


def relief():
    ranges = np.full(SEEN.coarse.shape, 1 / RADIUS, np.float32)
    return DepthPoints.of(round_room().fine, STRIP, ranges, SEEN.coarse)


def random_camera(random):
    return Pose3D(*random.uniform(-1, 1, 6) * (0.3, 0.3, 3, 0.3, 0.1, 0.1))


@pytest.mark.parametrize("seed", range(5))
def test_alignment_finds_all_six_degrees_of_freedom_though_a_third_is_hidden(seed):
    random = np.random.default_rng(seed)
    camera = random_camera(random)
    live = round_room(camera).fine
    live[:, :85] = round_room(Pose3D(1, 1, 1)).fine[::-1, :85]
    start = Pose3D(*camera + random.uniform(-1, 1, 6) * (0.03, 0.03, 0.015, 0.03, 0.01, 0.01))
    assert align(relief(), live, start, 10).camera == pytest.approx(camera, abs=0.005)


def test_the_cells_of_two_views_give_the_same_pose():
    other, camera = Pose3D(0.4, -0.2, 2.0), Pose3D(0.2, 0.1, 0.5, 0.1)
    x, y, _ = rays(STRIP, 2)
    centre = other.motion_to(Pose3D())
    along = x * centre.x + y * centre.y
    ranges = 1 / (along + np.sqrt(along**2 + RADIUS**2 - centre.x**2 - centre.y**2))
    second = DepthPoints.of(round_room(other).fine, STRIP, ranges, SEEN.coarse)
    joined = align(relief().joined([(second, other)]), round_room(camera).fine, camera, 5)
    assert joined.camera == pytest.approx(camera, abs=0.003)
    assert np.median(joined.agreement[-len(second.around) :]) > 0.8


@pytest.mark.parametrize("seed", range(5))
def test_the_edge_search_ends_within_a_step_of_the_camera(seed):
    camera = Pose3D(
        *np.multiply(random_camera(np.random.default_rng(seed)), (1, 1, 1, 0.4, 0.5, 0.5))
    )
    found = climb(
        EdgePoints.of(round_room(), RANGES), round_room(camera).edges, Pose3D(yaw=camera.yaw), 0.5
    )
    assert np.all(np.abs(np.subtract(found, camera)) < (0.12, 0.12, 0.05, 0.13, 0.05, 0.05))


@pytest.mark.parametrize("seed", range(5))
def test_a_synthesized_view_is_what_a_camera_there_sees(seed):
    camera = random_camera(np.random.default_rng(seed))
    grey, known = synthesize(round_room(), RANGES, camera)
    assert known.mean() > 0.8
    assert np.corrcoef(grey[20:][known[20:]], round_room(camera).grey[20:][known[20:]])[0, 1] > 0.95


def test_a_blank_strip_says_nothing():
    blank = align(relief(), np.zeros(STRIP.shape, np.float32), Pose3D(), 3)
    assert not blank.agreement.any()
    assert blank.camera == Pose3D()
    assert np.diag(blank.covariance).min() >= 1


@pytest.mark.parametrize("axis", range(6))
def test_the_jacobian_agrees_with_finite_differences(axis):
    noise = np.random.default_rng(0).normal(size=STRIP.shape)
    strip = gaussian_filter(noise, 6, mode="wrap").astype(np.float32)
    directions = rays(STRIP)[:, 15:-15].reshape(3, -1)
    points = np.vstack([directions, np.full(directions.shape[1], 0.5)]).astype(np.float32)
    motion, step = (
        np.float32([0.1, -0.2, 0.7, 0.1, 0.1, -0.1]),
        np.eye(6, dtype=np.float32)[axis] * 1e-3,
    )
    after, before = (seen(strip, STRIP.top, points, motion + each) for each in (step, -step))
    analytic = seen_with_jacobian(strip, STRIP.top, points, motion)[1 + axis]
    assert np.linalg.norm((after - before) / 2e-3 - analytic) < 0.05 * np.linalg.norm(analytic)


def test_the_quick_arctangent_holds_in_every_quadrant():
    for y, x in np.random.default_rng(0).normal(size=(200, 2)).astype(np.float32):
        assert arctan2(y, x) == pytest.approx(np.arctan2(y, x), abs=2e-5)
