"""Parse the text of cells: numbers, missing values and column names.

This module defines the package's only number grammar. `parse_number` applies it to one cell, and
`normalise_numbers` to an Arrow array.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

MISSING_VALUES = ("", "-", "nan", "-nan", "na", "n/a", "#n/a", "null", "none")
NUMBER_PATTERN = r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity)"
# In 1,234 the comma is either a thousands separator or a decimal mark.
THOUSANDS_PATTERN = r"[-+]?[1-9]\d{0,2},\d{3}"

_UNICODE_MINUS = "−"
# Patterns for tensor(0.5, device='cpu'), [0.5] and 50%, each with its replacement.
_WRAPPED_NUMBER_PATTERNS = {
    r"^([a-z][\w.]*\(|\[)\[* *([^][(), ]+) *[])]+(, *\w+=.*)?$": r"\2",
    r"^([a-z][\w.]*\()([^][(), ]+), *\w+=.*$": r"\2",
    "^([-+]?[0-9.,]+)[ \u00a0\u202f]?%$": r"\1e-2",
}
_WRAPPER_ENDINGS = ("]", ")", "%")  # "]" is first, so that they also form a character class
_NUMBER = re.compile(NUMBER_PATTERN)


def normalise_name(name: str) -> str:
    """Return `name` in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def parse_number(cell: str) -> float | None:
    """Return the number in `cell`, or None if it contains none."""
    text = cell.strip().lower().replace(_UNICODE_MINUS, "-")
    if text.endswith(_WRAPPER_ENDINGS):
        for pattern, replacement in _WRAPPED_NUMBER_PATTERNS.items():
            text = re.sub(pattern, replacement, text)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def normalise_numbers(cells: pa.Array) -> pa.Array:
    """Rewrite each number in `cells` to match `NUMBER_PATTERN`, and each missing value as null."""
    text = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    text = pc.replace_substring(text, _UNICODE_MINUS, "-")
    if pc.any(pc.match_substring_regex(text, f"[{''.join(_WRAPPER_ENDINGS)}]$")).as_py():
        for pattern, replacement in _WRAPPED_NUMBER_PATTERNS.items():
            text = pc.replace_substring_regex(text, pattern, replacement)
    return pc.if_else(pc.is_in(text, pa.array(MISSING_VALUES)), None, text)


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def is_integer(cell: str) -> bool:
    """Return whether `cell` is a number written without a decimal point or exponent."""
    return cell.strip().lstrip("-+").isdecimal()


def may_contain_characters(cells: pa.Array, characters: str) -> bool:
    """Return False if no cell has any of the ASCII `characters`, by scanning the data buffer."""
    buffer = bytes(cells.buffers()[2] or b"")
    return any(byte in buffer for byte in characters.encode())
