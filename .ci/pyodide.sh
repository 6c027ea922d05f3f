#!/bin/sh
# Run the engine's tests in Pyodide, the Python that browsers use. Needs node, npm and pip.
# Usage: .ci/pyodide.sh [pytest arguments]. Set PYTHON to choose the interpreter whose pip is used.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

npm install --prefix "$scratch" --no-save --no-package-lock --no-audit --no-fund --silent pyodide
# Both are pure Python. The engine itself is given nothing but the standard library.
"${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --no-compile --no-warn-conflicts \
    --target "$scratch/site" --only-binary :all: --platform any pytest mpmath

cp "$root/.ci/pyodide.mjs" "$scratch"
node "$scratch/pyodide.mjs" "$root" "$scratch/site" "$@" \
    tests/engine/test_accuracy.py tests/engine/test_graphs.py tests/derivatives/test_primitives.py \
    tests/derivatives/test_random_programs.py tests/engine/test_slopes.py tests/derivatives/test_symbolic.py \
    tests/derivatives/test_transforms.py tests/engine/test_value.py
