from itertools import product

import pytest

import workbench as wb
from workbench.experts.asr.login_grammar import (
    LoginRecogniser,
    extract_prompt,
    generate_prompt,
    matches_prompt,
    normalise_prompt,
)


@pytest.mark.parametrize(
    ("transcript", "expected"),
    [
        ("Alpha, twenty-five eighty six forty two", "25-86-42"),
        ("my yellow boat is sailing through the fog", None),
    ],
)
def test_prompt_extraction_parses_trailing_combination(transcript, expected):
    assert extract_prompt(transcript) == expected


@pytest.mark.parametrize("typed_prompt", [" 25, 86 42", "258642"])
def test_normalise_prompt_accepts_any_separator(typed_prompt):
    assert normalise_prompt(typed_prompt) == "25-86-42"


def test_normalise_prompt_rejects_invalid_combination():
    with pytest.raises(wb.WorkbenchError, match=r"three numbers.*got '25-80'"):
        normalise_prompt("25-80")


def test_generate_prompt_returns_normalised_prompt():
    prompt = generate_prompt()
    assert normalise_prompt(prompt) == prompt


def test_matches_prompt_accepts_46_of_all_combinations():
    numbers = [str(number) for number in range(21, 100) if number % 10]
    combinations = map("-".join, product(numbers, repeat=3))
    match_count = sum(matches_prompt("25-86-42", combination) for combination in combinations)
    assert match_count == 46  # of 72³, or 1 in 8,114


def test_login_recogniser_rejects_name_outside_dictionary():
    pytest.importorskip("pocketsphinx")
    with pytest.raises(wb.WorkbenchError, match="'fadg0' is not in the recogniser's dictionary"):
        LoginRecogniser({"fadg0": "fadg0"})
