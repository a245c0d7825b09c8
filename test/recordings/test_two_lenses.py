import cv2
import numpy as np
import pytest
from sample_messages import compressed_message, drive, encoded, picture, save_bag, tf_of

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.frames import ArrayImage
from appearance_loc.recordings import open_recording
from appearance_loc.recordings.images.lens_pair import BACK, FRONT, LensPairing, SideBySide
from appearance_loc.settings.recording import RecordingSettings

FRAMES = drive()


def paired(fronts, backs):
    """Pairs of stamps, with the back lens's messages arriving 0.1 s later."""
    arrivals = [(t, FRONT, t) for t in fronts] + [(t + 0.1, BACK, t) for t in backs]
    pairing = LensPairing()
    pairs = [pair for _, lens, t in sorted(arrivals) for pair in pairing.add(lens, t, t)]
    return pairs + pairing.finish(), pairing.dropped


@pytest.mark.parametrize("skew", [0, 0.003, 0.012, -0.012])
def test_a_lost_image_does_not_shift_the_later_pairs(skew):
    stamps = [100 + n / 30 for n in range(20)]
    pairs, dropped = paired(stamps[:5] + stamps[6:], [t + skew for t in stamps if t != stamps[11]])
    assert pairs == [(t, t + skew) for t in stamps if t not in (stamps[5], stamps[11])]
    assert dropped == 2


def test_equal_stamps_pair_without_waiting_also_after_a_restart():
    pairing = LensPairing()
    assert pairing.add(FRONT, 50, "old") == []
    assert pairing.add(FRONT, 1, "front") == []
    assert pairing.add(BACK, 1, "back") == [("front", "back")]


def test_few_images_wait_for_a_silent_lens():
    pairing = LensPairing(depth=3)
    for stamp in range(10):
        pairing.add(FRONT, stamp, stamp)
    assert pairing.dropped == 7
    assert pairing.add(BACK, 9, "back") == [(9, "back")]


@pytest.mark.parametrize("width", [32, 34, 35])
@pytest.mark.parametrize("shrink", [1, 2, 4, 8])
def test_side_by_side_is_like_one_picture(width, shrink):
    lenses = [picture(seed, width, 32) for seed in (0, 1)]
    joined, whole = SideBySide(*map(ArrayImage, lenses)), ArrayImage(np.hstack(lenses))
    assert joined.size == whole.size
    np.testing.assert_array_equal(joined.colour(), whole.colour())
    np.testing.assert_array_equal(joined.grey(shrink, slice(1, 3)), whole.grey(shrink, slice(1, 3)))


def test_lenses_of_two_sizes_are_unreadable():
    with pytest.raises(UnreadableImageError, match="64x32, but the back one's 32x32"):
        SideBySide(ArrayImage(picture()), ArrayImage(picture(width=32))).grey()


def lens(topic, seed, skew=0.0, width=32, recorded_after=0.0):
    """Messages whose pictures tell their number, counted from `seed`."""
    return [
        (
            topic,
            frame.stamp + recorded_after,
            compressed_message(frame.stamp + skew, encoded(picture(seed + n, width), ".png")),
        )
        for n, frame in enumerate(FRAMES)
    ]


def frames_of(tmp_path, entries, **settings):
    bag = save_bag(tmp_path / "bag", entries + tf_of(FRAMES))
    return list(open_recording(bag, RecordingSettings(**settings), need_poses=True).frames())


def assert_shows(frame, front, back):
    expected = cv2.hconcat([picture(front, 32), picture(back, 32)])
    np.testing.assert_array_equal(frame.image.colour(), expected)


@pytest.mark.parametrize(
    ("front", "back", "settings"),
    [
        ("/front/image/compressed", "/back/image/compressed", {}),
        ("/cam/image_front", "/cam/image_rear", {}),
        ("/cam1", "/cam0", {"image_topic": "cam1", "back_image_topic": "cam0"}),
        ("/cam1", "/cam0", {"back_image_topic": "/cam0"}),
    ],
)
def test_a_bags_lenses_become_one_picture(tmp_path, front, back, settings):
    backs = lens(back, 100, skew=0.02, recorded_after=0.4)
    del backs[3]
    frames = frames_of(tmp_path, lens(front, 0) + backs, **settings)
    assert [frame.stamp for frame in frames] == [frame.stamp for frame in FRAMES]
    assert frames[5].pose == pytest.approx(FRAMES[5].pose, abs=1e-6)
    for number in {*range(len(FRAMES))} - {3}:
        assert_shows(frames[number], number, 100 + number)
    with pytest.raises(UnreadableImageError, match="back lens has no image"):
        frames[3].image.grey()


@pytest.mark.parametrize("lag", [-0.4, 0.4])
def test_lenses_are_joined_within_their_lap(tmp_path, lag):
    entries = []
    for lap in (0, 1):
        entries += lens("/front", 20 * lap, recorded_after=3.6 * lap)
        entries += lens("/back", 100 + 20 * lap, recorded_after=3.6 * lap + lag)
    frames = frames_of(tmp_path, entries)
    for frame, seed in zip(frames, [*range(12), *range(20, 32)], strict=True):
        assert_shows(frame, seed, 100 + seed)


def test_one_lens_can_still_be_chosen(tmp_path):
    frames = frames_of(tmp_path, lens("/front", 0) + lens("/back", 100), image_topic="/front")
    assert frames[0].image.size == (32, 32)


@pytest.mark.parametrize(
    ("back", "settings", "cause"),
    [
        (lens("/back", 0, width=48), {}, "--image-topic /front --back-image-topic /back$"),
        (lens("/back", 0, skew=0.1), {}, "stamps are 0.100 s apart"),
        ([], {"back_image_topic": "/bac"}, "on /bac; use --back-image-topic /front"),
        ([], {"image_topic": "/front", "back_image_topic": "front"}, "both the front and the back"),
    ],
)
def test_lenses_that_cannot_be_joined_name_the_cause(tmp_path, back, settings, cause):
    with pytest.raises(InputError, match=cause):
        frames_of(tmp_path, lens("/front", 0) + back, **settings)


def test_ordinary_front_and_rear_cameras_are_not_joined(tmp_path):
    with pytest.raises(InputError, match="several image topics"):
        frames_of(tmp_path, lens("/front", 0, width=48) + lens("/rear", 0, width=48))
