#!/usr/bin/env bash
# Checks the layout of all code, and lints it. Run scripts/build.sh first.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install_packages.sh clang-format-22 clang-tidy-22 python3-venv
tools=build/lint/python
python3 -m venv $tools
$tools/bin/pip install --quiet --disable-pip-version-check ruff==0.17.8 mypy==2.5.0

$tools/bin/ruff format --no-cache --check scripts tests
$tools/bin/ruff check --no-cache scripts tests
MYPYPATH=tests/conformance $tools/bin/mypy --cache-dir build/lint/mypy scripts tests/bench tests/hardware/*.py \
  tests/triton/build.py

find src tests traces docs \( -name '*.[ch]pp' -o -name '*.cu' \) -print0 |
  xargs -0 clang-format-22 --dry-run --Werror

# clang-tidy spends its time in the libraries' headers, so it gets each target as one unit. The timing
# model is checked file by file, so that its includes stay complete.
commands=build/lint/commands
cmake -S . -B $commands -G Ninja -DWARPSIM_UNITY=OFF -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 >/dev/null
cp src/cuda/runtime/.clang-tidy $commands/src/cuda/
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' $commands/compile_commands.json |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-22 --quiet -p $commands --checks=-bugprone-suspicious-include \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
