import os
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "appearance_loc"
MANIFEST = ElementTree.parse("package.xml")
LIBRARIES = [
    'backports.zstd; python_version < "3.14"',
    "click>=8.0",
    "lz4",
    "matplotlib>=3.5",
    "numba>=0.55",
    "numpy>=1.21",
    "opencv-python-headless>=4.5",
    "pillow>=9.0",
    "pyyaml>=5.4",
    "rosbags>=0.10",
    "scikit-learn>=0.23",
    "scipy>=1.8",
    "threadpoolctl>=3.1",
    "tqdm>=4.57",
]


def files_in(folder):
    return sorted(str(path) for path in Path(folder).glob("*") if path.is_file())


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description").strip(),
    maintainer=MANIFEST.findtext("maintainer"),
    license=MANIFEST.findtext("license"),
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.html", "*.css"]},
    python_requires=">=3.10",
    # Under colcon, rosdep supplies the libraries, and apt does not know them by PyPI's names.
    install_requires=[] if "COLCON" in os.environ else LIBRARIES,
    extras_require={
        "colmap": ["pycolmap>=4.2"],  # only for the benchmarks
        "descriptors": ["torch", "transformers"],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            f"appearance-loc = {NAME}.cli.main:main",
            f"localization_node = {NAME}.ros.main:localization_node",
            f"mapping_node = {NAME}.ros.main:mapping_node",
            f"occupancy_loader = {NAME}.ros.main:occupancy_loader",
            f"open_rviz = {NAME}.ros.main:open_rviz",
            f"when_ready = {NAME}.ros.main:when_ready",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", files_in("config")),
        (f"share/{NAME}/launch", files_in("launch")),
        (f"lib/{NAME}", files_in("libexec")),
    ],
)
