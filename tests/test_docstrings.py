"""Every public name documents its parameters and result, and its examples run."""

import doctest
import inspect
import re
from functools import cached_property

import numpy as np
import pytest
from matplotlib import pyplot

import workbench as wb

NAMESPACES = [
    *(wb, wb.features, wb.models, wb.metrics, wb.fusion, wb.experts, wb.plots, wb.explore),
    *(wb.papers, wb.protocol, wb.noise, wb.degrade, wb.channels),
]


def is_defined_in_package(value):
    return str(getattr(value, "__module__", "")).startswith("workbench")


def iter_public_members(cls):
    for name, member in inspect.getmembers(cls):
        is_method = inspect.isfunction(member) and is_defined_in_package(member)
        is_property = isinstance(member, property | cached_property)
        if not name.startswith("_") and (is_method or is_property):
            yield name, member


def collect_public_objects():
    """Return the qualified name of each public function, class, method and property."""
    names = {}
    for namespace in NAMESPACES:
        for name in namespace.__all__:
            value = getattr(namespace, name)
            if not (callable(value) and is_defined_in_package(value)):
                continue
            names[value] = f"{namespace.__name__}.{name}"
            if inspect.isclass(value):
                for member_name, member in iter_public_members(value):
                    names[member] = f"{names[value]}.{member_name}"
    return names


PUBLIC_NAMES = collect_public_objects()
OBJECTS_WITH_EXAMPLES = [value for value in PUBLIC_NAMES if ">>>" in (value.__doc__ or "")]


def find_undocumented_items(value):
    """Return the parameters and sections that the docstring of `value` lacks."""
    docstring = inspect.getdoc(value)
    if not docstring or re.match(r"\w+\(", docstring):  # a dataclass generates its signature
        return ["docstring"]
    if not (inspect.isfunction(value) or hasattr(value, "__dataclass_fields__")):
        return []
    signature = inspect.signature(value)
    parameters = set(signature.parameters) - {"self"}
    before_returns, returns_heading, _ = docstring.partition("\nReturns\n")
    entries = re.findall(r"^([\w*, ]+?)(?: : .*)?$", before_returns, re.MULTILINE)
    documented = {name.strip("* ") for entry in entries for name in entry.split(",")}
    missing = sorted(parameters - documented)
    if parameters and signature.return_annotation is not None and not returns_heading:
        missing.append("Returns")
    return missing


def test_public_docstrings_document_parameters_and_result():
    missing = {name: find_undocumented_items(value) for value, name in PUBLIC_NAMES.items()}

    assert len(missing) > 200
    assert {name: items for name, items in missing.items() if items} == {}


@pytest.mark.integration
@pytest.mark.parametrize("value", OBJECTS_WITH_EXAMPLES, ids=PUBLIC_NAMES.get)
def test_docstring_example_passes(value):
    example = doctest.DocTestParser().get_doctest(
        value.__doc__, globs={"wb": wb, "np": np}, name=PUBLIC_NAMES[value], filename=None, lineno=0
    )

    result = doctest.DocTestRunner(verbose=False).run(example)
    pyplot.close("all")

    assert result.attempted > 0
    assert result.failed == 0
