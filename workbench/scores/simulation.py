"""Simulated Gaussian scores, which show how separation and correlation affect fusion."""

from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.scores.scores import Scores
from workbench.utils.type_checks import report_wrong_types

_SUBJECTS_PER_GROUP = 200
_GENUINE_TRIALS_PER_SUBJECT = 5
_TRIALS_PER_SUBJECT = 25


def _check_parameters(system_count: int, correlation: float) -> None:
    if not 1 <= system_count <= len(ascii_uppercase):
        raise WorkbenchError(
            f"strengths must have 1 to {len(ascii_uppercase)} values, got {system_count}"
        )
    min_correlation = -1 / max(system_count - 1, 1)
    if not min_correlation < correlation < 1:
        raise WorkbenchError(
            f"correlation must be in ({min_correlation:.3g}, 1) for {system_count} systems, "
            f"got {correlation}"
        )


@report_wrong_types
def simulate_scores(
    strengths: Sequence[float] = (2.0, 3.0), *, correlation: float = 0.0, seed: int = 0
) -> Scores:
    """Simulate Gaussian scores. They are labelled as simulated, and are no evidence on real data.

    Parameters
    ----------
    strengths : sequence of float
        Each system's d′: the genuine mean minus the impostor mean, in standard deviations. Its EER
        is the normal tail probability beyond d′ / 2.
    correlation : float
        The within-class correlation between any two systems' scores.
    seed : int
        The same seed gives the same random numbers at any strengths and correlation.

    Returns
    -------
    Scores
        With the systems ``A``, ``B`` and so on, and 5,000 trials each for development and test.

    Examples
    --------
    >>> round(wb.simulate_scores([2, 3]).eer("A"), 1)
    0.2
    """
    system_count = len(strengths)
    _check_parameters(system_count, correlation)

    subject_count = 2 * _SUBJECTS_PER_GROUP
    trial_count = subject_count * _TRIALS_PER_SUBJECT
    probe_subject, trial_index = np.divmod(np.arange(trial_count), _TRIALS_PER_SUBJECT)
    group = probe_subject // _SUBJECTS_PER_GROUP
    genuine = trial_index < _GENUINE_TRIALS_PER_SUBJECT
    claimed_in_group = (probe_subject + trial_index * ~genuine) % _SUBJECTS_PER_GROUP
    claimed = group * _SUBJECTS_PER_GROUP + claimed_in_group

    covariance = np.where(np.eye(system_count, dtype=bool), 1, correlation)
    white_noise = np.random.default_rng(seed).normal(size=(system_count, trial_count))
    values = np.linalg.cholesky(covariance) @ white_noise + np.outer(strengths, genuine)

    subject_ids = [f"p{index}" for index in range(subject_count)]
    systems = tuple(ascii_uppercase[:system_count])
    columns = {
        "claimed": pd.Categorical.from_codes(claimed, subject_ids),
        "person": pd.Categorical.from_codes(probe_subject, subject_ids),
        "genuine": genuine,
        "group": pd.Categorical.from_codes(group, ["dev", "test"]),
    }
    columns |= dict(zip(systems, values, strict=True))
    return Scores(pd.DataFrame(columns), systems, corpus="simulated")
