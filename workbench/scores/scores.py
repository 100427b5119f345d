"""`Scores`: the table of trials, with its reports and its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from workbench import metrics
from workbench.errors import WorkbenchError
from workbench.scores.evaluation import bootstrap
from workbench.scores.evaluation.eer_table import format_eer_table, pivot_eers
from workbench.scores.evaluation.groups import summarise_groups
from workbench.scores.evaluation.identification import build_closed_set
from workbench.scores.evaluation.preset_summary import add_preset_columns
from workbench.scores.evaluation.presets import resolve_settings
from workbench.scores.evaluation.summary import (
    compute_error_rates,
    compute_hter,
    compute_thresholds,
    summarise_systems,
)
from workbench.scores.io import metadata
from workbench.scores.io.formats import native
from workbench.scores.table import CONDITION_COLUMNS, TrialTable, relabel_countermeasure_trials
from workbench.tables.options import ColumnsOption, ReadOptions
from workbench.utils.arrays import as_list
from workbench.utils.files import PathLike
from workbench.utils.type_checks import report_wrong_method_types


@report_wrong_method_types
@dataclass(frozen=True, eq=False, repr=False)
class Scores(TrialTable):
    """A labelled table of trials. Higher means accept; NaN is a failure to acquire.

    Error rates are computed on the test trials, if any are marked. ``scores["face"]`` returns a
    column as an array.

    Parameters
    ----------
    table : DataFrame
        One row per trial. Only the column ``genuine`` is required. The others: ``claimed`` and
        ``person`` (the claimed identity, and the probe's subject), ``model`` (where a subject has
        several), ``probe``, ``group`` (``dev`` or ``test``), ``split`` (a protocol may assign the
        groups in several ways), ``fold``, the conditions ``noise``, ``snr_db``, ``image``,
        ``condition`` (the channel), ``n_enrol`` and ``noise_seed``, and ``attack``, which marks
        trials that are excluded from EERs and fits.
    systems, qualities : tuple of str
        The score columns, and the quality columns.
    corpus : str
        The name printed in figures.
    notes : tuple of str
        Remarks to display with the scores.
    columns_read : tuple of str
        For each source file, the role assigned to each of its columns.
    provenance : dict of str to str
        How `run` made them: the version, each expert's parameters, the seeds and the data's hash.
    population : tuple
        The subjects that the bootstrap resamples, as `with_bootstrap_population` sets it. By
        default, those present.

    Examples
    --------
    >>> scores = wb.load_scores()
    >>> scores.systems, scores.qualities
    (('speech', 'face'), ('q',))
    >>> scores.where(snr_db=-8).difference("face", "speech").verdict
    'lower'
    """

    def __post_init__(self) -> None:
        if not isinstance(self.table, pd.DataFrame):
            raise WorkbenchError(
                f"table must be a DataFrame, got {type(self.table).__name__}; "
                "read files and arrays with read_scores"
            )
        if not isinstance(self.systems, tuple | list):
            raise WorkbenchError(f"systems must be a tuple of column names, got {self.systems!r}")

    def resample_eer(self, system: str) -> metrics.Resampled:
        """Bootstrap `eer` by subject, for its confidence interval and for paired differences.

        Parameters
        ----------
        system : str
            The name of a score column.

        Returns
        -------
        Resampled
        """
        return bootstrap.bootstrap_eer(relabel_countermeasure_trials(self), system)

    def eer_interval(self, system: str) -> tuple[float, float]:
        """Return the 95% confidence interval of `eer`, from a bootstrap by subject.

        Parameters
        ----------
        system : str
            The name of a score column.

        Returns
        -------
        low, high : float
        """
        return self.resample_eer(system).interval

    def difference(self, first: str, second: str) -> metrics.Difference:
        """Test whether two systems' EERs differ, with a paired bootstrap by subject.

        Both are evaluated on every trial, and a failure to acquire counts as a rejection.

        Parameters
        ----------
        first, second : str
            The systems.

        Returns
        -------
        Difference
            The EER of `first` minus that of `second`. Conditions are pooled, as in `eer`.
        """
        return bootstrap.compare_eers(relabel_countermeasure_trials(self), first, second)

    def count_genuine_trials_and_subjects(self) -> tuple[int, int]:
        """Count the distinct genuine evaluation trials, and the subjects they belong to."""
        trials = self.evaluation_trials
        return bootstrap.count_trials_and_subjects(trials, trials.genuine)

    def hter(self, system: str) -> float:
        """Return the test half total error rate (HTER) at the development EER threshold.

        Parameters
        ----------
        system : str
            The name of a score column.

        Returns
        -------
        float
            A fraction.
        """
        if not self.has_dev:
            raise WorkbenchError(
                "hter requires development trials for its threshold and test trials, "
                f"got only group={', '.join(sorted(map(str, self.groups)))}"
            )
        scores = relabel_countermeasure_trials(self)
        for trials in (scores, scores.dev):
            trials.bona_fide.det(system)  # raises if a class has no scores
        return compute_hter(scores, system, compute_thresholds(scores, system))

    def error_rates(self, *systems: str, by: str | Sequence[str] = ()) -> pd.DataFrame:
        """Tabulate the EER, its interval, the HTER and trial counts by system and condition.

        The HTER is at one threshold, from the development trials of all conditions together.

        Parameters
        ----------
        *systems : str
            By default, all.
        by : str or sequence of str
            Columns to group by. The result is then that of `summary`, for each condition.

        Returns
        -------
        DataFrame
            Rates are fractions.
        """
        if by:
            return self.summary(*systems, by=by, by_condition=True)
        return compute_error_rates(self, systems or self.systems)

    def eer_table(self, *systems: str, numeric: bool = False) -> pd.DataFrame:
        """Tabulate each system's EER in each condition, as text in percent that `to_latex` takes.

        With a single condition, the table also has the EER's interval and the HTER.

        Parameters
        ----------
        *systems : str
            By default, all.
        numeric : bool
            Whether the cells are unrounded fractions instead of text.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> list(wb.load_scores().eer_table().columns[:2])
        ['clean', '28 dB']
        >>> wb.load_scores().eer_table(numeric=True)["-8 dB"].idxmin()
        'face'
        """
        rates = relabel_countermeasure_trials(self).error_rates(*systems)
        return pivot_eers(rates) if numeric else format_eer_table(rates)

    def summary(
        self,
        *systems: str,
        cost: metrics.Cost | None = None,
        fa: float | Sequence[float] = 0.01,
        metrics: str | None = None,
        partitions: str | Sequence[str] = (),
        by_condition: bool = False,
        by: str | Sequence[str] = (),
        threshold: float | str | None = None,
    ) -> pd.DataFrame:
        """Tabulate every metric, with one row per system.

        ``eer_threshold`` is the threshold to deploy. It comes from the development trials, if any.

        Parameters
        ----------
        *systems : str
            By default, all.
        cost : Cost, optional
            For the detection costs. By default, a prior of 0.01 and equal costs.
        fa : float or sequence of float
            The false acceptance rate at which to report the false rejection rate. Several values
            add a true acceptance rate for each, and ``fr_at_fa`` is at the first.
        metrics : {"asvspoof5", "ijb", "lfw", "sre", "voxsrc"}, optional
            Adds that evaluation's official metrics, each with its 95% interval.
        partitions : str or sequence of str
            For ``metrics="sre"``, the columns whose combinations get equal weights. By default,
            those of NIST's keys.
        by_condition : bool
            Whether each condition gets a row, instead of pooling them.
        by : str or sequence of str
            Columns to group by, such as ``sex``. Each group gets a row after the overall row,
            which has None in those columns. Rows then have ``false_acceptance`` and
            ``false_rejection`` at one shared ``threshold``, and ``gap``, the EER minus the overall
            EER, each with its 95% interval.
        threshold : float or "fa", optional
            The shared threshold, or ``"fa"`` to derive it from `fa`. By default, ``eer_threshold``.

        Returns
        -------
        DataFrame
            Rates are fractions.
        """
        settings = resolve_settings(self, metrics, cost=cost, fa=fa, partitions=partitions)
        if threshold == "fa" and np.size(fa) > 1:
            raise WorkbenchError(f"threshold='fa' (--threshold fa) takes one fa, got {fa}")
        systems = systems or self.systems
        columns = list(dict.fromkeys(self.resolve_column(name) for name in as_list(by)))
        summarise: Callable[..., pd.DataFrame] = summarise_systems
        if columns or threshold is not None:
            summarise = partial(summarise_groups, by=columns, threshold=threshold)
        table = summarise(
            self, systems, cost=settings.cost, fa=settings.fa, by_condition=by_condition
        )
        return add_preset_columns(
            table, self, systems, settings.preset, by=columns, by_condition=by_condition
        )

    def with_details(
        self,
        people: PathLike | pd.DataFrame,
        *,
        columns: ColumnsOption = None,
        format: str | None = None,
        header: bool | None = None,
    ) -> Scores:
        """Add subject metadata, to group the trials by. No existing column is overwritten.

        A column such as ``gender`` describes the claimed subject, and ``probe_gender`` the probe's.

        Parameters
        ----------
        people : str, Path or DataFrame
            A table with one row per subject.
        columns : dict, optional
            The column of subject ids, if several could be: ``{"subject": "speaker"}``.
        format : {"librispeech", "libritts", "vctk"}, optional
            By default, it is recognised from the header.
        header : bool, optional
            Whether the first row is a header.

        Returns
        -------
        Scores
        """
        options = ReadOptions.from_arguments(
            columns,
            format,
            None if header is None or isinstance(people, pd.DataFrame) else {people: header},
            sources=[people],
            role_names=list(metadata.SCHEMA.roles),
            format_names=metadata.FORMAT_NAMES,
        )
        return metadata.add_metadata(self, people, options)

    def error_vs_reject(
        self, system: str, quality: str, *, shares: ArrayLike, fa: float = 0.01
    ) -> np.ndarray:
        """Return the FR of the remaining genuine trials as the lowest-quality ones are discarded.

        Parameters
        ----------
        system, quality : str
            A score column, and a numeric column in which higher is better.
        shares : array_like
            The fractions of genuine trials to discard, each in [0, 1).
        fa : float
            The threshold is fixed where it gives this FA with no trial discarded.

        Returns
        -------
        ndarray
            In the shape of `shares`.
        """
        split_thresholds = compute_thresholds(self, system, fa=fa)
        curves = []
        for key, trials in self.evaluation_trials.group_by("split"):
            genuine_trials = trials.rows(trials.genuine)
            is_rejected = ~(genuine_trials[system] >= split_thresholds[key.get("split")])
            qualities = genuine_trials.get_numeric_column(quality)
            curves.append(metrics.error_vs_reject(is_rejected, qualities, shares=shares))
        return np.mean(curves, axis=0)

    def cmc(self, system: str) -> np.ndarray:
        """Return the cumulative match characteristic (CMC) of closed-set identification trials.

        Parameters
        ----------
        system : str
            The name of a score column.

        Returns
        -------
        ndarray of shape (ranks,)
            The fraction of probes whose subject is ranked first, in the first two, and so on.
        """
        trials = self.evaluation_trials
        return build_closed_set(trials).compute_cmc(trials[system])

    # Saving and display

    def save(self, path: PathLike) -> None:
        """Write a file that `read_scores` reads back with no loss.

        Parameters
        ----------
        path : str or Path
            Ending in .csv, .csv.gz or .parquet.
        """
        native.save_scores(self, path)

    def __repr__(self) -> str:
        heading = f"Scores on {self.corpus}" if self.corpus else "Scores"
        heading += f": {len(self):,} trials"
        if self.attack.any():
            heading += f", of which {self.attack.sum():,} are attacks"
        condition_count = len(self.get_group_indices(*CONDITION_COLUMNS))
        if condition_count > 1:
            heading += f" in {condition_count} conditions"
        heading += f"; systems {', '.join(self.systems)}"
        if self.qualities:
            heading += f"; quality {', '.join(self.qualities)}"
        missing_counts = self.table[list(self.systems)].isna().sum()
        missing_notes = [
            f"{system}: {count:,} trials have no score"
            for system, count in missing_counts.items()
            if count
        ]
        return "\n".join([heading, *missing_notes, *self.notes])

    def _repr_html_(self) -> str:
        text = escape(repr(self)).replace("\n", "<br>")
        return f'<div class="tex2jax_ignore"><p>{text}</p>{self.table.head().to_html()}</div>'
