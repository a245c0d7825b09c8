"""A kernel that is compiled at its first use would stall a robot that is already driving."""

import subprocess
import sys

from small_world import repeat_frames, small_map

from appearance_loc.mapping.map_file import save_map
from appearance_loc.recordings.images.sources import compressed

# In a process of its own, since this one has used every kernel.
SCRIPT = """
import gc, pathlib, sys
import numba
from appearance_loc.frames import Frame
from appearance_loc.geometry import Pose
from appearance_loc.localization import candidates
from appearance_loc.localization.localizer import Localizer
from appearance_loc.localization.tracker import Tracker
from appearance_loc.mapping.map_file import load_map
from appearance_loc.recordings.images.encoded import EncodedImage

def compiled():
    kernels = [each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher]
    return {(each.py_func, signature) for each in kernels for signature in each.signatures}

candidates.SHORTLIST = 1
localizer = Localizer(load_map(sys.argv[1]))
localizer.warm_up()
ready, tracker = compiled(), Tracker(localizer)
frame = Frame(EncodedImage(pathlib.Path(sys.argv[2]).read_bytes()), odometry=Pose())
for _ in range(3):
    estimate = tracker.update(frame)
    estimate.compare()
localizer.matcher.partial_matches(localizer.camera.look(frame))
print(estimate.status.value, compiled() - ready)
"""


def test_nothing_is_left_to_compile_after_warming_up(tmp_path):
    files = tmp_path / "map.alm", tmp_path / "frame.jpg"
    save_map(small_map(), files[0])
    files[1].write_bytes(compressed(repeat_frames()[5].image).payload)
    answer = subprocess.check_output([sys.executable, "-c", SCRIPT, *files], text=True)
    assert answer == "ok set()\n"
