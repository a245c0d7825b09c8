"""Imports point down the list of layers, and only `ros/` knows ROS."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import appearance_loc

PACKAGE = Path(__file__).resolve().parents[1] / "appearance_loc"
INTERFACE = {"__init__", "interface", *appearance_loc.__all__}
LAYERS = [
    {"ros", "cli"},
    INTERFACE,
    {"evaluation", "papers"},
    {"recordings"},
    {"mapping"},
    {"localization", "calibration"},
    {"map"},
    {"camera"},
    {"panorama", "subspace", "embedding"},
    {"settings", *(path.stem for path in PACKAGE.glob("*.py")), "__version__"} - INTERFACE,
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
PARTS = sorted(path.stem for path in PACKAGE.iterdir() if path.name != "__pycache__")


def imports_of(part):
    """Every dotted name that the files of `part` import, at any depth of their code."""
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_down(part):
    used = {name[1] for name in imports_of(part) if name[0] == "appearance_loc" and name[1:]}
    assert {name for name in used if DEPTH[name] < DEPTH[part]} == set()


def test_only_the_nodes_import_ros():
    def knows_ros(part):
        roots = {name[0] for name in imports_of(part)}
        return any(root in ("rclpy", "cv_bridge") or root.endswith("_msgs") for root in roots)

    assert [part for part in PARTS if knows_ros(part)] == ["ros"]


def test_importing_the_package_loads_none_of_its_parts():
    script = "import sys, appearance_loc; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in loaded if name.startswith(("appearance_loc.", "numpy"))] == []
