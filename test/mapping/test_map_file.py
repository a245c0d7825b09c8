import io
import json
import pickle
import tempfile
import weakref
import zipfile
from dataclasses import replace

import cv2
import numpy as np
import pytest
from small_world import mapped, repeat_frames, tour_frames

from appearance_loc.errors import InputError
from appearance_loc.localization.localizer import Localizer
from appearance_loc.mapping import map_file
from appearance_loc.mapping.map_arrays import LAYOUT, to_arrays
from appearance_loc.mapping.map_file import HEADER, VERSION, load_map, save_map


@pytest.fixture(scope="module")
def map():
    return replace(mapped(tour_frames()[:12]), changes=np.ones((2, 2)))


@pytest.fixture
def file(map, tmp_path):
    save_map(map, tmp_path / "site.alm")
    return tmp_path / "site.alm"


def rewrite(file, name, edit):
    """Change one entry, and keep the zip around it sound."""
    with zipfile.ZipFile(io.BytesIO(file.read_bytes())) as old, zipfile.ZipFile(file, "w") as new:
        for entry in old.namelist():
            content = edit(old.read(entry)) if entry == name else old.read(entry)
            if content is not None:
                new.writestr(entry, content, zipfile.ZIP_DEFLATED if entry == name else 0)


def edit_header(file, **changes):
    rewrite(file, HEADER, lambda text: json.dumps(json.loads(text) | changes))


def refusal(file):
    with pytest.raises(InputError) as caught:
        load_map(file)
    assert file.name in str(caught.value)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_map_comes_back_whole_and_saves_to_the_same_bytes(map, file):
    loaded = load_map(file)
    save_map(loaded, file.with_name("again.alm"))
    assert file.with_name("again.alm").read_bytes() == file.read_bytes()
    assert (loaded.settings, loaded.notes) == (map.settings, map.notes)
    frame = repeat_frames()[3]
    assert Localizer(loaded).locate(frame).pose == pytest.approx(Localizer(map).locate(frame).pose)


def test_a_failed_save_leaves_the_old_map_and_nothing_else(map, file):
    before = file.read_bytes()
    with pytest.raises(ValueError, match="concatenate"):
        save_map(replace(map, regions=()), file)
    assert file.read_bytes() == before
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("content", [b"", b"P5 2 2 255 ....", pickle.dumps({"a": 1})])
def test_a_foreign_file_is_named_as_such(file, content):
    file.write_bytes(content)
    assert "not an appearance_loc map" in refusal(file)


def test_another_program_s_zip_is_foreign(file):
    with file.open("wb") as stream:
        np.savez(stream, poses=np.zeros(3))
    assert "not an appearance_loc map" in refusal(file)


def test_a_newer_map_asks_for_an_upgrade(file):
    edit_header(file, version=VERSION + 1)
    assert "upgrade" in refusal(file)


def test_every_truncation_is_refused(file):
    whole = file.read_bytes()
    for length in np.random.default_rng(0).integers(2, len(whole), 40):
        file.write_bytes(whole[:length])
        assert "damaged or cut short" in refusal(file)


def test_a_changed_byte_is_refused_or_changes_nothing(map, file):
    whole, random = file.read_bytes(), np.random.default_rng(0)
    directory = np.arange(len(whole) - 700, len(whole))
    for position in [*random.integers(len(whole), size=60), *random.choice(directory, 200)]:
        damaged = bytearray(whole)
        damaged[position] ^= 1 << random.integers(8)
        file.write_bytes(damaged)
        try:
            arrays = to_arrays(load_map(file))
        except InputError:
            continue
        assert all(arrays[name].tobytes() == a.tobytes() for name, a in to_arrays(map).items())


@pytest.mark.parametrize("name", [HEADER, *LAYOUT])
@pytest.mark.parametrize("edit", [lambda _: None, lambda data: data[:-1], lambda data: data + b"x"])
def test_a_missing_or_misshapen_entry_is_refused(file, name, edit):
    rewrite(file, name, edit)
    refusal(file)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", LAYOUT)
def test_nonsense_under_a_sound_checksum_is_refused_or_harmless(file, name):
    whole, random = file.read_bytes(), np.random.default_rng(0)

    def scrambled(data):
        values = np.frombuffer(data, np.uint8).copy()
        values[random.integers(len(values), size=4)] = random.choice([0, 127, 128, 255], 4)
        return values.tobytes()

    for _ in range(8):
        file.write_bytes(whole)
        rewrite(file, name, scrambled)
        try:
            estimate = Localizer(load_map(file)).locate(repeat_frames()[3])
        except InputError:
            continue
        assert np.isfinite([*estimate.pose, *estimate.covariance.ravel()]).all()


@pytest.mark.parametrize("key", ["version", "strip", "calibration", "settings", "drives"])
@pytest.mark.parametrize("value", [None, -1, "text", [[]], {"x": 1}])
def test_a_header_of_the_wrong_types_is_refused(file, key, value):
    edit_header(file, **{key: value})
    refusal(file)


@pytest.mark.parametrize("name", [HEADER, "cameras", "views", "bases"])
def test_an_entry_that_unpacks_too_large_is_refused_unread(file, name):
    rewrite(file, name, lambda _: bytes(2**25))
    assert "over the limit" in refusal(file)


def test_the_limit_on_the_whole_file(file, monkeypatch):
    monkeypatch.setattr(map_file, "MOST_UNPACKED_BYTES", 2**16)
    assert "over the limit" in refusal(file)


def test_only_a_strip_s_jpeg_passes_for_a_view(map):
    keyframe = map.keyframes[0]
    jpeg, other = keyframe.jpeg, cv2.imencode(".jpg", np.zeros((80, 512), np.uint8))[1].ravel()
    size_at, scan_at = (jpeg.tobytes().index(each) for each in (b"\xff\xc0", b"\xff\xda"))
    two_sizes = [np.append(a[:scan_at], b[size_at:]) for a, b in ((jpeg, other), (other, jpeg))]
    for damaged in (other, *two_sizes, jpeg[1:], *(jpeg[:end] for end in range(scan_at))):
        with pytest.raises(InputError, match="the map is damaged"):
            _ = replace(keyframe, jpeg=damaged).view


def test_an_oversized_view_is_refused_undecoded(map, monkeypatch):
    jpeg = map.keyframes[0].jpeg.copy()
    size_at = jpeg.tobytes().index(b"\xff\xc0") + 5
    jpeg[size_at : size_at + 4] = 127
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match="the map is damaged"):
        _ = replace(map.keyframes[0], jpeg=jpeg).view


def test_a_spooled_map_is_the_same_and_outlives_its_file(map, file):
    spooled = load_map(file).spooled()
    file.write_bytes(b"")
    arrays = to_arrays(spooled)
    assert all(arrays[name].tobytes() == a.tobytes() for name, a in to_arrays(map).items())
    assert [each.camera for each in spooled.keyframes[-2:]] == [
        each.camera for each in map.keyframes[-2:]
    ]
    frame = repeat_frames()[3]
    assert Localizer(spooled).locate(frame).pose == Localizer(map).locate(frame).pose


def test_a_spooled_map_lets_go_of_its_views(file):
    loaded = load_map(file)
    views, spooled = weakref.ref(loaded.keyframes[0].jpeg.base), loaded.spooled()
    del loaded
    assert views() is None
    assert spooled.keyframes[0].view.shape == spooled.grid.shape


def test_a_map_stays_in_memory_without_a_temporary_folder(map, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert map.spooled() is map
