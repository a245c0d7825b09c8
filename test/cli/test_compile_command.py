"""After `appearance-loc compile`, no command and no node has a kernel left to compile."""

import json
import subprocess
import sys

import pytest
from small_world import building

from appearance_loc.evaluation.simulation import EVENING, SimulatedDrive, routes, save_folder

pytestmark = pytest.mark.slow

# In a process of its own, since this one has used every kernel. It keeps the user's cache, where
# a kernel that only others call is not loaded, so those are found through their callers' code.
SCRIPT = """
import gc, importlib, json, pathlib, sys
import numba
import appearance_loc
from appearance_loc import kernel_cache
from appearance_loc.cli.main import main

def kernels():
    jitted = [each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher]
    return [each for each in jitted if isinstance(each._cache, kernel_cache.DiskCache)]

def compiled():
    return {f"{each.__name__}{types}" for each in kernels() for types in each.signatures}

kernel_cache.use_widest_folder = lambda: "the usual folder"
main(["compile"], standalone_mode=False)
ready, reached = compiled(), []
list(kernel_cache._ingredients([each for each in kernels() if each.signatures], reached))

for command in sys.argv[1:]:
    main(command.split(), standalone_mode=False)
root = pathlib.Path(appearance_loc.__file__).parent
for file in root.rglob("*.py"):
    if "@kernel" in file.read_text():
        importlib.import_module(".".join(file.relative_to(root.parent).with_suffix("").parts))
unreached = [each.__name__ for each in kernels() if each not in reached]
print(json.dumps([len(reached), unreached, sorted(compiled() - ready)]))
"""
COMMANDS = (
    "camera first",
    "map first --poses two.csv -o images.alm",
    "map first -o site.alm --report map.html",
    "map second --extend site.alm",
    "edit site.alm --remove-drive second --move 1,2,0.5 -o edited.alm",
    "export site.alm -o floor.yaml",
    "localize edited.alm second -o second.csv --single-frame",
    "evaluate images.alm second --report second.html",
)


def test_no_kernel_and_no_signature_is_left(tmp_path):
    tour, repeat = routes.tour(building())[20:60], routes.repeat(building())[15:50]
    first = SimulatedDrive(building(), routes.paused(tour, 5, 20), people=3, width=1024, seed=3)
    save_folder(first, tmp_path / "first")
    second = SimulatedDrive(building(), repeat, light=EVENING, people=8, width=256, seed=4)
    save_folder(second, tmp_path / "second")
    start, *_, end = first.frames()
    rows = [f"{each.stamp},{each.pose.x},{each.pose.y}\n" for each in (start, end)]
    (tmp_path / "two.csv").write_text("".join(["stamp,x,y\n", *rows]))

    output = subprocess.check_output([sys.executable, "-c", SCRIPT, *COMMANDS], cwd=tmp_path)

    count, unreached, left = json.loads(output.splitlines()[-1])
    assert count > 0
    assert (unreached, left) == ([], []), "make evaluation/rehearsal.py reach these"
