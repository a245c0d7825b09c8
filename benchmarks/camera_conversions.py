"""Equirectangular drives, as other cameras and other mounts would have recorded them.

The geometry here shares no code with the package's camera models, so it can test them.
"""

import dataclasses
from functools import lru_cache

import cv2
import numpy as np

from appearance_loc.frames import ArrayImage
from appearance_loc.geometry import Pose


def mirrored(picture):
    return picture[:, ::-1]


def flipped(picture):
    return picture[::-1]


def upside_down(picture):
    return picture[::-1, ::-1]


def turned(degrees):
    """The camera is mounted `degrees` to the left."""

    def convert(picture):
        height, width = picture.shape
        shift = np.float32([[1, 0, degrees / 360 * width], [0, 1, 0]])
        return cv2.warpAffine(picture, shift, (width, height), borderMode=cv2.BORDER_WRAP)

    return convert


def behind_body(share=0.2):
    """The robot has a wide deck, and a striped tower that hides `share` of the horizon."""

    def convert(picture):
        (height, width), picture = picture.shape, picture.copy()
        tower = picture[height // 5 :, width // 8 : width // 8 + round(share * width)]
        tower[:] = np.where(np.arange(tower.shape[1]) * 16 // width % 2, 180, 60)
        picture[2 * height // 3 :] = 90
        return picture

    return convert


def strip(top=50, bottom=-20, size=(720, 140), cylindrical=False):
    """An unwrapped strip, with rows even in elevation, or in its tangent."""
    x, y = np.meshgrid(*((np.arange(side) + 0.5) / side for side in size))
    ends = np.radians([top, bottom])
    if cylindrical:
        elevation = np.arctan(np.interp(y, [0, 1], np.tan(ends)))
    else:
        elevation = np.interp(y, [0, 1], ends)
    return _resampler(np.pi - 2 * np.pi * x, elevation, True)


def ring(centre=(338, 229), radii=(50, 220), span=(-50, 40), size=(640, 480), parabolic=False):
    """A mirror seen from below. With a falling `span` and no hole, an upward fisheye."""
    x, y = np.meshgrid(np.arange(size[0]) - centre[0], np.arange(size[1]) - centre[1])
    radius, ends = np.hypot(x, y), np.radians(span)
    if parabolic:
        elevation = (
            2 * np.arctan(np.interp(radius, radii, np.tan(ends / 2 + np.pi / 4))) - np.pi / 2
        )
    else:
        elevation = np.interp(radius, radii, ends)
    return _resampler(np.arctan2(x, -y), elevation, (radius >= radii[0]) & (radius <= radii[1]))


def dual_fisheye(degrees=190, size=(1024, 512), fill=1.0, turns=(0, 0), equisolid=False):
    """Two circles side by side at the top of the picture, the front lens on the left."""
    half = size[0] // 2
    x, y = np.meshgrid(np.arange(size[0]), np.arange(size[1]))
    behind = x >= half
    spoke = (x % half - (half - 1) / 2 + 1j * (y - (half - 1) / 2)) / (fill * half / 2)
    spoke *= np.exp(-1j * np.radians(np.where(behind, turns[1], turns[0])))
    share, rim = np.minimum(np.abs(spoke), 1), np.radians(degrees / 2)
    angle = 2 * np.arcsin(share * np.sin(rim / 2)) if equisolid else share * rim
    right, down = np.sin(angle) * np.cos(np.angle(spoke)), np.sin(angle) * np.sin(np.angle(spoke))
    azimuth = np.arctan2(-right, np.cos(angle)) + np.pi * behind
    return _resampler(azimuth, np.arcsin(-down), np.abs(spoke) <= 1)


def pinhole(degrees=80, size=(640, 480)):
    x, y = np.meshgrid(*(np.arange(side) - (side - 1) / 2 for side in size))
    focal = size[0] / 2 / np.tan(np.radians(degrees / 2))
    return _resampler(np.arctan2(-x, focal), np.arctan2(-y, np.hypot(x, focal)), True)


def chained(*conversions):
    def convert(picture):
        for conversion in conversions:
            picture = conversion(picture)
        return picture

    return convert


def _resampler(azimuth, elevation, lit):
    @lru_cache
    def tables(height, width):
        x = (0.5 - azimuth / (2 * np.pi)) % 1 * width - 0.5
        y = np.clip((0.5 - elevation / np.pi) * height - 0.5, 0, height - 1)
        return x.astype(np.float32), y.astype(np.float32)

    def convert(picture):
        view = cv2.remap(
            picture, *tables(*picture.shape), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
        )
        return view * np.uint8(lit)

    return convert


class ConvertedDrive:
    """`frames`, converted, saved as JPEG, and stamped `late` seconds late.

    The poses become those of the late stamps, as a recorder would have looked them up.
    """

    name = "converted"

    def __init__(self, frames, *conversions, late=0.0):
        convert = chained(*conversions, _through_jpeg) if conversions else chained()
        self._frames = [
            dataclasses.replace(frame, image=ArrayImage(convert(frame.image.grey())))
            for frame in frames
        ]
        self._late = late

    def __len__(self):
        return len(self._frames)

    def frames(self, delay=0.0):
        shift = self._late - delay
        if abs(shift) < 1e-9:
            yield from self._frames
            return
        stamps = np.array([frame.stamp for frame in self._frames])
        poses = np.array([frame.pose for frame in self._frames])
        poses[:, 2] = np.unwrap(poses[:, 2])
        for frame in self._frames:
            stamp = frame.stamp + shift
            pose = Pose(*(float(np.interp(stamp, stamps, axis)) for axis in poses.T))
            known = stamps[0] - 0.02 <= stamp <= stamps[-1] + 0.02
            yield dataclasses.replace(frame, stamp=stamp, pose=pose if known else None)


def _through_jpeg(picture):
    _, packed = cv2.imencode(".jpg", np.ascontiguousarray(picture), [cv2.IMWRITE_JPEG_QUALITY, 92])
    return cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)
