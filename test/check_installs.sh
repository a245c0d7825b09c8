#!/bin/bash
# usage: check_installs.sh ROS_VENV
# Installs the committed package outside the checkout in four ways, and runs its main job from each.
set -euo pipefail
checkout=$(dirname "$(dirname "$(realpath "$0")")")
ros=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
git clone --quiet "$checkout" workspace/src/appearance_loc

echo "== From a wheel"
"${PYTHON:-python3}" -m venv plain
plain/bin/pip wheel --quiet --no-deps --wheel-dir wheels workspace/src/appearance_loc
plain/bin/pip install --quiet wheels/*.whl
plain/bin/appearance-loc demo

echo "== From a git URL"
plain/bin/pip uninstall --quiet --yes appearance_loc
rm -r demo
plain/bin/pip install --quiet "git+file://$checkout"
plain/bin/appearance-loc demo

echo "== By the lines in docs/ros.md"
# A folder of the user's stands in for apt on Ubuntu 24.04: no Numba, and a coverage that breaks pip's.
git clone --quiet "$checkout" documented/src/appearance_loc
(
  cd documented
  export PYTHONUSERBASE=$work/system
  PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --quiet --user --no-warn-script-location \
    numpy==1.26.4 coverage==7.4.4 "opencv-python-headless<4.12" click matplotlib pyyaml scikit-learn \
    tqdm colcon-{ros,bash,package-selection,recursive-crawl} "setuptools<80"
  set +u
  eval "$(sed -n '/^python3 -m venv/,/^source /p' src/appearance_loc/docs/ros.md)"
  test "$(command -v appearance-loc)" = "$PWD/install/appearance_loc/bin/appearance-loc"
  appearance-loc demo
)

echo "== By colcon build, with ROS"
rm -r demo
git -C workspace/src/appearance_loc clean --quiet -dfx
"$ros/bin/pip" install --quiet --target colcon colcon-core colcon-ros colcon-bash "setuptools<80"
(cd workspace && PYTHONPATH=$work/colcon "$ros/bin/python" -m colcon build --base-paths src/* >/dev/null)
set +u
source workspace/install/setup.bash
set -u
prefix=$work/workspace/install/appearance_loc
"$ros/bin/python" -c 'import appearance_loc; print(appearance_loc.__file__)' | grep "^$prefix"
test "$(command -v appearance-loc)" = "$prefix/bin/appearance-loc"
appearance-loc demo
test -f "$prefix/share/appearance_loc/launch/nav2.launch.xml"
for node in mapping_node localization_node; do
  "$checkout/test/ros_env/on_loopback" timeout --preserve-status --signal INT 15 \
    "$prefix/lib/appearance_loc/$node" --ros-args -p "map_file:=$(echo demo/*.alm)"
done
echo "All four installations work."
