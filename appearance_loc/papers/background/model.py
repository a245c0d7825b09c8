"""A standing camera's view under changing light, learnt with people in it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import cv2
import numpy as np

from appearance_loc.arrays import Bytes, Floats, Mask
from appearance_loc.subspace import RobustPCA

LEARNING_PIXELS = 32_768
DETAIL_BYTES = 400_000_000  # very large frames get fewer full-size axes, to stay within this
DETAIL_RIDGE = 25.0  # squared grey levels; an axis that varies less gets little full-size detail
MIN_AXIS_VARIANCE = 2.0  # of the noise's variance; a fainter axis holds only traces of people
MIN_CONTRAST = 0.08  # of the background's mean brightness
MASK_FACTOR = 4.0  # of the frame's median difference from its background
SQUARE = np.ones((3, 3), np.uint8)


class Background:
    """Robust PCA finds the light and the people in small copies of the frames.

    What those copies blur away is then fitted to the same coefficients, one frame at a time, so
    the result is sharp at any size and no two full frames are ever held at once.
    """

    def __init__(self, pictures: Callable[[], Iterable[Bytes]], axes: int) -> None:
        """`pictures` yields the same BGR frames of one size each time it is called."""
        small = np.array([_shrunk(picture) for picture in pictures()])
        self._shape = small.shape[1:]
        self.space = RobustPCA(axes, image_shape=self._shape).fit(small.reshape(len(small), -1))
        changes = self.space.explained_variance_ / small[0].size
        visible = changes > MIN_AXIS_VARIANCE * self.space.noise_variance_
        self._rank = min(self.space.rank_, int(visible.sum()))
        self._detail = self._learn_detail(pictures())

    def separate(self, picture: Bytes) -> tuple[Bytes, Mask]:
        """The BGR frame without its people, and where they are."""
        (coefficients,), (outliers,) = self.space.separate(_shrunk(picture).reshape(1, -1))
        clean = self._blurred(coefficients, picture)
        for regressor, detail in zip(self._regressors(coefficients), self._detail, strict=False):
            cv2.scaleAdd(detail, float(regressor), clean, clean)
        background = np.rint(clean.clip(0, 255, out=clean), out=clean).astype(np.uint8)
        return background, _foreground(picture, background, self._outlier_pixels(outliers))

    def relative_residual(self) -> float:
        """The RMS residual over the mean picture's RMS gradient. Large if the camera moves."""
        steps = np.diff(self.space.mean_.reshape(self._shape), axis=1)
        return math.sqrt(
            self.space.noise_variance_ / (np.square(steps).sum() / max(steps.size, 1) + 1)
        )

    def _learn_detail(self, pictures: Iterable[Bytes]) -> Floats:
        """(regressors, height, width, 3): the full-size M-step, a weighted sum of the frames."""
        detail = inverse = None
        inliers = [
            1 - cv2.dilate(self._outlier_pixels(each), SQUARE) for each in self.space.outliers_
        ]
        regressors = np.array([self._regressors(each) for each in self.space.coefficients_])
        for index, picture in enumerate(pictures):
            if detail is None or inverse is None:
                regressors = regressors[:, : max(DETAIL_BYTES // (4 * picture.size), 1)]
                detail = np.zeros((regressors.shape[1], *picture.shape), np.float32)
                normal = np.tensordot(
                    inliers, regressors[:, :, None] * regressors[:, None], axes=(0, 0)
                )
                inverse = np.linalg.inv(normal + DETAIL_RIDGE * np.eye(regressors.shape[1]))
            residual = picture - self._blurred(self.space.coefficients_[index], picture)
            weights = np.moveaxis(inverse @ regressors[index], 2, 0) * inliers[index]
            for plane, weight in zip(detail, weights.astype(np.float32), strict=True):
                cv2.accumulateProduct(residual, _enlarged(cv2.merge([weight] * 3), picture), plane)
        return np.asarray(detail)

    def _regressors(self, coefficients: Floats) -> Floats:
        """(1 + rank,) in grey levels: a constant too large for the ridge to shrink, then axes."""
        return np.append(255, coefficients[: self._rank] / math.sqrt(math.prod(self._shape)))

    def _blurred(self, coefficients: Floats, picture: Bytes) -> Floats:
        light = np.where(np.arange(len(coefficients)) < self._rank, coefficients, 0)
        small = self.space.inverse_transform(light[None]).reshape(self._shape)
        return _enlarged(small, picture)

    def _outlier_pixels(self, outliers: Mask) -> Bytes:
        return np.asarray(outliers.reshape(self._shape).any(axis=2), np.uint8)


def _foreground(picture: Bytes, background: Bytes, outliers: Bytes) -> Mask:
    """Within the small picture's outliers, the full-size pixels that really differ."""
    blue, green, red = cv2.split(cv2.absdiff(picture, background))
    difference = cv2.medianBlur(np.maximum(np.maximum(blue, green), red), 3)
    min_difference = MIN_CONTRAST * float(background[::4, ::4].mean())
    limit = max(min_difference, MASK_FACTOR * float(np.median(difference[::4, ::4])))
    found = ((difference > limit) & (_enlarged(255 * outliers, picture) > 0)).astype(np.uint8)
    return cv2.morphologyEx(found, cv2.MORPH_CLOSE, SQUARE, iterations=2) > 0


def _shrunk(picture: Bytes) -> Bytes:
    height, width = picture.shape[:2]
    scale = min(math.sqrt(LEARNING_PIXELS / (height * width)), 1)
    size = math.ceil(width * scale), math.ceil(height * scale)
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _enlarged(small: Floats, like: Bytes) -> Floats:
    return cv2.resize(small, (like.shape[1], like.shape[0]), interpolation=cv2.INTER_LINEAR)
