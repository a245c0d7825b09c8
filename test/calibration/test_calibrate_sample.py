import dataclasses
import math

import numpy as np
import pytest
from camera_scenes import calibrated, weaving_frames

from appearance_loc.calibration.sample import read_sample
from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose
from appearance_loc.parallel import silently
from benchmarks import camera_conversions as convert
from benchmarks.camera_conversions import ConvertedDrive


class Damaged:
    size = (512, 256)

    def grey(self, *_):
        raise UnreadableImageError("cut short")


@dataclasses.dataclass
class Listed:
    listed: list
    name: str = "listed"

    def frames(self, delay=0.0):
        return iter(self.listed)


def test_a_long_drive_is_sampled_in_runs_that_include_its_one_bend():
    decoded = []

    class Counted(ArrayImage):
        def grey(self, *arguments):
            decoded.append(self)
            return super().grey(*arguments)

    image = Counted(np.random.default_rng(0).integers(0, 256, (32, 64), np.uint8))
    yaws = np.clip(np.arange(30_000) - 12_345, 0, 60) / 60
    places = np.cumsum(0.02 * np.exp(1j * yaws))
    frames = [
        Frame(image, stamp=index / 30, pose=Pose(place.real, place.imag, yaw))
        for index, (place, yaw) in enumerate(zip(places, yaws, strict=True))
    ]
    sample = read_sample([Listed(frames)], 0.0, silently)
    assert 100 < len(decoded) <= 200
    assert np.ptp(sample.stamps) > 700
    sampled = sample.poses(np.zeros(1))[0, :, 2]
    assert np.any((sampled > 0.2) & (sampled < 0.8))


def test_damaged_blank_and_unposed_frames_are_passed_over():
    frames = list(ConvertedDrive(weaving_frames(), convert.mirrored, late=0.25).frames())
    blank = ArrayImage(np.zeros((256, 512), np.uint8))
    for start, change in enumerate([{"image": Damaged()}, {"image": blank}, {"pose": None}]):
        for index in range(5 * start, len(frames), 23):
            frames[index] = dataclasses.replace(frames[index], **change)
    found = calibrated(Listed(frames))
    assert found.camera.mirrored
    assert found.delay == pytest.approx(0.25, abs=0.011)


@pytest.mark.parametrize("count", [1, 2, 3, 6, 12])
@pytest.mark.parametrize("change", [{}, {"pose": None}, {"stamp": None}, {"stamp": 0.0}])
@pytest.mark.parametrize("conversion", [convert.chained(), convert.strip(size=(180, 35))])
def test_the_shortest_drives_calibrate_to_the_defaults(count, change, conversion):
    frames = [dataclasses.replace(frame, **change) for frame in weaving_frames()[:count]]
    found = calibrated(ConvertedDrive(frames, conversion))
    assert (found.camera.mirrored, found.delay) == (False, 0.0)
    assert abs(found.mount.yaw) < math.radians(5)


@pytest.mark.parametrize("frames", [[], [Frame(Damaged(), "a.jpg")]])
def test_a_drive_without_a_readable_frame_is_refused(frames):
    with pytest.raises(InputError, match="listed has no readable frame"):
        calibrated(Listed(frames))
