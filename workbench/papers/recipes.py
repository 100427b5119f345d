"""The input (`Study`) and output (`Result`) of the functions that build figures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from workbench.cache import disk as cache
from workbench.cache import keys
from workbench.corpora.corpus import Corpus
from workbench.errors import NotPossible
from workbench.plots import journal, style
from workbench.scores.digest import hash_scores
from workbench.scores.scores import Scores
from workbench.utils.files import PathLike, atomic_write

RATE_COLUMNS = (
    "system",
    "noise",
    "snr_db",
    "eer",
    "eer_low",
    "eer_high",
    "n_genuine",
    "n_impostor",
    "n_genuine_distinct",
)


@dataclass(frozen=True)
class Study:
    """A corpus, with the requested noise and SNRs. None selects the figure's default."""

    corpus: Corpus
    noise: str | None = None
    snr_db: tuple[float, ...] | None = None

    def require_dev_trials(self) -> None:
        """Raise `NotPossible` unless the corpus's protocol has development trials."""
        if not any(trials.group == "dev" for trials in self.corpus.protocol.folds[0].trials):
            raise NotPossible(
                f"corpus {self.corpus.name} has no development trials, "
                "which are required to fit a fusion rule"
            )

    def create_result(
        self, figure: Figure, table: pd.DataFrame, *, title: str, notes: Sequence[str] = ()
    ) -> Result:
        """Return a `Result` whose caption is `title`, the corpus and the non-empty `notes`.

        `title` also becomes the title of `figure`, unless it has one.
        """
        if not figure.get_suptitle():
            figure.suptitle(title, fontsize=11)
        sentences = [
            f"{title}.",
            f"Corpus: {self.corpus.label}, {len(self.corpus.people)} subjects.",
        ]
        if "synthetic" in self.corpus.caveat:
            sentences.append("Results on synthetic data do not test the papers' claims.")
        sentences.extend(filter(None, notes))
        return Result(figure, table, " ".join(sentences))


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A figure with its data and caption. A notebook displays it as an image.

    Parameters
    ----------
    figure : Figure
        The matplotlib figure.
    table : DataFrame
        The plotted data. Rates are fractions.
    caption : str
        The title, the corpus, the fitted parameters and the differences from the paper.
    """

    figure: Figure
    table: pd.DataFrame
    caption: str = ""

    def __repr__(self) -> str:
        return f"<figure, with {len(self.table)} rows in .table>"

    def _repr_png_(self) -> bytes:
        return style.encode_png(self.figure)

    def save(self, stem: PathLike, *, column_width: float | None = None) -> None:
        """Write ``stem.png``, ``stem.pdf``, ``stem.csv`` and the caption, ``stem.txt``.

        Parameters
        ----------
        stem : str or Path
            The output path without a suffix.
        column_width : float, optional
            A journal's column width in inches, such as 3.5. A figure with side-by-side panels
            spans two columns.
        """
        figure = self.figure
        dpi = 150
        if column_width is not None:
            figure = journal.resize_to_column(figure, column_width, caption=self.caption)
            dpi = 300
        for suffix in ("png", "pdf"):
            style.save_figure(figure, f"{stem}.{suffix}", dpi=dpi)
        with atomic_write(f"{stem}.csv") as temporary_path:
            self.table.to_csv(temporary_path, index=False, float_format="%.6g", lineterminator="\n")
        with atomic_write(f"{stem}.txt") as temporary_path:
            temporary_path.write_text(f"{self.caption}\n", "utf-8")


def load_or_compute_table(
    compute_table: Callable[[Scores], pd.DataFrame], scores: Scores
) -> pd.DataFrame:
    """Return ``compute_table(scores)`` through the disk cache.

    `compute_table` must be a module-level function of this package.
    """
    key = keys.make_disk_key(compute_table, hash_scores(scores), downstream=True)
    entry = cache.load_entry(key)
    if entry is None:
        table = compute_table(scores)
        entry = {str(name): np.array(column.tolist()) for name, column in table.items()}
        cache.store_entry(key, entry)
    return pd.DataFrame(entry)


def select_rate_columns(rates: pd.DataFrame, *extra_columns: str) -> pd.DataFrame:
    """Select the columns of a figure's CSV from `rates`, a result of `Scores.error_rates`.

    ``n_missing`` is included only if a trial has no score.
    """
    columns = [*RATE_COLUMNS, *extra_columns]
    if rates["n_missing"].any():
        columns.append("n_missing")
    return rates[columns]
