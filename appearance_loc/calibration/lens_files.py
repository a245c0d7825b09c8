"""OCamCalib's and Kalibr's calibration files."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from appearance_loc.arrays import Floats
from appearance_loc.errors import InputError

MAX_FILE_BYTES = 1 << 16
TABLE_SIZE = 4000


@dataclass(frozen=True)
class Lens:
    """A calibrated lens or mirror. `radii` in pixels, and `angles` from the axis, both rise.

    The other attributes are those of a `Ring`.
    """

    size: tuple[int, int]
    centre: tuple[float, float]
    radii: Floats
    angles: Floats
    stretch: tuple[float, float, float, float]
    decentring: tuple[float, float] = (0.0, 0.0)


def read_lens(path: Path) -> Lens:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_FILE_BYTES)
    try:
        with np.errstate(all="ignore"):
            lens = _kalibr(text, path) if "camera_model" in text else _ocamcalib(text)
        numbers = [*lens.centre, *lens.stretch, *lens.decentring, lens.radii[1]]
        if min(lens.size) <= 0 or not np.isfinite(numbers).all():
            raise ValueError
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError, yaml.YAMLError):
        raise InputError(
            f"{path} is neither a whole calib_results.txt of OCamCalib nor a camchain of Kalibr"
        ) from None
    return lens


def _ocamcalib(text: str) -> Lens:
    lines = [line.partition("#")[0].split() for line in text.splitlines()]
    direct, _, (row, column), (c, d, e), (height, width) = (
        [float(word) for word in line] for line in lines if line
    )
    if direct[0] != len(direct) - 1:
        raise ValueError
    radii = np.linspace(0, math.hypot(width, height), TABLE_SIZE)
    along_axis = np.polyval(direct[:0:-1], radii) * np.sign(direct[1])
    table = _monotonic_part(radii, np.arctan2(radii, along_axis))
    return Lens((int(width), int(height)), (column, row), *table, (1.0, e, d, c))


def _kalibr(text: str, path: Path) -> Lens:
    # OpenCV's first line, which OpenVINS and others keep, is not valid YAML.
    chain = yaml.safe_load(re.sub(r"(?m)^%YAML:.*", "", text))
    if "cam1" in chain:
        raise InputError(f"{path} holds several cameras; keep only this one's, as cam0")
    camera = chain["cam0"]
    *shape, fu, fv, column, row = map(float, camera["intrinsics"])
    terms = [float(term) for term in camera.get("distortion_coeffs") or ()]
    distortion = camera.get("distortion_model", "none")
    angles = np.linspace(0, math.pi, TABLE_SIZE, endpoint=False)
    ideal = _projected(camera["camera_model"], shape, angles)
    bent = _distorted(distortion, terms, ideal, angles if not shape else np.arctan(ideal))
    radii, angles = _monotonic_part(fu * bent, angles)
    p1 = p2 = 0.0
    if distortion == "radtan":
        # `Ring` applies the tangential terms to the distorted radius, and Kalibr to the ideal one.
        # They are scaled so that the two agree at the horizon.
        horizon = min(TABLE_SIZE // 2, len(radii) - 1)
        p1, p2 = (float(p * (ideal[horizon] / bent[horizon]) ** 2 / fu) for p in terms[2:])
    width, height = map(int, camera["resolution"])
    return Lens((width, height), (column, row), radii, angles, (1, 0, 0, fv / fu), (p1, p2))


def _projected(model: str, shape: list[float], angles: Floats) -> Floats:
    """Radii on the plane at unit focal length."""
    aside, ahead = np.sin(angles), np.cos(angles)
    if model == "omni":
        (xi,) = shape
        return aside / (ahead + xi)
    if model == "ds":
        xi, alpha = shape
        return aside / (alpha * np.hypot(aside, ahead + xi) + (1 - alpha) * (ahead + xi))
    if model == "eucm":
        alpha, beta = shape
        return aside / (alpha * np.sqrt(beta * aside**2 + ahead**2) + (1 - alpha) * ahead)
    if model == "pinhole" and not shape:
        return aside / ahead
    raise ValueError


def _distorted(model: str, terms: list[float], radii: Floats, angles: Floats) -> Floats:
    if model == "radtan":
        k1, k2, _, _ = terms
        return radii * (1 + k1 * radii**2 + k2 * radii**4)
    if model in ("equidistant", "equi"):
        return angles * np.polyval([*terms[::-1], 1.0], angles**2)
    if model == "fov":
        (w,) = terms
        return np.arctan2(2 * math.tan(w / 2) * np.sin(angles), np.cos(angles)) / w
    if model == "none":
        return radii
    raise ValueError


def _monotonic_part(radii: Floats, angles: Floats) -> tuple[Floats, Floats]:
    """The table up to where either stops rising, as polynomials do beyond the fitted picture."""
    rising = np.append((np.diff(radii) > 0) & (np.diff(angles) > 0), False)
    end = int(np.argmin(rising)) + 1
    return radii[:end], angles[:end]
