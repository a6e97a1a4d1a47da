#!/usr/bin/env bash
# Installs the Debian packages that warpsim needs, and builds it in build/ with GCC 16 and CMake 4.4.
# Arguments go to CMake, as in -DWARPSIM_TESTS=OFF.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_packages.sh ninja-build pkg-config python3 python3-numpy \
  catch2 libboost1.81-dev libcli11-dev libelf-dev libfmt-dev liblz4-dev libtbb-dev \
  liblzma-dev libyaml-cpp-dev libzstd-dev nlohmann-json3-dev
cmake -S . -B build -G Ninja "$@"
cmake --build build --parallel "$(nproc)"
