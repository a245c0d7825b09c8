"""Late frames and restarted clocks."""

import pytest

from appearance_loc.ros.localization.inputs import FrameOrder


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([10, 10.2, 10.1, 10.4, 10.3, 10.4], "next next late next late repeated"),
        ([10, 20, 10, 11], "next next restart next"),
        ([10, 11, 10, 10.1, 10.2, 10.3, 10.4], "next next late late late restart next"),
        ([10, 9e8, 10.1, 10.2], "next next restart next"),
    ],
    ids=["out of order", "a loop", "a very short loop", "one stamp from the future"],
)
def test_order(stamps, expected):
    order = FrameOrder()
    assert [order.classify(stamp).name.lower() for stamp in stamps] == expected.split()
