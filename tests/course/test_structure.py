"""The structure and formatting that all lessons share."""

import re

import nbformat
import pytest

from tests.course.lesson import (
    NOTEBOOK_PATHS,
    SOLUTION_PATTERN,
    UNFORMATTED_NUMBER_PATTERN,
    extract_prose,
    read_cell_sources,
)
from workbench.utils.files import get_resource_path

pytestmark = pytest.mark.parametrize("path", NOTEBOOK_PATHS, ids=lambda path: path.stem)

ABBREVIATIONS = {
    "SNR": "signal-to-noise ratio",
    "DET": "detection error trade-off",
    "EER": "equal error rate",
    "HTER": "half total error rate",
    "FA": "false acceptance rate",
    "FR": "false rejection rate",
}


def read_markdown(path):
    return "\n".join(read_cell_sources(path, "markdown"))


def find_link_targets(markdown):
    return re.findall(r"\]\((.*?)\)", markdown)


def test_notebook_has_question_title_observations_and_two_solved_exercises(path):
    markdown = read_markdown(path)

    assert re.fullmatch(r"# .+\?", markdown.splitlines()[0])
    assert "What to notice" in markdown
    assert markdown.split("## Exercises")[1].count("<details>") == 2
    assert all(len(answer.split()) > 8 for _, answer in SOLUTION_PATTERN.findall(markdown))


def test_notebook_is_smaller_than_400_kb(path):
    assert path.stat().st_size < 400_000


def test_notebook_expands_abbreviations_before_first_use(path):
    prose = extract_prose(read_markdown(path))

    for abbreviation, expansion in ABBREVIATIONS.items():
        if match := re.search(rf"\b{abbreviation}s?\b", prose):
            assert expansion in prose[: match.start()].lower(), abbreviation


def test_notebook_contains_no_test_directives_or_unformatted_numbers(path):
    for cell in nbformat.read(path, 4).cells:
        assert not re.search("nbval|noqa|doctest", cell.source, re.I)
        for output in cell.get("outputs", []):
            text = output.get("text") or output["data"]["text/plain"]
            assert not UNFORMATTED_NUMBER_PATTERN.search(text)


def test_notebook_is_listed_in_table_of_contents(path):
    title = read_markdown(path).splitlines()[0].removeprefix("# ")

    assert f"[{title}]({path.name})" in get_resource_path("notebooks/README.md").read_text("utf-8")


def test_notebook_links_to_adjacent_lessons_and_only_to_course_files(path):
    names = [notebook_path.name for notebook_path in NOTEBOOK_PATHS]
    index = names.index(path.name)
    previous_names = names[max(index - 1, 0) : index]
    next_names = names[index + 1 : index + 2]

    cells = read_cell_sources(path, "markdown")

    assert find_link_targets(cells[-1]) == [*previous_names, "README.md", *next_names]
    assert set(find_link_targets("".join(cells))) <= {*names, "README.md"}
