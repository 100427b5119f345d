"""Format error rates as Markdown."""

from collections.abc import Iterable, Sequence

import workbench as wb


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table."""
    lines = [f"| {' | '.join(row)} |" for row in [header, *rows]]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


def format_percent(fraction: float) -> str:
    """Return `fraction` in percent, with one decimal and no percent sign."""
    return f"{100 * fraction:.1f}"


def format_eer_table(title: str, scores_by_label: dict[str, wb.Scores]) -> str:
    """Return the test EERs in percent, with one row per system and one column per label."""
    columns = list(scores_by_label.values())
    rows = [
        [f"`{system}`", *(format_percent(scores.eer(system)) for scores in columns)]
        for system in columns[0].systems
    ]
    return format_table([title, *scores_by_label], rows)


def split_by_condition(scores: wb.Scores, column: str) -> dict[str, wb.Scores]:
    """Return the trials for each value of `column`, in order of first appearance."""
    values = dict.fromkeys(scores[column])
    return {str(value): scores.where(**{column: value}) for value in values}


def format_differences(scores_by_label: dict[str, wb.Scores], first: str, second: str) -> str:
    """Return the paired EER difference, `first` minus `second`, with one row per label."""
    rows = []
    for label, scores in scores_by_label.items():
        difference = scores.difference(first, second)
        interval = f"{100 * difference.low:+.1f} to {100 * difference.high:+.1f}"
        rows.append([label, f"{100 * difference.value:+.1f}", interval, difference.verdict])
    return format_table([f"`{first}` minus `{second}`", "Points", "95% interval", "Verdict"], rows)
