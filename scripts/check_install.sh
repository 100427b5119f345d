#!/bin/sh
# Installs into a clean environment outside the checkout, and smoke-tests the installed commands.
# Usage: check_install.sh [REQUIREMENT], such as git+file:///path; by default, a wheel built here.
set -eu
checkout=$(cd "$(dirname "$0")/.." && pwd)
temporary_directory=$(mktemp -d)
trap 'rm -rf "$temporary_directory"' EXIT
cd "$temporary_directory"
unset PYTHONPATH
export WORKBENCH_CACHE="$temporary_directory/cache"

"${PYTHON:-python3}" -m venv env
[ $# -gt 0 ] || env/bin/python -m pip wheel --quiet --no-deps "$checkout"
env/bin/python -m pip install --quiet --only-binary :all: --no-binary voice-face-workbench "${1:-$(ls ./*.whl)}"

env/bin/workbench lab course --copy-only
echo edited >course/01-start-here.ipynb
env/bin/workbench lab course --copy-only
test "$(cat course/01-start-here.ipynb)" = edited
test "$(ls course)" = "$(cd "$checkout/notebooks" && ls -- *.ipynb README.md)"

env/bin/python -c 'import workbench as wb; print(wb.explore.fusion())'
env/bin/workbench figures
test -s figures/demo/sanderson-11.csv
env/bin/workbench cache info
env/bin/workbench cache clear
test -z "$(ls -A "$WORKBENCH_CACHE")"
echo "The installed package works."
