#!/usr/bin/env bash
# Checks the layout of all code, and lints it. Run scripts/build.sh first.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_packages.sh clang-format clang-tidy python3-venv
tools=build/lint/python
python3 -m venv $tools
$tools/bin/pip install --quiet --disable-pip-version-check ruff==0.8.4 mypy==1.13.0

$tools/bin/ruff format --no-cache --check scripts tests
$tools/bin/ruff check --no-cache scripts tests
MYPYPATH=tests/conformance $tools/bin/mypy --cache-dir build/lint/mypy scripts tests/bench tests/hardware/*.py \
  tests/triton/build.py

find src tests traces docs \( -name '*.[ch]pp' -o -name '*.cu' \) -print0 |
  xargs -0 clang-format --dry-run --Werror

# clang-tidy needs each file's own command, which a unity build does not have.
cmake -S . -B build/lint/commands -G Ninja -DWARPSIM_UNITY=OFF >/dev/null
find src tests docs -name '*.cpp' -print0 |
  xargs -0 -n 1 -P "$(nproc)" clang-tidy --quiet -p build/lint/commands \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
