#!/bin/sh
# Installs the oldest release that pyproject.toml allows of each dependency, without the optional
# recogniser, and runs the tests that depend most on those libraries.
set -eu
cd "$(dirname "$0")/.."
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT

"${PYTHON:-python3}" -m venv "$temporary_directory"
"$temporary_directory/bin/python" - >"$temporary_directory/oldest.txt" <<'END'
import tomllib
with open("pyproject.toml", "rb") as file:
    for line in tomllib.load(file)["project"]["dependencies"]:
        print(line.replace(">=", "=="))
END
"$temporary_directory/bin/python" -m pip install --quiet --only-binary :all: --requirement "$temporary_directory/oldest.txt" \
    hypothesis kaldi-native-fbank onnx pytest pytest-xdist xlsxwriter
"$temporary_directory/bin/python" -m pip install --quiet --no-deps .
"$temporary_directory/bin/python" -m pytest -q -m "not real and not slow" -n auto --maxprocesses 4 \
    tests/utils/test_jit.py tests/tables tests/scores tests/corpora tests/features \
    tests/cli tests/fusion tests/plots tests/explore
echo "The oldest allowed releases work."
