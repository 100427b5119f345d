import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.integration

CALLEE_SOURCE = (
    "from workbench.utils.jit import njit\n@njit()\ndef get_constant():\n    return {}\n"
)
CALLER_SOURCE = """from workbench.utils.jit import njit
from workbench.models.callee import get_constant
@njit()
def call_kernel():
    return get_constant()
"""
SCRIPT = """from workbench.features.caller import call_kernel
print(call_kernel(), call_kernel.stats.cache_hits.total())
"""


def copy_package(name, directory):
    source = Path(find_spec(name).origin).parent
    shutil.copytree(source, directory / name, ignore=shutil.ignore_patterns("__pycache__"))


@pytest.fixture
def site_directory(tmp_path):
    """A copy of the package with one kernel that calls another in a different file."""
    copy_package("workbench", tmp_path)
    (tmp_path / "workbench/models/callee.py").write_text(CALLEE_SOURCE.format(1))
    (tmp_path / "workbench/features/caller.py").write_text(CALLER_SOURCE)
    return tmp_path


def run_python(script, directory, **variables):
    environment = os.environ | variables
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, cwd=directory, env=environment, text=True).split()


def test_kernel_is_cached_until_callee_changes(site_directory):
    assert run_python(SCRIPT, site_directory) == ["1", "0"]
    assert run_python(SCRIPT, site_directory) == ["1", "1"]
    (site_directory / "workbench/models/callee.py").write_text(CALLEE_SOURCE.format(2))
    assert run_python(SCRIPT, site_directory) == ["2", "0"]


@pytest.mark.parametrize("has_temporary_directory", [True, False])
def test_kernels_run_without_writable_install_or_home(site_directory, has_temporary_directory):
    # A file at a directory's path prevents writes by root too, unlike a file mode.
    copy_package("librosa", site_directory)
    for init_path in list(site_directory.rglob("__init__.py")):
        init_path.with_name("__pycache__").touch()
    home = site_directory / "home"
    home.touch()
    if has_temporary_directory:
        script = SCRIPT + "from workbench.features import subband\n"
        script += "subband.compute_mel_edges_hz(4, 0, 99)"
    else:
        script = f"import tempfile; tempfile.tempdir = {str(home)!r}\n{SCRIPT}"
    assert run_python(script, site_directory, HOME=str(home), XDG_CACHE_HOME=str(home)) == [
        "1",
        "0",
    ]
