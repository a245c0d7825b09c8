"""What the user is told about a drive's poses: what was done, or why nothing could be."""

from __future__ import annotations

import math
from typing import NoReturn

import numpy as np

from appearance_loc.arrays import Floats
from appearance_loc.calibration.stabilizer import STABILIZED
from appearance_loc.errors import InputError
from appearance_loc.geometry import wrap_angle
from appearance_loc.mapping.poses.guide import Guide, GuidedDrive
from appearance_loc.mapping.poses.outside import Faults
from appearance_loc.mapping.strips import Strips


class Account:
    """Collects `notes`. A contradiction raises InputError, or only warns if not `refuse`."""

    def __init__(self, drive: GuidedDrive, strips: Strips, refuse: bool) -> None:
        self.notes: list[str] = []
        self._drive, self._strips, self._refuse = drive, strips, refuse

    def turns_wrongly(self, step: int, seen: float) -> None:
        told = wrap_angle(self._strips.given[step + 1, 2] - self._strips.given[step, 2])
        self._contradicted(
            f"at {self._where(step + 1)} the yaw turns by {math.degrees(told):.0f} degrees but the"
            f" images by {math.degrees(seen):.0f}, and so it goes on; yaw must be in radians, not"
            f" degrees, or else {STABILIZED}"
        )

    def other_scale(self, ratio: float) -> None:
        self._contradicted(
            f"the poses move {ratio:.3g} times as far as the odometry; give x and y in metres"
        )

    def broken_off(self, number: int) -> None:
        cause = (
            "the odometry jumps" if self._drive.guide is Guide.ODOMETRY else "there is no odometry"
        )
        self._contradicted(
            f"nothing ties {self._where(number)} to those before it: the images break off there,"
            f" and {cause}; record that stretch again, slowly and in good light"
        )

    def misplaced(self, number: int, metres: float) -> None:
        self._contradicted(
            f"{self._where(number)} does not fit the drive, by {metres:.1f} m; check that the known"
            " positions are in metres, with y to the left of x, and set mirrored if the camera is"
        )

    def unplaced(self) -> NoReturn:
        raise InputError(
            f"{self._drive.name} cannot be placed: the map recognizes no stretch of it. Start or"
            " end the drive on the mapped route, with the map's own camera"
        )

    def unrecognized(self, number: int, camera: Floats) -> None:
        self._contradicted(
            f"frame {self._strips.sources[number].name} would lie on mapped ground, at"
            f" ({camera[0]:.2f}, {camera[1]:.2f}), but shows another place. If that has been"
            " rebuilt, drive through it from one unchanged part to another"
        )

    def apart(self) -> None:
        self.notes.append("The map recognizes no stretch of it, so only its poses place it.")

    def other_frame(self, metres: float, kept: bool) -> None:
        fact = f"Its poses are in another frame than the map's, about {metres:.1f} m away"
        self.notes.append(f"WARNING: {fact}." if kept else f"{fact}, so its images place it.")

    def tied(self, count: int) -> None:
        self.notes.append(f"The map recognized {count} of its {len(self._strips.sources)} views.")

    def filled_headings(self, on_course: bool) -> None:
        self.notes.append(
            "Headings: from the direction of travel and the images, as the poses have no yaw."
            if on_course
            else "WARNING: the poses have no yaw and the camera does not face the way it travels,"
            " so headings agree with each other but not with the map's axes."
        )

    def only_odometry(self) -> None:
        self.notes.append("The given poses are only the odometry, so just the first one counts.")

    def found(self, faults: Faults) -> None:
        (metres, radians), has_yaw = faults.noise, np.isfinite(self._strips.given).all()
        noise = [f"{metres:.3f} m"] * bool(metres)
        noise += [f"{math.degrees(radians):.1f} degrees"] * bool(radians and has_yaw)
        found = [f"noise of {' and '.join(noise)}"] * bool(noise)
        found += [f"a drift of {faults.drift:.2f} m"] * bool(faults.drift)
        if len(jumps := faults.jumps):
            count = "a jump" if len(jumps) == 1 else f"{len(jumps)} jumps, the last"
            found.append(f"{count} at {self._where(jumps[-1])}, after which their frame counts")
        if found:
            self.notes.append(f"The given poses have {', and '.join(found)}.")
        elif has_yaw:
            self.notes.append("Poses: as given; the images find no fault with them.")

    def settled(self, cameras: Floats, loops: int, extent: tuple[float, float] | None) -> None:
        """`extent` is the span and its standard error, for a drive that is tied to no map."""
        guide, closed = self._drive.guide, f"{loops} loop{'' if loops == 1 else 's'} closed"
        sentences = [f"Poses: settled from {guide.value}, with {closed}."]
        if extent and (guide is Guide.POSES or not self._drive.anchored):
            moved = np.hypot(*(cameras[:, :2] - self._strips.given[:, :2]).T)
            where = self._where(int(moved.argmax()))
            sentences.append(f"The largest correction is {moved.max():.2f} m, at {where}.")
        if extent:
            span, error = extent
            sentences.append(
                f"The map's {span:.1f} m from end to end are good to {2 * error:.2f} m."
            )
        self.notes.append(" ".join(sentences))

    def _contradicted(self, fault: str) -> None:
        if self._refuse:
            raise InputError(f"the poses of {self._drive.name} cannot be settled: {fault}")
        self.notes.append(f"WARNING: {fault}.")

    def _where(self, number: int) -> str:
        source = self._strips.sources[number]
        pose = source.outside or source.wheels
        return f"frame {source.name}" + (f" at ({pose.x:.2f}, {pose.y:.2f})" if pose else "")
