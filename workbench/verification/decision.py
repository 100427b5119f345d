"""The result of verifying one identity claim."""

import math
from dataclasses import dataclass, field
from html import escape

from workbench.errors import WorkbenchError

_STATUS_LABELS = {True: "passed", False: "FAILED", None: ""}
_ACCEPTED_COLOUR = "#0072B2"
_REJECTED_COLOUR = "#D55E00"
_HTML_CELL = '<td style="text-align:left;padding:0 1em 0 0">{}</td>'


@dataclass(frozen=True)
class Check:
    """One step of a login. `passed` is None if the step is informational or was skipped."""

    name: str
    passed: bool | None
    reason: str

    @property
    def status_label(self) -> str:
        return _STATUS_LABELS[self.passed]


def _format_score(score: float) -> str:
    return "none" if math.isnan(score) else f"{score:.2f}"


@dataclass(frozen=True, repr=False)
class Decision[Score: float | None]:
    """The result of `verify` or of a login attempt. Its truth value is `accepted`.

    Attributes
    ----------
    claim : str or None
        The claimed identity, or None if a login recognised no name.
    opinions : dict of str to float
        Each expert's score, and each quality measure. NaN marks a failure to acquire.
    score : float or None
        The score that is compared with `threshold`. It is None for several experts without a rule,
        and NaN after a failure to acquire or if a login was rejected before scoring.
    threshold : float or None
        The minimum score that is accepted.
    failures : dict of str to str
        The reason for each expert's failure to acquire.
    checks : tuple of Check
        The steps of a login. It is empty for `verify`.
    """

    claim: str | None
    opinions: dict[str, float]
    score: Score
    threshold: float | None
    failures: dict[str, str] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()

    @property
    def accepted(self) -> bool:
        """Whether no check failed and the score reaches the threshold. NaN never does."""
        if self.threshold is None or self.score is None:
            raise WorkbenchError(
                "accepted requires a threshold and a single score, "
                f"got threshold={self.threshold} and score={self.score}"
            )
        if any(check.passed is False for check in self.checks):
            return False
        return bool(self.score >= self.threshold)

    @property
    def verdict(self) -> str:
        """The outcome as a heading, such as ``Accepted as alpha``."""
        outcome = "Accepted" if self.accepted else "Rejected"
        return f"{outcome} as {self.claim}" if self.claim else outcome

    def __bool__(self) -> bool:
        return self.accepted

    def _format_checks(self) -> str:
        lines = [self.verdict]
        for check in self.checks:
            label = f"- {check.name} {check.status_label}".strip()
            lines.append(f"{label}: {check.reason}")
        return "\n".join(lines)

    def _format_scores(self) -> str:
        clauses = []
        if self.score is not None:
            clauses.append(f"score {_format_score(self.score)}")
        opinions = (f"{name} {_format_score(value)}" for name, value in self.opinions.items())
        clauses.append(", ".join(opinions))
        if self.threshold is not None:
            outcome = "accepted" if self.accepted else "rejected"
            clauses[0] = f"{outcome}, {clauses[0]}, threshold {self.threshold:.2f}"
        clauses += dict.fromkeys(self.failures.values())
        return f"{self.claim}: {'; '.join(clauses)}"

    def __repr__(self) -> str:
        return self._format_checks() if self.checks else self._format_scores()

    def _repr_html_(self) -> str | None:
        """Return a table of the checks, or None so that IPython displays the plain repr."""
        if not self.checks:
            return None
        rows = []
        for check in self.checks:
            texts = (check.name, check.status_label, check.reason)
            cells = "".join(_HTML_CELL.format(escape(text)) for text in texts)
            rows.append(f"<tr>{cells}</tr>")
        colour = _ACCEPTED_COLOUR if self.accepted else _REJECTED_COLOUR
        return (
            f'<div class="tex2jax_ignore" style="border-left:6px solid {colour};padding-left:1em">'
            f"<b>{escape(self.verdict)}</b><table>{''.join(rows)}</table></div>"
        )
