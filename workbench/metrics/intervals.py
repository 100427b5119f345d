"""95% intervals and paired tests, from error rates that are resampled by subject."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import pandas as pd
lazy from scipy.special import betaincinv, ndtri, stdtr, stdtrit

from workbench.metrics.bootstrap import MAX_SUBJECT_GROUPS
from workbench.utils.array_checks import check_array, check_positive
from workbench.utils.type_checks import report_wrong_types


def count_effective_subjects(subjects: np.ndarray) -> float:
    """Return Kish's effective sample size for trials with the subject codes `subjects`.

    It equals the number of subjects if all have equally many trials, and is smaller otherwise.
    Code -1 is an unknown subject, and is ignored.
    """
    trial_counts = np.bincount(subjects + 1)[1:].astype(float)
    return float(trial_counts.sum() ** 2 / max(trial_counts @ trial_counts, 1))


def _get_critical_value(subject_count: float) -> float:
    """Return the half-width of a 95% interval in bootstrap standard errors.

    It is Student's t, corrected for the bootstrap's underestimate of the variance.
    """
    correction = np.sqrt(subject_count / (subject_count - 1))
    return float(stdtrit(subject_count - 1, 0.975) * correction)


@report_wrong_types
def rate_interval(
    resamples: np.ndarray, *, n_people: float, trial_count: float | np.ndarray = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Compute 95% intervals for resampled error rates.

    Each is a Wilson interval, for the number of independent trials that has the variance of the
    resamples. Percentile intervals undercover, because a low rate also has a low variance.

    Parameters
    ----------
    resamples : ndarray of shape (..., draws)
        The rate in each bootstrap resample, as from `resample_rates`.
    n_people : float
        The number of resampled subjects, or their effective number if trial counts are unbalanced.
    trial_count : float or ndarray of shape (...), optional
        The variance is at least that of this many independent trials. A few subjects with equal
        error counts would otherwise give an interval of zero width.

    Returns
    -------
    low, high : ndarray of shape (...)
    """
    resamples = check_array("resamples", resamples, (..., "draws"))
    if n_people < 2:
        return np.zeros(resamples.shape[:-1]), np.ones(resamples.shape[:-1])
    rate = np.nanmean(resamples, -1)
    variance = np.nanvar(resamples, -1)
    relative_variance = variance / np.maximum(rate * (1 - rate), 1e-300)
    # k is z^2 / n in Wilson's formula.
    k = _get_critical_value(n_people) ** 2 * np.maximum(relative_variance, 1 / trial_count)
    centre = rate + k / 2
    half_width = np.sqrt(k * rate * (1 - rate) + k * k / 4)
    low = (centre - half_width) / (1 + k)
    high = (centre + half_width) / (1 + k)
    return np.clip(low, 0, 1), np.clip(high, 0, 1)


def _compute_proportion_interval(
    rate: float, resamples: np.ndarray, trial_count: int, subject_count: float
) -> tuple[float, float]:
    """Return the Clopper-Pearson interval at the effective number of independent trials.

    That number is never above `trial_count`, and is reduced for the degrees of freedom. Wilson's
    interval undercovers when there are only one or two errors.
    """
    if subject_count < 2:
        return 0.0, 1.0
    variance = float(np.nanvar(resamples))
    size = min(trial_count, rate * (1 - rate) / variance) if variance > 1e-20 else trial_count
    size *= (ndtri(0.975) / _get_critical_value(subject_count)) ** 2
    errors = rate * size
    successes = (1 - rate) * size
    low = betaincinv(errors, successes + 1, 0.025) if errors else 0.0
    high = betaincinv(errors + 1, successes, 0.975) if successes else 1.0
    return float(low), float(high)


def compute_loss_interval(
    mean_loss: float, resamples: np.ndarray, subject_count: float
) -> tuple[float, float]:
    """Return a t interval on the log scale, for the mean of a positive and unbounded loss."""
    if subject_count < 2 or not 0 < mean_loss < np.inf:
        return 0.0, np.inf
    factor = np.exp(_get_critical_value(subject_count) * np.nanstd(resamples) / mean_loss)
    return float(mean_loss / factor), float(mean_loss * factor)


@dataclass(frozen=True, eq=False)
class IntervalTerm:
    """A term of a sum: the distances from its value to its 95% bounds, and its resamples."""

    below: float
    above: float
    resamples: np.ndarray

    def scale(self, factor: float) -> IntervalTerm:
        """Return the term multiplied by `factor`. A negative factor swaps the two distances."""
        below, above = (self.below, self.above) if factor > 0 else (self.above, self.below)
        return IntervalTerm(abs(factor) * below, abs(factor) * above, factor * self.resamples)


def compute_sum_interval(value: float, terms: Sequence[IntervalTerm]) -> tuple[float, float]:
    """Return the 95% interval of `value`, the sum of `terms`, from their own intervals.

    This is the method of variance estimates recovery (MOVER), with the bootstrap's correlations.
    It keeps the asymmetry of a rate with few errors, which the resamples alone do not show.
    """
    resamples = np.column_stack([term.resamples for term in terms])
    correlations = pd.DataFrame(resamples).corr().fillna(0).to_numpy(copy=True)
    np.fill_diagonal(correlations, 1)

    def combine_distances(distances: list[float]) -> float:
        if np.isinf(distances).any():
            return np.inf
        return float(np.sqrt(max(distances @ correlations @ distances, 0)))

    low = value - combine_distances([term.below for term in terms])
    high = value + combine_distances([term.above for term in terms])
    return low, high


def eer_interval(
    resamples: np.ndarray, *, n_genuine: int, n_people: float = MAX_SUBJECT_GROUPS
) -> tuple[float, float]:
    """Compute the 95% interval of an EER.

    A resample contains only observed errors, so the upper bound is at least the error rate at
    which all genuine trials are accepted with probability 0.05.

    Parameters
    ----------
    resamples : ndarray of shape (draws,)
        From `resample_eer`.
    n_genuine : int
        The number of distinct genuine trials.
    n_people : float
        The number of their subjects, as in `rate_interval`.

    Returns
    -------
    low, high : float
    """
    resamples = check_array("resamples", resamples, ("draws",))
    check_positive(n_genuine=n_genuine)
    low, high = compute_crossing_intervals(resamples, n_genuine, n_people)
    return float(low), float(high)


def compute_crossing_intervals(
    resamples: np.ndarray, trial_count: float | np.ndarray, subject_count: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return `eer_interval` for the (..., draws) `resamples` of any points on a DET curve."""
    # A crossing moves about half as far as the rate of one class, so it has a quarter the variance.
    low, high = rate_interval(resamples, n_people=subject_count, trial_count=4 * trial_count)
    return low, np.maximum(high, 1 - 0.05 ** (1 / trial_count))


@dataclass(frozen=True)
class Difference:
    """One error rate minus another, on the same trials.

    Parameters
    ----------
    value, low, high : float
        The difference and its 95% interval, as fractions.
    p_value : float
        Two-sided.

    Attributes
    ----------
    description : str
        What was compared, and in which conditions.
    """

    value: float
    low: float
    high: float
    p_value: float
    description = ""  # not a field, so that `astuple` gives the four numbers

    def with_description(self, description: str) -> Difference:
        """Return a copy that prints `description` after its numbers.

        Parameters
        ----------
        description : str
            What was compared.

        Returns
        -------
        Difference
        """
        described = replace(self)
        object.__setattr__(described, "description", description)
        return described

    @property
    def verdict(self) -> str:
        """``lower``, ``higher`` or ``too close to tell``, of the first rate against the second."""
        if self.high < 0:
            return "lower"
        if self.low > 0:
            return "higher"
        return "too close to tell"

    def __repr__(self) -> str:
        result = (
            f"{self.verdict}: {100 * self.value:+.2f} points (95% interval {100 * self.low:+.2f} "
            f"to {100 * self.high:+.2f}), p = {self.p_value:.2g}"
        )
        return f"{result}; {self.description}" if self.description else result


def paired_difference(
    value: float, resamples: np.ndarray, *, n_people: float, trial_count: float = np.inf
) -> Difference:
    """Run a paired t-test of two error rates.

    Parameters
    ----------
    value : float
        The first rate minus the second.
    resamples : ndarray of shape (draws,)
        That difference in each bootstrap resample.
    n_people : float
        The number of resampled subjects, as in `rate_interval`.
    trial_count : float, optional
        The number of distinct trials. A resample contains only observed errors, so the interval
        extends at least one trial to each side.

    Returns
    -------
    Difference
    """
    resamples = check_array("resamples", resamples, ("draws",))
    if n_people < 2:
        return Difference(value, -1.0, 1.0, 1.0)
    half_width = max(_get_critical_value(n_people) * float(np.nanstd(resamples)), 1 / trial_count)
    t_statistic = stdtrit(n_people - 1, 0.975) * abs(value) / max(half_width, 1e-12)
    p_value = float(2 * stdtr(n_people - 1, -t_statistic))
    return Difference(value, value - half_width, value + half_width, p_value)


@dataclass(frozen=True, eq=False)
class Resampled:
    """An error rate with its bootstrap resamples. Such rates can be subtracted and averaged.

    Attributes
    ----------
    value : float
        The rate on the observed trials.
    resamples : ndarray of shape (draws,)
        The rate in each resample.
    trial_count, n_people : int
        The number of distinct genuine trials, and of their subjects.
    effective_subject_count : float
        Less than `n_people` if a few subjects have most of the trials. It sets the degrees of
        freedom.
    is_proportion : bool
        Whether it is the fraction of `trial_count` trials that are errors, which an EER is not.
    """

    value: float
    resamples: np.ndarray
    trial_count: int
    n_people: int
    effective_subject_count: float = np.inf
    is_proportion: bool = False

    @property
    def _subject_count(self) -> float:
        return min(self.n_people, self.effective_subject_count)

    def __sub__(self, other: Resampled) -> Resampled:
        return Resampled(
            self.value - other.value,
            self.resamples - other.resamples,
            trial_count=min(self.trial_count, other.trial_count),
            n_people=min(self.n_people, other.n_people),
            effective_subject_count=min(self._subject_count, other._subject_count),
        )

    def compare(self, baseline: Resampled) -> Difference:
        """Return the paired test of this rate minus `baseline`. Against itself it is exactly 0.

        Parameters
        ----------
        baseline : Resampled
            From the same bootstrap resamples.

        Returns
        -------
        Difference
        """
        return Difference(0.0, 0.0, 0.0, 1.0) if baseline is self else (self - baseline).difference

    def compare_to_best(self, baselines: Sequence[Resampled]) -> Difference:
        """Return the paired test of this rate minus the lowest of `baselines`.

        A baseline may be the lowest by chance, so the lower bound has a Bonferroni correction for
        the number of baselines that are not significantly higher.

        Parameters
        ----------
        baselines : sequence of Resampled
            From the same bootstrap resamples.

        Returns
        -------
        Difference
        """
        best = min(baselines, key=lambda baseline: baseline.value)
        result = self.compare(best)
        candidate_count = sum(baseline.compare(best).low <= 0 for baseline in baselines)
        degrees_of_freedom = min(self._subject_count, best._subject_count) - 1
        if candidate_count == 1 or degrees_of_freedom < 1:
            return result
        corrected, nominal = stdtrit(degrees_of_freedom, [1 - 0.025 / candidate_count, 0.975])
        low = result.value - (result.value - result.low) * float(corrected / nominal)
        p_value = min(result.p_value * candidate_count, 1.0) if result.value > 0 else result.p_value
        return replace(result, low=low, p_value=p_value)

    def __mul__(self, factor: float) -> Resampled:
        return replace(self, value=factor * self.value, resamples=factor * self.resamples)

    @staticmethod
    def mean(rates: Iterable[Resampled]) -> Resampled:
        """Return the mean of several rates, such as one system's in several conditions.

        Parameters
        ----------
        rates : iterable of Resampled
            From the same bootstrap resamples.

        Returns
        -------
        Resampled
        """
        rates = list(rates)
        value = float(np.mean([rate.value for rate in rates]))
        return replace(
            rates[0],
            value=value,
            resamples=np.mean([rate.resamples for rate in rates], axis=0),
            effective_subject_count=min(rate._subject_count for rate in rates),
        )

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, if this is an error rate."""
        subject_count = self._subject_count
        if not self.is_proportion:
            return eer_interval(self.resamples, n_genuine=self.trial_count, n_people=subject_count)
        return _compute_proportion_interval(
            self.value, self.resamples, self.trial_count, subject_count
        )

    @property
    def difference(self) -> Difference:
        """The paired test, if this is one rate minus another."""
        return paired_difference(
            self.value, self.resamples, n_people=self._subject_count, trial_count=self.trial_count
        )
