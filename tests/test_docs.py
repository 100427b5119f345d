import pkgutil
import re
from functools import reduce

import pytest

import workbench as wb
from scripts.doc_examples import EXAMPLE_PATTERN, PAGES, ROOT, run_examples

NUMBER_PATTERN = re.compile(r"[-+]?\d+\.\d+(?:e[-+]\d+)?|\de[-+]\d+")
PAGES_WITH_EXAMPLES = [page for page in PAGES if EXAMPLE_PATTERN.search(page.read_text("utf-8"))]


def get_page_id(page):
    return page.relative_to(ROOT).as_posix()


def parse_output(text):
    """Return the words and the decimal numbers of `text`."""
    words = NUMBER_PATTERN.sub("#", text).split()
    return words, [float(number) for number in NUMBER_PATTERN.findall(text)]


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=get_page_id)
def test_examples_run_and_print_documented_output(page):
    results = list(run_examples(page))

    assert results
    for example, output in results:
        if example["output"] is None:
            continue
        words, numbers = parse_output(output)
        expected_words, expected_numbers = parse_output(example["output"])
        assert words == expected_words
        # On recordings, another processor's rounding can move a trial across a threshold.
        tolerance = 1.5 if "wb.run(" in page.read_text("utf-8") else 0.011
        assert numbers == pytest.approx(expected_numbers, abs=tolerance)


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_code_blocks_are_examples_or_text(page):
    fences = re.findall(r"^ *```(.*)$", page.read_text("utf-8"), re.MULTILINE)
    assert set(fences[::2]) <= {"python", "sh", "text"}


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/guides/*.md")), ids=get_page_id)
def test_guide_opens_with_example_and_output(page):
    introduction = page.read_text("utf-8").partition("\n## ")[0]
    assert EXAMPLE_PATTERN.search(introduction)["output"]


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_relative_links_point_to_existing_files(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def is_defined(name):
    """Return whether a dotted name that starts with ``wb`` or ``workbench`` exists."""
    root, *attributes = name.split(".")
    try:
        if root == "workbench":
            pkgutil.resolve_name(name)
        else:
            reduce(getattr, attributes, wb)
    except AttributeError:
        return False
    return True


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_documented_api_names_exist(page):
    names = re.findall(r"`((?:wb|workbench)(?:\.\w+)+)", page.read_text("utf-8"))
    assert [name for name in names if not is_defined(name)] == []
