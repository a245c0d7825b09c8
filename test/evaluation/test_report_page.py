import base64
from dataclasses import replace
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest
from small_world import repeat_frames, small_localizer, small_map

from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report import write_report
from appearance_loc.evaluation.report.drive_page import write_drive_report
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Reason, Status
from appearance_loc.map.map import DriveRecord

pytestmark = pytest.mark.slow

NAME = '<script>alert(1)</script> "&amp;" $\\frac$ é'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    def pictures(self):
        """In grey. Fails for any link that is not an embedded picture."""
        found = [link.removeprefix("data:image/").split(";base64,")[1] for link in self.links]
        files = [np.frombuffer(base64.b64decode(each, validate=True), np.uint8) for each in found]
        return [cv2.imdecode(each, cv2.IMREAD_GRAYSCALE) for each in files]


def hidden_frame():
    """A frame that matched, with an estimate that is not ok."""
    frame = replace(repeat_frames()[10], name=f"frame {NAME}")
    found = small_localizer().locate(frame)
    notes = (f"camera {NAME}",)
    return frame, replace(found, status=Status.UNCERTAIN, reason=Reason.HIDDEN, notes=notes)


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    outcome = Outcome(DriveLog(f"drive {NAME}", single_frame=True))
    outcome.add(*hidden_frame())
    map = replace(small_map(), drives=(DriveRecord(NAME, NAME, (f"note {NAME}",)),))
    write_report(tmp_path / "report.html", map, f"map {NAME}\udcff", outcome)

    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    for kind in ("map", "drive", "frame", "note", "camera"):
        assert f"{kind} {NAME}" in page.text
    assert Reason.HIDDEN.advice in page.text
    assert [picture.std() > 5 for picture in page.pictures()] == [True] * 13


def test_a_corrected_path_is_drawn_before_and_after(tmp_path):
    def page_with(shift):
        first, *others = small_map().keyframes
        given = [None, *(Pose(k.pose.x + shift, k.pose.y, np.nan) for k in others)]
        keyframes = [
            replace(each, source=each.source._replace(given=pose))
            for each, pose in zip([first, *others], given, strict=True)
        ]
        write_report(tmp_path / "map.html", replace(small_map(), keyframes=tuple(keyframes)))
        return Page(tmp_path / "map.html")

    same, corrected = page_with(0.001), page_with(0.7)
    assert "largest correction is 0.70 m" in corrected.text
    assert len(corrected.pictures()) == len(same.pictures()) + 1


def test_a_drive_s_page_shows_each_kind_of_trouble_without_true_poses(tmp_path):
    log, (frame, estimate) = DriveLog(f"drive {NAME}", single_frame=True), hidden_frame()
    dark = Frame(ArrayImage(0 * frame.image.colour()), "covered.jpg")
    log.add(replace(frame, pose=None), estimate)
    log.add(dark, small_localizer().locate(dark))
    log.add(Frame(None, "damaged.jpg"), None)
    write_drive_report(tmp_path / "drive.html", small_map(), f"map {NAME}\udcff", log)

    page = Page(tmp_path / "drive.html")
    assert "script" not in page.tags
    assert all(f"{kind} {NAME}" in page.text for kind in ("map", "drive", "frame", "camera"))
    for words in (Reason.HIDDEN.advice, Reason.DARK.advice, "covered.jpg", "damaged.jpg"):
        assert words in page.text
    # The path, the timeline, the hidden frame with its two strips, and the dark one.
    assert [picture.std() > 5 for picture in page.pictures()] == [True] * 5 + [False]


def test_a_drive_that_fits_nowhere_gets_a_page(tmp_path):
    log, dark = DriveLog("drive", False), Frame(ArrayImage(0 * repeat_frames()[0].image.colour()))
    log.add(dark, small_localizer().locate(dark))
    write_drive_report(tmp_path / "drive.html", small_map(), "map", log)
    text = Page(tmp_path / "drive.html").text
    assert "lost in 1" in text
    assert "near" not in text


def test_a_large_site_without_trials_gets_a_small_page_with_close_ups(tmp_path):
    map = small_map()
    site = [
        replace(each, camera=each.camera._replace(x=each.pose.x + 500_000 + 15 * copy))
        for copy in range(40)
        for each in map.keyframes
    ]
    regions = [
        replace(each, positions=each.positions + np.array([500_000 + 15 * copy, 0]))
        for copy in range(40)
        for each in map.regions
    ]
    map = replace(map, keyframes=tuple(site), regions=tuple(regions), trials=map.trials[:0])
    write_report(tmp_path / "site.html", map)
    text = Page(tmp_path / "site.html").text
    assert "no pose will be ok" in text
    assert "close up" in text
    assert (tmp_path / "site.html").stat().st_size < 3e6
