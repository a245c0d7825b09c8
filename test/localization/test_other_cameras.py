"""An equirectangular map, queried through other cameras and from other robots."""

import math
import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from small_world import (
    errors,
    foreign_frames,
    mapped,
    repeat_frames,
    small_map,
    statuses,
    tour_frames,
)

from appearance_loc.errors import InputError, UnreadableImageError
from appearance_loc.geometry import Pose, wrap_angle
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.offline import localize_drive
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.map_file import save_map
from appearance_loc.settings.camera import CameraSettings
from benchmarks import camera_conversions as convert
from benchmarks.scenarios import Clip, blank, noise

pytestmark = pytest.mark.slow

MIRROR, DUAL_FISHEYE = convert.ring(), convert.dual_fisheye(205)


def through(frames, *conversions):
    return list(convert.ConvertedDrive(frames, *conversions).frames())


def spread(count=6):
    return repeat_frames()[:: len(repeat_frames()) // count][:count]


def localizer(**settings):
    return Localizer(small_map(), camera=CameraSettings(**settings))


def offline(frames, map=None, **settings):
    camera = CameraSettings(**settings)
    found = localize_drive(map or small_map(), Clip(frames), single_frame=True, camera=camera)
    return [estimate for _, estimate in found]


def live(frames, **settings):
    tracker = Tracker(localizer(**settings))
    return [tracker.update(frame) for frame in frames]


def assert_right_where_ok(frames, estimates):
    ok = statuses(estimates) == "ok"
    turns = [each.pose.yaw - frame.pose.yaw for frame, each in zip(frames, estimates, strict=True)]
    assert np.all(errors(frames, estimates)[ok] < 0.1)
    assert np.all(np.abs(wrap_angle(np.array(turns)))[ok] < math.radians(2))


def assert_placed(frames, estimates):
    assert set(statuses(estimates)) == {"ok"}
    assert np.median(errors(frames, estimates)) < 0.02
    assert_right_where_ok(frames, estimates)


@cache
def mirror_map():
    return mapped(through(tour_frames(), MIRROR))


@pytest.mark.parametrize(
    ("conversions", "words"),
    [
        ((DUAL_FISHEYE,), ("dual fisheye", "upright")),
        ((convert.mirrored, MIRROR), ("mirror,", "is mirrored,")),
        ((convert.flipped,), ("equirectangular", "mirrored and upside down")),
    ],
)
def test_another_camera_is_recognized_with_no_settings(conversions, words):
    frames = through(spread(), *conversions)
    estimates = offline(frames)
    assert_placed(frames, estimates)
    assert all(word in estimates[0].notes[0] for word in words)


def test_a_mirror_s_map_serves_a_panorama_and_another_mirror_of_the_same_shape():
    for frames in (spread(), through(spread(4), convert.ring(span=(-30, 55)))):
        assert_placed(frames, offline(frames, mirror_map()))


def test_a_mirror_s_map_keeps_its_own_camera():
    frames = through(spread(), MIRROR)
    estimates = offline(frames, mirror_map())
    assert_placed(frames, estimates)
    assert estimates[-1].notes == ()


@pytest.mark.parametrize("conversion", [convert.mirrored, DUAL_FISHEYE])
def test_a_camera_is_learnt_while_driving_and_is_never_wrongly_ok(conversion):
    frames = through(repeat_frames()[:12], conversion)
    estimates = live(frames)
    assert_right_where_ok(frames, estimates)
    assert_placed(frames[-2:], estimates[-2:])


def test_a_parked_robot_finds_out_that_its_camera_hangs_upside_down():
    frames, parked = through(repeat_frames()[5:6], convert.upside_down) * 6, localizer()
    estimates = [parked.locate(frame) for frame in frames]
    assert_placed(frames[-1:], estimates[-1:])
    assert parked.camera.reversals == 1


def test_the_tracker_forgets_what_it_saw_upside_down():
    frames = through(repeat_frames()[:10], convert.upside_down)
    assert_placed(frames[4:], live(frames)[4:])


def test_a_mirrored_camera_is_still_found_out_after_a_start_off_the_map():
    camera = localizer().camera
    for frame in through([*foreign_frames()[::4], *spread(3)], convert.mirrored):
        camera.look(frame)
    assert "It is mirrored," in camera.notes[0]


def test_a_start_off_the_map_does_not_unseat_the_map_s_camera():
    camera = localizer().camera
    for frame in [*foreign_frames()[::4], *spread(3)]:
        camera.look(frame)
    assert (camera.notes, camera.reversals) == ((), 0)


def test_no_lens_is_fitted_until_another_building_is_ok():
    estimates = offline(through(foreign_frames()[::14], MIRROR))
    assert "ok" not in statuses(estimates)
    assert "No pose is ok until" in estimates[-1].notes[0]


def test_a_setting_that_the_pictures_contradict_is_neither_changed_nor_trusted():
    frames = through(spread(), convert.mirrored)
    estimates = offline(frames, mirrored=False)
    assert "ok" not in statuses(estimates)
    assert "mirrored" in estimates[-1].notes[0]
    assert_placed(frames[:1], live(frames[:1], mirrored=True))


def test_the_map_s_camera_is_not_matched_again_once_it_is_recognized(monkeypatch):
    own, searched = localizer(), []
    monkeypatch.setattr(
        own.matcher,
        "matches",
        lambda live, most, real=own.matcher.matches: searched.append(1) or real(live, most=most),
    )
    for frame in repeat_frames()[:20]:
        own.camera.look(frame)
    assert 0 < len(searched) <= 8
    searched.clear()
    for frame in repeat_frames()[20:]:
        own.camera.look(frame)
    assert not searched


def test_an_ordinary_camera_is_refused():
    with pytest.raises(InputError, match="a 360-degree camera is needed"):
        offline(through(spread(3), convert.pinhole()))


def test_odd_frames_do_not_unseat_the_camera():
    frames, own = spread(), localizer()
    for frame in [*blank(frames[:2]), *noise(frames[:2])]:
        assert own.locate(frame).status.value != "ok"
    assert_placed(frames[:1], [own.locate(frames[0])])
    with pytest.raises(UnreadableImageError, match="ordinary camera"):
        own.locate(through(frames[:1], convert.pinhole())[0])
    assert own.camera.notes == ()
    assert_placed(frames, [own.locate(frame) for frame in frames])


def test_another_robot_s_body_needs_no_mask():
    frames = through(repeat_frames()[:12], convert.behind_body(0.2))
    assert_placed(frames, live(frames))


def test_a_mask_file_hides_a_body_that_is_too_large_to_overlook(tmp_path):
    body, path = convert.behind_body(0.4), str(tmp_path / "mask.png")
    cv2.imwrite(path, (body(np.full((256, 512), 255, np.uint8)) == 255) * np.uint8(255))
    frames = through(spread(), body)
    masked, unmasked = localizer(mask_file=path), localizer()
    assert_placed(frames, [masked.locate(frame) for frame in frames])
    with_mask, without = (
        each.search(each.camera.look(frames[0]))[0].support for each in (masked, unmasked)
    )
    assert with_mask > 1.5 * without


def test_a_missing_mask_file_is_named_at_once():
    with pytest.raises(InputError, match=r"mask_file nowhere\.png is missing"):
        localizer(mask_file="nowhere.png")


@pytest.mark.parametrize("by_tf", [True, False])
def test_the_other_robot_s_mount_is_used(by_tf):
    drive = repeat_frames(mount=Pose(0.3, -0.1, math.radians(40)), mount_known=by_tf)
    frames = through(drive[::12], convert.upside_down)
    settings = {} if by_tf else {"mount_position": (0.3, -0.1), "mount_yaw": 40.0}
    assert_placed(frames, offline(frames, **settings))


def test_the_map_s_mount_and_delay_are_only_for_its_own_camera():
    calibration = replace(small_map().calibration, mount=Pose(0.2, 0.0, 1.0), delay=0.3)
    map, frames = replace(small_map(), calibration=calibration), spread(3)
    own, other = Localizer(map).camera, Localizer(map).camera
    own.learn(frames)
    other.learn(through(frames, convert.upside_down))
    without_tf = replace(frames[0], mount=None)
    assert (own.mount(without_tf), own.delay) == (calibration.mount, 0.3)
    assert (other.mount(without_tf), other.delay) == (Pose(), 0.0)


# In a process of its own, since this one has used every kernel.
WARMED_UP = """
import gc, sys
import cv2, numba
from appearance_loc.frames import ArrayImage, Frame
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping.map_file import load_map

def compiled():
    kernels = [each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher]
    return {(each.py_func, signature) for each in kernels for signature in each.signatures}

localizer = Localizer(load_map(sys.argv[1]))
localizer.warm_up()
ready = compiled()
for path in sys.argv[2:]:
    print(localizer.locate(Frame(ArrayImage(cv2.imread(path)))).status.value)
print(compiled() - ready)
"""


def test_warming_up_compiles_what_other_cameras_need(tmp_path):
    files = [tmp_path / name for name in ("map.alm", "panorama.png", "dual.png")]
    save_map(mirror_map(), files[0])
    panorama = repeat_frames()[5].image.grey()
    cv2.imwrite(str(files[1]), panorama)
    cv2.imwrite(str(files[2]), DUAL_FISHEYE(panorama))
    answer = subprocess.check_output([sys.executable, "-c", WARMED_UP, *files], text=True)
    assert answer == "ok\nok\nset()\n"
