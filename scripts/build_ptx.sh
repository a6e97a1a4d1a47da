#!/usr/bin/env bash
# Rebuilds the committed PTX of the examples and test kernels from their sources. Needs nvcc.
set -euo pipefail
cd "$(dirname "$0")/.."

sources=("$@")
[ $# -gt 0 ] || sources=(traces/*/*.ptx tests/kernels/*.ptx)
for source in "${sources[@]/%.ptx/.cu}"; do
  ptx=${source%.cu}.ptx
  arch=compute_80
  if grep -q wgmma "$source"; then arch=compute_90a; fi
  nvcc -std=c++17 -arch=$arch -lineinfo -ptx "$source" -o "$ptx"
  # The PTX finds its source beside itself, on any machine.
  sed -i -E '/^\s*\.file/ { s|"/.*/include/|"cuda/include/|; s|"/.*/|"| }' "$ptx"
done
