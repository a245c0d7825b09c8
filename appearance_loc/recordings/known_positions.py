"""Poses that are too rare to interpolate between. Each belongs to the frame nearest in time."""

from __future__ import annotations

import numpy as np

from appearance_loc.arrays import Floats, Integers


def posed_rows(poses: Floats) -> Integers:
    """Those of (n, 3) poses that have a position."""
    return np.flatnonzero(~np.isnan(poses[:, 0]))


def nearest_frames(stamps: Floats, frame_stamps: Floats) -> Integers:
    """(n,) a frame's number for each of (n,) stamps. Frames may lack a stamp, but not all."""
    order = np.argsort(frame_stamps, kind="stable")[: np.sum(~np.isnan(frame_stamps))]
    rising = frame_stamps[order]
    return order[np.searchsorted((rising[:-1] + rising[1:]) / 2, stamps)]


def at_nearest_frames(stamps: Floats, poses: Floats, frame_stamps: Floats) -> Floats:
    """(frames, 3) from (n, 3) poses, and NaN elsewhere. Of two for one frame, the nearer counts."""
    placed = np.full((len(frame_stamps), 3), np.nan)
    if len(stamps):
        frames = nearest_frames(stamps, frame_stamps)
        for row in np.argsort(-np.abs(frame_stamps[frames] - stamps), kind="stable"):
            placed[frames[row]] = poses[row]
    return placed
