"""Each lesson runs to completion on every corpus that its first cell lists.

By default, only the pairs in `EXPECTED_SKIP_COUNTS` run: those whose corpus lacks a modality or
other data. EVERY_CORPUS=1 runs all pairs.
"""

import os
import re
import warnings

import pytest

from tests.course.lesson import NOTEBOOK_PATHS, Lesson, read_cell_sources

CORPUS_DIRECTORIES = {
    "VidTIMIT": "vidtimit",
    "TIMIT": "timit-sample",
    "AN4": "an4",
    "ORL": "orl",
    "DeepfakeTIMIT": "talking-clips",
    '"demo"': "demo",
}
# The number of skipped sections, by lesson number and corpus name.
EXPECTED_SKIP_COUNTS = {
    (5, "ORL"): 1,
    (9, "VidTIMIT"): 2,
    (12, "ORL"): 0,
    (12, "AN4"): 0,
    (13, "ORL"): 1,
}
LISTED_PAIRS = [
    (lesson_number, token)
    for lesson_number, path in enumerate(NOTEBOOK_PATHS, 1)
    for comment in re.findall("CORPUS = .*#(.*)", read_cell_sources(path, "code")[0])
    for token in re.split("[ ,.]+", comment)
    if token in CORPUS_DIRECTORIES
]
TESTED_PAIRS = LISTED_PAIRS if os.environ.get("EVERY_CORPUS") else list(EXPECTED_SKIP_COUNTS)


@pytest.mark.real
@pytest.mark.parametrize(("lesson_number", "corpus_name"), TESTED_PAIRS)
def test_lesson_completes_and_reports_skipped_sections(lesson_number, corpus_name, shared):
    assert (lesson_number, corpus_name) in LISTED_PAIRS
    directory_name = CORPUS_DIRECTORIES[corpus_name]
    corpus = "demo" if directory_name == "demo" else shared / directory_name

    with warnings.catch_warnings(action="ignore"):
        lesson = Lesson(NOTEBOOK_PATHS[lesson_number - 1], corpus)

    expected_skip_count = EXPECTED_SKIP_COUNTS.get((lesson_number, corpus_name), 0)
    assert lesson.stdout.count("Skipped: ") == expected_skip_count
    assert lesson.explorers
    assert not any("Error:" in explorer.text for explorer in lesson.explorers)
