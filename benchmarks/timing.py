"""Processor time, of rivals that take turns and of commands."""

import os
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np

APPEARANCE_LOC = sys.executable, "-c", "from appearance_loc.cli.main import main; main()"


def side_by_side(frames, *starters, laps=3):
    """(frames, rivals) milliseconds. Rivals take turns, and each frame's least lap counts.

    A starter gives a fresh function of a frame. No rival finds an image decoded by another.
    """
    seconds = np.empty((laps, len(frames), len(starters)))
    for lap in seconds:
        rivals = [start() for start in starters]
        for times, frame in zip(lap, frames, strict=True):
            for number, rival in enumerate(rivals):
                times[number], _ = timed(rival, replace(frame, image=replace(frame.image)))
    return 1e3 * seconds.min(axis=0)


def timed(function, *arguments):
    """Seconds on all threads, and the result."""
    began = time.process_time()
    result = function(*arguments)
    return time.process_time() - began, result


def command_seconds(*command):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage.ru_utime + usage.ru_stime
