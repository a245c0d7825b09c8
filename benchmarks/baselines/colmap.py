"""COLMAP on equirectangular frames, on one thread. Needs the `colmap` extra."""

from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pycolmap
from scipy.spatial import cKDTree

from appearance_loc.geometry import Pose

DECK = np.radians(-60)  # Features below this elevation would be on the robot.
FRAMES_AHEAD = 1, 2, 3, 5, 8
LOOP_DISTANCE, LOOP_PAIRS = 1.0, 2  # metres; for each frame
MAX_RATIO = 0.9  # of the distances to the nearest point and to the next
MAX_ERROR = 4.0  # pixels
ONE_THREAD = {"num_threads": 1}
# Upright features suit a level camera, and bare corridors need a third of the usual threshold.
EXTRACTION = pycolmap.FeatureExtractionOptions(
    sift={"upright": True, "peak_threshold": 0.002}, **ONE_THREAD
)

pycolmap.logging.minloglevel = pycolmap.logging.Level.ERROR.value


class Project:
    """The features and matches of posed `frames`, which are files in the folder `images`.

    The true poses choose which frames to match, so COLMAP is told the loops for free.
    """

    def __init__(self, images, frames):
        self._images, self._poses = images, {frame.name: frame.pose for frame in frames}
        self._temporary = TemporaryDirectory()
        self._folder = Path(self._temporary.name)
        self._database = self._folder / "database.db"
        self._size = frames[0].image.size

    def __len__(self):
        return len(self._poses)

    def extract(self):
        (width, height), mask = self._size, self._folder / "mask.png"
        shown = np.zeros((height, width), np.uint8)
        shown[: deck_row(height)] = 255
        cv2.imwrite(str(mask), shown)
        pycolmap.extract_features(
            self._database,
            self._images,
            list(self._poses),
            pycolmap.CameraMode.SINGLE,
            {"camera_model": "EQUIRECTANGULAR", "camera_mask_path": mask},
            EXTRACTION,
        )

    def match(self):
        names, file = list(self._poses), self._folder / "pairs.txt"
        pairs = frame_pairs(np.array(list(self._poses.values()))[:, :2])
        file.write_text("".join(f"{names[first]} {names[second]}\n" for first, second in pairs))
        pycolmap.match_image_pairs(self._database, ONE_THREAD, {"match_list_path": file})

    def reconstructed(self, mapper):
        """The camera's (3,) position, up to scale, by file name: the largest model's frames."""
        options = {"random_seed": 0, **ONE_THREAD}
        if mapper == "incremental":  # As COLMAP's own preset for video, with fewer adjustments.
            options |= {"ba_global_frames_ratio": 1.4, "ba_global_points_ratio": 1.4}
            options |= {"extract_colors": False, "mapper": {"init_min_tri_angle": 8.0}}
        run = getattr(pycolmap, f"{mapper}_mapping")
        models = run(self._database, self._images, self._folder / mapper, options).values()
        model = max(models, key=lambda each: each.num_reg_images())
        images = map(model.image, model.reg_image_ids())
        return {image.name: image.projection_center() for image in images}

    def triangulated(self):
        """(n, 3) points from the true poses, and the (n, 128) mean of each one's descriptors."""
        model, output = pycolmap.Reconstruction(), self._folder / "triangulated"
        output.mkdir()
        with pycolmap.Database.open(self._database) as database:
            (camera,), images = database.read_all_cameras(), database.read_all_images()
            seen = {each.image_id: database.read_descriptors(each.image_id).data for each in images}
        model.add_camera_with_trivial_rig(camera)
        for each in images:
            image = pycolmap.Image(each.name, camera_id=camera.camera_id, image_id=each.image_id)
            model.add_image_with_trivial_frame(image, camera_from_world(self._poses[each.name]))
        options = {"random_seed": 0, "extract_colors": False, **ONE_THREAD}
        model = pycolmap.triangulate_points(
            model, self._database, self._images, output, options=options
        )
        points = list(model.points3D.values())
        descriptors = [
            np.mean([seen[each.image_id][each.point2D_idx] for each in point.track.elements], 0)
            for point in points
        ]
        return np.array([point.xyz for point in points]), unit(descriptors)


class ColmapLocalizer:
    """Places a frame among (n, 3) `points` with (n, 128) unit `descriptors`."""

    def __init__(self, points, descriptors):
        self._points, self._descriptors = points, descriptors
        self._extractor = pycolmap.FeatureExtractor.create(EXTRACTION)

    def locate(self, frame):
        """The camera's pose, or None."""
        grey = frame.image.grey()
        pixels, descriptors = self.features(grey[: deck_row(len(grey))])
        features, points = self.matches(descriptors)
        camera = pycolmap.Camera(model="EQUIRECTANGULAR", params=grey.shape[::-1])
        camera.height, camera.width = grey.shape
        ransac = {"max_error": MAX_ERROR, "min_inlier_ratio": 0.01, "random_seed": 0}
        found = pycolmap.estimate_and_refine_absolute_pose(
            pixels[features], self._points[points], camera, {"ransac": ransac}
        )
        return found and planar(found["cam_from_world"])

    def features(self, grey):
        """(m, 2) pixels and (m, 128) unit descriptors."""
        keypoints, descriptors = self._extractor.extract_from_uint8_array(grey)
        pixels = np.array([(each.x, each.y) for each in keypoints]).reshape(-1, 2)
        return pixels, unit(descriptors.data)

    def matches(self, descriptors):
        """Indices of features and of their points, by Lowe's ratio test.

        One matrix product does this some 25 times as fast as COLMAP's own matcher.
        """
        likeness, rows = descriptors @ self._descriptors.T, np.arange(len(descriptors))
        nearest = likeness.argmax(axis=1)
        best = likeness[rows, nearest]
        likeness[rows, nearest] = -1
        distinct = 1 - best < MAX_RATIO**2 * (1 - likeness.max(axis=1))
        return rows[distinct], nearest[distinct]


class WithOwnMatcher(ColmapLocalizer):
    """The same with COLMAP's own matcher, as it comes."""

    def matches(self, descriptors):
        options = pycolmap.FeatureMatchingOptions(sift={"max_ratio": MAX_RATIO}, **ONE_THREAD)
        options.sift.cross_check, unused = False, pycolmap.FeatureKeypoints()
        live, mapped = map(_as_bytes, (descriptors, self._descriptors))
        return pycolmap.FeatureMatcher.create(options).match(unused, live, unused, mapped).T


def _as_bytes(descriptors):
    levels = np.rint(512 * descriptors).clip(0, 255).astype(np.uint8)
    return pycolmap.FeatureDescriptors(pycolmap.FeatureExtractorType.SIFT, levels)


def frame_pairs(positions):
    """Each of the (n, 2) with a few that follow it, and with the nearest of any later pass."""
    tree = cKDTree(positions)
    for first, position in enumerate(positions):
        ahead = [first + step for step in FRAMES_AHEAD if first + step < len(positions)]
        near = tree.query_ball_point(position, LOOP_DISTANCE)
        later = [each for each in near if each > first + 2 * max(FRAMES_AHEAD)]
        later.sort(key=lambda each: np.hypot(*(positions[each] - position)))
        yield from ((first, second) for second in ahead + later[:LOOP_PAIRS])


def deck_row(height):
    return round(height * (0.5 - DECK / np.pi))


def unit(descriptors):
    descriptors = np.array(descriptors, np.float32).reshape(-1, 128)
    return descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)


def camera_from_world(pose):
    """COLMAP's camera has x to the right, y down and z ahead."""
    cos, sin = np.cos(pose.yaw), np.sin(pose.yaw)
    rotation = np.array([[sin, -cos, 0], [0, 0, -1], [cos, sin, 0]])
    return pycolmap.Rigid3d(pycolmap.Rotation3d(rotation), -rotation @ (pose.x, pose.y, 0))


def planar(transform):
    (x, y, _), ahead = transform.inverse().translation, transform.rotation.matrix()[2]
    return Pose(x, y, np.arctan2(ahead[1], ahead[0]))
