#!/usr/bin/env bash
# Rebuilds the committed PTX of the examples and test kernels from their sources. Needs nvcc.
set -euo pipefail
cd "$(dirname "$0")/.."

sources=("$@")
[ $# -gt 0 ] || sources=(traces/*/*.cu tests/kernels/*.cu)
for source in "${sources[@]}"; do
  nvcc -std=c++17 -arch=compute_80 -ptx "$source" -o "${source%.cu}.ptx"
done
