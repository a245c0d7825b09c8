import base64
from dataclasses import replace
from html.parser import HTMLParser

import cv2
import numpy as np
from small_world import repeat_frames, small_map

from appearance_loc.evaluation.outcome import Outcome
from appearance_loc.evaluation.report import write_report
from appearance_loc.localization.localizer import Localizer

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


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    frame, outcome = repeat_frames()[10], Outcome(f"drive {NAME}", single_frame=True)
    outcome.add(f"frame {NAME}", frame.pose, Localizer(small_map()).locate(frame))
    map = replace(small_map(), notes=(f"note {NAME}",))
    write_report(tmp_path / "report.html", map, f"map {NAME}\udcff", outcome)

    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    assert all(f"{kind} {NAME}" in page.text for kind in ("map", "drive", "frame", "note"))
    assert len(page.links) == 9
    for link in page.links:
        png = base64.b64decode(link.removeprefix("data:image/png;base64,"), validate=True)
        assert cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE).std() > 5


def test_a_large_site_without_trials_gets_a_small_page_with_close_ups(tmp_path):
    map = small_map()
    site = [
        replace(each, camera=each.camera._replace(x=each.pose.x + 500_000 + 15 * copy))
        for copy in range(40)
        for each in map.keyframes
    ]
    write_report(tmp_path / "site.html", replace(map, keyframes=tuple(site), trials=map.trials[:0]))
    text = Page(tmp_path / "site.html").text
    assert "no pose will be ok" in text
    assert "close up" in text
    assert (tmp_path / "site.html").stat().st_size < 3e6
