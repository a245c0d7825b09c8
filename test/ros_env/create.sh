#!/bin/bash
# usage: create.sh VENV PYTHON
# Makes a virtual environment with real rclpy, on a machine without ROS.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
"$2" -m venv "$1"
venv=$(realpath "$1")
"$venv/bin/pip" install --quiet -r "$here/requirements.txt"

# The wheels' CMake files name include folders of the machine that built them.
includes=$("$venv/bin/python" -c \
  'import numpy, sysconfig; print(sysconfig.get_path("include"), numpy.get_include(), sep=";")')
sed -i --follow-symlinks "s#\"/opt/python/[^\"]*\"#\"$includes\"#" \
  "$venv"/share/*/cmake/*generator_pyExport.cmake

export PATH=$venv/bin:$PATH AMENT_PREFIX_PATH=$venv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

generate() {
  local source=$work/$1
  cp -r "$here/interfaces/$1" "$source" &&
    cp "$here/interfaces/CMakeLists.txt" "$source" &&
    sed "s/@PACKAGE@/$1/" "$here/interfaces/package.xml.in" >"$source/package.xml" &&
    cmake -S "$source" -B "$source/build" -Wno-dev -DPACKAGE="$1" -DBUILD_TESTING=OFF \
      -DCMAKE_PREFIX_PATH="$venv" -DCMAKE_INSTALL_PREFIX="$venv" \
      -DPython3_EXECUTABLE="$venv/bin/python" &&
    cmake --build "$source/build" --parallel 2 &&
    cmake --install "$source/build"
}

for package in tf2_msgs bond nav2_msgs rosbag2_interfaces; do
  echo "Generating $package"
  generate $package >"$work/log" 2>&1 || { cat "$work/log"; exit 1; }
done
