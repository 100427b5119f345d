import ast
from pathlib import Path

import pytest

import workbench as wb
from workbench.cache import keys

PACKAGE_DIRECTORY = Path(wb.__file__).parent


def find_imported_packages(package_name):
    """Return the top-level workbench packages and modules that `package_name` imports."""
    path = PACKAGE_DIRECTORY / package_name
    source_paths = [*path.rglob("*.py"), *PACKAGE_DIRECTORY.glob(f"{package_name}.py")]
    imported_names = []
    for source_path in source_paths:
        for node in ast.walk(ast.parse(source_path.read_bytes())):
            if isinstance(node, ast.Import):
                imported_names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                imported_names += [f"{node.module}.{alias.name}" for alias in node.names]
    return {name.split(".")[1] for name in imported_names if name.startswith("workbench.")}


def test_downstream_packages_are_exactly_those_that_experts_do_not_import():
    dependencies = set()
    pending = {"experts"}
    while pending:
        package_name = pending.pop()
        dependencies.add(package_name)
        pending |= find_imported_packages(package_name) - dependencies
    all_packages = {module_name.partition(".")[0] for module_name in keys.MODULE_DIGESTS}

    # `experiments` builds the cached entries, and `__init__` defines the version.
    expected = all_packages - dependencies - {"experiments", "__init__"}

    assert expected == keys.DOWNSTREAM_PACKAGES


@pytest.mark.parametrize(
    ("module_name", "downstream", "expect_change"),
    [
        ("experts.pipeline", False, True),
        ("errors", False, True),
        ("plots.style", False, False),
        ("html_report", False, False),
        ("plots.style", True, True),
    ],
)
def test_disk_key_changes_only_with_included_source_code(
    monkeypatch, module_name, downstream, expect_change
):
    assert module_name in keys.MODULE_DIGESTS
    original_key = keys.make_disk_key("value", downstream=downstream)

    monkeypatch.setitem(keys.MODULE_DIGESTS, module_name, "edited")

    has_changed = keys.make_disk_key("value", downstream=downstream) != original_key
    assert has_changed == expect_change


def test_compute_digest_of_sample_is_stable_across_releases():
    # Saved score tables record such digests as their provenance.
    assert (
        keys.compute_digest(wb.Sample("p0/0", "p0"))
        == "af63a832c89c6dc9ca9d373bd251fa02829052c45474835e0995ced5c1cdafeb"
    )


def test_compute_digest_rejects_user_defined_code():
    with pytest.raises(keys.UncacheableError, match="find_imported_packages"):
        keys.compute_digest(find_imported_packages)
