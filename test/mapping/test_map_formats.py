"""A map of every format that was ever released must open whole. Never rewrite the stored ones."""

from pathlib import Path

import pytest

from appearance_loc.frames import Frame
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.map_file import VERSION, load_map
from appearance_loc.recordings.images.sources import from_file

STORED = Path(__file__).with_name("stored")
POSE_OF_THE_FRAME = 1.699, 2.114, 0.480


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_stored_map_opens_and_places_its_frame(version):
    map = load_map(STORED / f"format-{version}.alm")
    estimate = Localizer(map).locate(Frame(from_file(STORED / "frame.jpg")))
    assert len(map.keyframes) == len(map.trials) == 12
    assert estimate.status.value == "ok"
    assert estimate.pose == pytest.approx(POSE_OF_THE_FRAME, abs=0.03)
