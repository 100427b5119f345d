"""Export tables of error rates as LaTeX or Markdown, with markup in names escaped."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from workbench.metrics.intervals import Difference
from workbench.scores.evaluation.export_layout import Cell, ExportOptions, lay_out_table
from workbench.scores.evaluation.formatting import replace_control_characters
from workbench.scores.evaluation.metric_columns import MISSING_VALUE
from workbench.utils.files import PathLike, atomic_write
from workbench.utils.type_checks import report_wrong_types

type Table = pd.DataFrame | Difference | Sequence[Difference] | Mapping[str, Difference]

_LATEX_ESCAPES = {character: rf"\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
}
_LIGATURE_HYPHEN = re.compile(r"-(?=-)")  # TeX sets two hyphens as one dash
_MINUS_SIGN = re.compile(r"(?<![^\s(])-(?=\d)")
_MARKDOWN_SPECIAL_CHARACTER = re.compile(r"[\\`*_\[\]<>|&$~]")


def _escape_latex(text: str) -> str:
    if text == MISSING_VALUE:
        return "--"
    text = replace_control_characters(text).translate(str.maketrans(_LATEX_ESCAPES))
    text = _LIGATURE_HYPHEN.sub("-{}", text)
    return _MINUS_SIGN.sub("$-$", text)


def _format_latex_row(cells: Sequence[Cell]) -> str:
    texts = []
    for cell in cells:
        text = _escape_latex(cell.text)
        if cell.is_best:
            text = rf"\textbf{{{text}}}"
        texts.append(f"{text} {_escape_latex(cell.interval)}" if cell.interval else text)
    return " & ".join(texts) + r" \\"


@report_wrong_types
def to_latex(
    table: Table,
    *,
    columns: Sequence[str] | None = None,
    intervals: bool | None = None,
    bold: bool = True,
    decimals: int | None = None,
) -> str:
    r"""Format a table of error rates as a LaTeX ``tabular``, which requires booktabs.

    Parameters
    ----------
    table : DataFrame, Comparison, Difference, or list or dict of Difference
        From `Scores.eer_table`, `Scores.summary`, `Scores.error_rates`, `Scores.difference` or
        `fusion.compare`. An EER table may be sliced, renamed or transposed first. The keys of a
        dict label its rows.
    columns : sequence of str, optional
        The metrics or conditions to print, in order, such as ``["eer", "min_dcf"]``.
    intervals : bool, optional
        Whether each value is followed by its 95% interval. By default, if `table` displays them.
    bold : bool
        Whether the best value of each metric is bold, among the systems of one condition and group.
        Values that print alike are all bold.
    decimals : int, optional
        The decimals of percentages; costs get one more. By default, 1 for an EER table, or else 2.

    Returns
    -------
    str

    Examples
    --------
    >>> table = wb.load_scores().eer_table()
    >>> print(wb.to_latex(table, columns=["clean", "-8 dB"]).splitlines()[-3])
    face & \textbf{4.7} & \textbf{4.7} \\
    """
    layout = lay_out_table(table, ExportOptions(columns, intervals, bold, decimals))
    column_count = len(layout.headings)
    value_column_count = column_count - layout.key_column_count
    alignment = "l" * layout.key_column_count + "r" * value_column_count
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    if layout.spanner:
        spanner = rf"\multicolumn{{{value_column_count}}}{{c}}{{{_escape_latex(layout.spanner)}}}"
        lines.append(rf"{'& ' * layout.key_column_count}{spanner} \\")
        lines.append(rf"\cmidrule(l){{{layout.key_column_count + 1}-{column_count}}}")
    lines += [_format_latex_row(list(map(Cell, layout.headings))), r"\midrule"]
    lines += map(_format_latex_row, layout.rows)
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _format_markdown_cell(cell: Cell) -> str:
    text = _MARKDOWN_SPECIAL_CHARACTER.sub(r"\\\g<0>", replace_control_characters(cell.text))
    if cell.is_best:
        text = f"**{text}**"
    return f"{text} {cell.interval}" if cell.interval else text


@report_wrong_types
def to_markdown(
    table: Table,
    *,
    columns: Sequence[str] | None = None,
    intervals: bool | None = None,
    bold: bool = True,
    decimals: int | None = None,
) -> str:
    """Format a table of error rates as Markdown.

    Parameters
    ----------
    table, columns, intervals, bold, decimals
        As in `to_latex`.

    Returns
    -------
    str

    Examples
    --------
    >>> print(wb.to_markdown(wb.load_scores().clean.error_rates("face")).splitlines()[2][:46])
    | face | white | clean | 4.75 (2.16 to 9.28) |
    """
    layout = lay_out_table(table, ExportOptions(columns, intervals, bold, decimals))
    # Markdown has no cell that spans columns, so the spanner takes the corner.
    headings = [layout.spanner or layout.headings[0], *layout.headings[1:]]
    header, *body = (
        list(map(_format_markdown_cell, row)) for row in [list(map(Cell, headings)), *layout.rows]
    )
    alignment = ["---"] * layout.key_column_count
    alignment += ["---:"] * (len(header) - len(alignment))
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, alignment, *body])


_FORMATTERS = {".tex": to_latex, ".md": to_markdown}


def save_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write `table` atomically as LaTeX or Markdown, according to the suffix of `path`."""
    with atomic_write(path) as temporary_path:
        format_table = _FORMATTERS[temporary_path.suffix.lower()]
        temporary_path.write_text(format_table(table) + "\n", "utf-8")
