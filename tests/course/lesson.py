"""Execute a lesson's cells and exercise solutions, and verify the numbers in its text."""

import ast
import re
from contextlib import redirect_stdout
from io import StringIO

import nbformat
from matplotlib import pyplot

import workbench as wb
from workbench.utils.files import get_resource_path

NOTEBOOK_PATHS = sorted(get_resource_path("notebooks").glob("*.ipynb"))
# The groups are the solution's code and its answer.
SOLUTION_PATTERN = re.compile(r"<details>.*?```python\n(.*?)```(.*?)</details>", re.S)
# A percentage or a decimal number.
MEASUREMENT_PATTERN = re.compile(r"(?<![\w.])\d+(?:\.\d+)?%|(?<![\w.])\d+\.\d+")
UNFORMATTED_NUMBER_PATTERN = re.compile(r"np\.float|\binf\b|\bnan\b|\d\.0*[1-9]\d{4}|\d\.\d{7}")


def read_cell_sources(path, cell_type):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == cell_type]


def extract_prose(markdown):
    """Remove code, mathematics and link targets from `markdown`."""
    pattern = r"```.*?```|`[^`]*`|\$\$.*?\$\$|\$[^$]*\$|\]\([^)]*\)"
    return re.sub(pattern, " ", markdown, flags=re.S)


def _parse_number(text):
    """Parse a decimal number, or a percentage as a fraction."""
    return float(text.rstrip("%")) / (100 if text.endswith("%") else 1)


def parse_percentages(output):
    """Return the one-decimal percentages in a text or an explorer's readout, as fractions."""
    return [round(_parse_number(text), 3) for text in re.findall(r"\d+\.\d%", str(output))]


def _iter_widget_labels(widget):
    yield getattr(widget, "description", "")
    yield from getattr(widget, "_options_labels", ())
    for child in getattr(widget, "children", ()):
        yield from _iter_widget_labels(child)


class Lesson:
    """An executed notebook, whose variables are available as attributes.

    In a lesson that scores a corpus, a rate may differ from the text by one percentage point,
    because floating-point rounding differs between processors.
    """

    def __init__(self, path, corpus=None):
        self.markdown = "\n".join(read_cell_sources(path, "markdown"))
        self.explorers = []
        self._verified_numbers = {"95%"}  # the confidence level is not a measurement
        self._namespace = {"display": self._display_value}
        cells = read_cell_sources(path, "code")
        self._tolerance = 0.01 if "load_corpus" in cells[0] else 0.0
        if corpus:
            cells[0] = re.sub('CORPUS = ".*?"', lambda _: f"CORPUS = {str(corpus)!r}", cells[0])
        self.stdout = "".join(map(self.run_cell, cells))

    def __getattr__(self, name):
        return self._namespace[name]

    def _display_value(self, value):
        if isinstance(value, wb.explore.Explorer):
            self.explorers.append(value)
        print(value.to_string() if hasattr(value, "to_string") else repr(value))

    def run_cell(self, code):
        """Execute `code` as IPython would, and return its text output."""
        tree = ast.parse(code)
        final_expression = None
        if isinstance(tree.body[-1], ast.Expr) and not code.rstrip().endswith(";"):
            final_expression = ast.Expression(tree.body.pop().value)
        with redirect_stdout(StringIO()) as output:
            exec(compile(tree, "cell", "exec"), self._namespace)
            if final_expression is not None:
                value = eval(compile(final_expression, "cell", "eval"), self._namespace)
                if value is not None:
                    self._display_value(value)
        pyplot.close("all")
        return output.getvalue()

    def _is_close(self, number_text, value):
        """Return whether `value` rounds to `number_text`, within the lesson's tolerance."""
        unit = 0.01 if number_text.endswith("%") else 1
        decimal_count = len(number_text.rstrip("%").partition(".")[2])
        rounding_error = 0.5001 * unit * 10.0**-decimal_count
        return abs(_parse_number(number_text) - value) <= rounding_error + self._tolerance

    def _assert_contains(self, excerpt):
        assert excerpt in self.markdown, f"the lesson does not contain {excerpt!r}"

    def check_numbers(self, excerpt, *values):
        """Assert that the text has `excerpt`, whose percentages and decimals match `values`."""
        self._assert_contains(excerpt)
        number_texts = MEASUREMENT_PATTERN.findall(excerpt)
        for number_text, value in zip(number_texts, values, strict=True):
            assert self._is_close(number_text, value), (
                f"{excerpt!r}: the text has {number_text}, the computed value is {value}"
            )
        self._verified_numbers.update(number_texts)

    def check_integers(self, excerpt, *values):
        """Assert that the text has `excerpt`, whose integers equal `values`."""
        self._assert_contains(excerpt)
        integers = tuple(map(int, re.findall(r"-?\d+", excerpt)))
        assert integers == values, f"{excerpt!r}: the computed values are {values}"

    def read_parameter(self, pattern):
        """Return the number that the group of `pattern` matches in the text.

        The number is an input, such as a slider setting. The caller verifies it by computing a
        result from it, and passing that to `check_numbers`.
        """
        (number_text,) = re.findall(pattern, self.markdown)
        self._verified_numbers.add(number_text)
        return _parse_number(number_text)

    def run_solution(self, number):
        """Run the solution of exercise `number` (from 1), and return its output.

        Every percentage and decimal in the solution's answer must occur in that output.
        """
        code, answer = SOLUTION_PATTERN.findall(self.markdown)[number - 1]
        output = self.run_cell(code)
        assert output, f"solution {number} has no output"
        assert not UNFORMATTED_NUMBER_PATTERN.search(output), (
            f"solution {number} prints an unformatted number: {output}"
        )
        values = list(map(_parse_number, MEASUREMENT_PATTERN.findall(output)))
        for number_text in MEASUREMENT_PATTERN.findall(extract_prose(answer)):
            assert any(self._is_close(number_text, value) for value in values), (
                f"answer {number} has {number_text}, which is not in its output: {output}"
            )
        return output

    def _extract_body(self):
        """Return the prose before the exercises."""
        return extract_prose(SOLUTION_PATTERN.sub("", self.markdown).split("## Exercises")[0])

    def find_unverified_numbers(self):
        """Return the percentages and decimals before the exercises that no check has covered."""
        return set(MEASUREMENT_PATTERN.findall(self._extract_body())) - self._verified_numbers

    def find_unknown_controls(self):
        """Return the bold names before the exercises that label no widget of an explorer."""
        labels = " | ".join(
            label for explorer in self.explorers for label in _iter_widget_labels(explorer.widget)
        )
        bold_names = re.findall(r"\*\*(.+?)\*\*", self._extract_body())
        return {name for name in bold_names if name not in labels}
