import base64
from dataclasses import replace
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest
from small_world import repeat_frames, small_localizer, small_map

from appearance_loc.evaluation import drawing
from appearance_loc.evaluation.drive_log import DriveLog
from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report import floor_plan, write_report
from appearance_loc.evaluation.report.drive_page import write_drive_report
from appearance_loc.evaluation.report.health import Health
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization.estimate import Reason, Status
from appearance_loc.map.map import DriveRecord
from appearance_loc.mapping.occupancy_file import FREE, OCCUPIED, OccupancyMap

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


def test_a_later_drive_in_a_frame_of_its_own_shows_only_its_corrections(tmp_path):
    keyframes, own_frame = list(small_map().keyframes), Pose(40, -7, 2)
    for number, each in list(enumerate(keyframes))[30:]:
        given = own_frame.compose(each.pose._replace(x=each.pose.x + 0.4 * (number == 35)))
        keyframes[number] = replace(each, source=each.source._replace(drive=1, given=given))
    drives = DriveRecord("first", "2024-05-06"), DriveRecord(f"later {NAME}")
    write_report(
        tmp_path / "map.html", replace(small_map(), keyframes=tuple(keyframes), drives=drives)
    )

    text = Page(tmp_path / "map.html").text
    assert "largest correction is 0.40 m" in text
    assert f"2024-05-0630firstno date{len(keyframes) - 30}later {NAME}" in text


def colour_at(figure, position):
    """(3,) RGB from 0 to 255."""
    picture = cv2.imdecode(np.frombuffer(drawing.png(figure), np.uint8), cv2.IMREAD_COLOR)
    column, row = figure.axes[0].transData.transform(position).astype(int)
    return picture[-1 - row, column, ::-1]


@pytest.mark.parametrize("resolution", [0.1, 0.004])
def test_the_occupancy_map_is_drawn_where_its_origin_puts_it(resolution):
    x, y = small_map().poses[0, :2]
    cells = np.full((round(4 / resolution),) * 2, FREE, np.uint8)
    cells[: len(cells) // 8, len(cells) // 2 :] = OCCUPIED  # 2 to 4 m along, and 0.5 m across
    occupancy = OccupancyMap(cells, resolution, Pose(x - 1, y - 2, np.pi / 2))
    figure = floor_plan.coverage(Health(small_map(), occupancy), [], 0)

    assert colour_at(figure, (x - 1.25, y + 1)).max() < 110
    for beside in ((x - 0.85, y + 1), (x - 1.65, y + 1), (x - 1.25, y - 0.15)):
        assert colour_at(figure, beside).min() > 150


@pytest.mark.parametrize(("corner", "fits"), [(-5, True), (5e6, False)])
def test_an_occupancy_map_in_another_frame_is_pointed_out(tmp_path, corner, fits):
    occupancy = OccupancyMap(np.full((30, 30), FREE, np.uint8), 1.0, Pose(corner, corner))
    log = DriveLog("drive", single_frame=True)
    log.add(*hidden_frame())
    write_drive_report(tmp_path / "drive.html", small_map(), "map", log, occupancy)

    assert ("do not fit" not in Page(tmp_path / "drive.html").text) == fits


def test_places_that_a_drive_disagreed_with_are_marked():
    def marked(figure, label):
        (line,) = (each for each in figure.axes[0].lines if each.get_label() == label)
        return line.get_xydata().tolist()

    health = Health(replace(small_map(), changes=np.array([(2.0, 3.0)])))
    outcome, (frame, estimate) = Outcome(DriveLog("drive", True)), hidden_frame()
    outcome.add(frame, replace(estimate, pose=Pose(1, 1)))
    outcome.add(frame, replace(estimate, pose=Pose(4, 2), reason=Reason.SCENE_CHANGED))

    assert marked(floor_plan.coverage(health, [], 0), "found outdated") == [[2, 3]]
    assert marked(floor_plan.paths(health, outcome), "scene changed") == [[4, 2]]
    assert marked(floor_plan.estimated_path(health, outcome.log), "scene changed") == [[4, 2]]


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


@pytest.mark.parametrize("troubled", [False, True])
def test_a_drive_s_captions_explain_what_is_drawn(tmp_path, troubled):
    log, (frame, estimate) = DriveLog("drive", True), hidden_frame()
    log.add(frame, estimate if troubled else replace(estimate, status=Status.OK, reason=None))
    write_drive_report(tmp_path / "drive.html", small_map(), "map", log)
    text = Page(tmp_path / "drive.html").text
    assert ("Letters mark" in text) == troubled
    assert "The dashed line is 0.5 m" in text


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
