import ast
import re
import subprocess
import sys
import tomllib
from functools import cache
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import workbench

PACKAGE = Path(workbench.__file__).parent
LAYERS = [
    "__version__ errors utils storage",
    "features models metrics tables",
    "corpora cache",
    "scores",
    "fusion",
    "experts",
    "experiments verification",
    "plots explore papers html_report cli __main__ __init__",
]
LAYER_INDICES = {name: index for index, names in enumerate(LAYERS) for name in names.split()}
DISPLAY_LIBRARIES = {"matplotlib", "ipywidgets", "IPython"}  # only the last layer may use them


@cache
def parse_imports(path):
    """Return each name that the module at `path` imports, as a tuple of its components."""
    names = []
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names += [tuple(alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            names += [(*module, alias.name) for alias in node.names]
    return names


def get_layer_index(imported_name):
    if imported_name[0] == "workbench":
        return LAYER_INDICES[imported_name[1] if len(imported_name) > 1 else "__init__"]
    return len(LAYERS) - 1 if imported_name[0] in DISPLAY_LIBRARIES else 0


def test_modules_import_only_from_same_or_earlier_layer():
    violations = []
    for path in PACKAGE.rglob("*.py"):
        relative_path = path.relative_to(PACKAGE)
        layer_index = LAYER_INDICES[relative_path.parts[0].removesuffix(".py")]
        for name in parse_imports(path):
            if get_layer_index(name) > layer_index:
                violations.append(f"{relative_path} imports {'.'.join(name)}")
    assert violations == []


def test_imported_libraries_are_declared_dependencies():
    def normalise_name(requirement):
        return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    declared = set(map(normalise_name, project["dependencies"]))
    optional = {"pocketsphinx", "resemblyzer"}
    relative = {path.stem for path in PACKAGE.rglob("*")}
    imported = {name[0] for path in PACKAGE.rglob("*.py") for name in parse_imports(path)}
    libraries = imported - sys.stdlib_module_names - optional - relative - {"workbench"}
    distributions = packages_distributions()
    undeclared = [
        library
        for library in libraries
        if declared.isdisjoint(map(normalise_name, distributions.get(library, [])))
    ]
    assert undeclared == []


def test_import_graph_is_acyclic():
    paths = {
        path.relative_to(PACKAGE.parent).with_suffix("").parts: path
        for path in PACKAGE.rglob("*.py")
    }
    dependencies = {
        module: {name[:stop] for name in parse_imports(path) for stop in (-1, None)} & paths.keys()
        for module, path in paths.items()
    }
    assert len(list(TopologicalSorter(dependencies).static_order())) == len(paths)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("code", "library"),
    [
        ("import workbench", "numpy"),
        ("from workbench.cli import main; main(['-h'])", "numpy"),
        ("import workbench as wb; wb.load_scores(); wb.fusion.RULES", "numba"),
    ],
)
def test_startup_does_not_import_slow_library(code, library):
    report = f"import atexit, sys; atexit.register(lambda: print({library!r} in sys.modules))"
    output = subprocess.check_output([sys.executable, "-c", f"{report}; {code}"], text=True)
    assert output.splitlines()[-1] == "False"


def test_version_matches_latest_changelog_entry():
    output = subprocess.check_output([sys.executable, "-m", "workbench", "--version"], text=True)
    assert output.split()[-1] == workbench.__version__
    changelog = (PACKAGE.parent / "CHANGELOG.md").read_text("utf-8")
    assert changelog.split("\n## ")[1].startswith(workbench.__version__)


@pytest.mark.parametrize("init", sorted(PACKAGE.rglob("__init__.py")), ids=lambda p: p.parent.name)
def test_submodule_names_do_not_shadow_public_names(init):
    names = {name[-1] for name in parse_imports(init) if len(name) > 1 and name[0] != "workbench"}
    assert not names & {path.stem for path in init.parent.iterdir()}


def test_fusion_formulas_import_only_core_modules():
    imports = parse_imports(PACKAGE / "fusion/formulas.py")
    packages = {name[1] for name in imports if name[0] == "workbench"}
    assert packages <= {"errors", "utils", "metrics"}
