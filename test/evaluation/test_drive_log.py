import pickle
from dataclasses import replace

import numpy as np

from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.stretches import LONGEST_BREAK, MOST_KEPT
from appearance_loc.evaluation.timeline import MOST_SPANS
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Comparison, Estimate, Reason, Status
from appearance_loc.localization.rig import Rig

PIXELS = np.zeros((4, 8), np.uint8)
OK = Estimate(Pose(1, 2), 1e-4 * np.eye(3), Status.OK, 1.0)
HIDDEN = replace(OK, status=Status.UNCERTAIN, reason=Reason.HIDDEN)
DARK = Estimate(Pose(9, 9), 4 * np.eye(3), Status.LOST, 0.0, reason=Reason.DARK)


def log_of(estimates):
    log = DriveLog("drive", single_frame=False)
    for number, estimate in enumerate(estimates):
        log.add(Frame(ArrayImage(PIXELS), str(number)), estimate)
    return log


def test_reasons_are_counted_and_the_commonest_gives_the_advice():
    tally = log_of([OK, DARK, None, HIDDEN, HIDDEN]).tally
    assert tally.reasons == {"hidden": 2, "dark": 1, "unreadable": 1}
    assert tally.advice == Reason.HIDDEN.advice
    assert log_of([OK]).tally.advice is None


def test_each_note_is_kept_once_in_its_last_wording():
    rigs = [Rig(), Rig(turn=-0.1), Rig(turn=0.3, delay=0.5), Rig(turn=0.35, delay=-0.2), Rig()]
    tally = log_of(replace(OK, notes=rig.notes) for rig in rigs).tally
    assert tally.notes == list(rigs[3].notes)


def test_notes_that_begin_alike_are_both_kept():
    notes = "The camera is 0.3 m higher.", "The camera is 4 degrees off level."
    assert log_of([replace(OK, notes=notes)] * 2).tally.notes == list(notes)


def test_a_stretch_has_one_reason_and_runs_on_across_a_short_break():
    pause = [OK] * LONGEST_BREAK
    log = log_of([HIDDEN, *pause, HIDDEN, DARK, *pause, HIDDEN])
    found = [(each.reason, each.first, each.frames) for each in log.stretches.lettered.values()]
    assert found == [("hidden", 0, 2), ("dark", 7, 1), ("hidden", 13, 1)]


def test_a_frame_that_fits_nowhere_is_not_drawn_at_its_placeholder():
    log = log_of([OK, DARK])
    assert len(log.timeline.positions(Status.LOST)) == 0
    assert log.stretches.lettered["A"].start == (1, 2)


def test_the_example_is_a_frame_that_matched_if_any_did():
    matched = replace(HIDDEN, compare=lambda: Comparison(PIXELS, PIXELS, PIXELS > 0))
    example = log_of([HIDDEN, HIDDEN, matched, *[HIDDEN] * 20]).stretches.lettered["A"].example
    assert example.name == "2"
    assert example.comparison is not None


def test_a_long_drive_takes_no_more_room_and_still_shows_its_one_dark_frame():
    lap = [HIDDEN, HIDDEN, *[OK] * 8] * (MOST_SPANS // 10)
    short, long = log_of(4 * lap), log_of([*lap, OK, DARK, *lap[2:], *14 * lap])
    assert len(pickle.dumps(long)) < 1.3 * len(pickle.dumps(short))

    timeline, stretches = long.timeline, long.stretches.lettered.values()
    dark = [n for n, span in enumerate(timeline.spans) if (Status.LOST, "dark") in span.seen]
    assert dark == [(len(lap) + 1) // timeline.width]
    assert len(stretches) == MOST_KEPT
    assert [each.first for each in stretches if each.reason == "dark"] == [len(lap) + 1]
