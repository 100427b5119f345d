"""The sample-size explorer: how a paired comparison depends on the number of subjects."""

from dataclasses import astuple

import ipywidgets as widgets
import numpy as np

from workbench.errors import WorkbenchError
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.readout import Metric, Readout
from workbench.metrics import Difference
from workbench.plots import style
from workbench.plots.curves import describe_condition
from workbench.scores.scores import Scores
from workbench.utils.type_checks import report_wrong_types

_MIN_SUBJECT_COUNT = 8
_PERMUTATION_COUNT = 9
_SAMPLE_SIZE_COUNT = 9


def _compute_differences(trials: Scores, first: str, second: str) -> dict[int, Difference]:
    """Return the median EER difference over random subsets of subjects, by subset size."""
    claimed_indices, probe_indices, subject_count = trials.get_subject_codes()
    if subject_count <= _MIN_SUBJECT_COUNT:
        raise WorkbenchError(
            f"scores must have more than {_MIN_SUBJECT_COUNT} subjects, got {subject_count}"
        )
    rng = np.random.default_rng(0)
    # For each permutation, the rank from which both subjects of a trial are included.
    trial_ranks = []
    for _ in range(_PERMUTATION_COUNT):
        # The appended rank is that of index -1, an unknown subject.
        subject_ranks = np.append(rng.permutation(subject_count), 0)
        trial_ranks.append(np.maximum(subject_ranks[claimed_indices], subject_ranks[probe_indices]))

    def compute_median_difference(size: int) -> Difference:
        # With all subjects, every permutation selects the same trials.
        permutations = trial_ranks[:1] if size == subject_count else trial_ranks
        subsets = [trials.rows(ranks < size) for ranks in permutations]
        differences = [astuple(subset.difference(first, second)) for subset in subsets]
        return Difference(*np.median(differences, axis=0).tolist())

    sizes = np.linspace(_MIN_SUBJECT_COUNT, subject_count, _SAMPLE_SIZE_COUNT).round().astype(int)
    return {size: compute_median_difference(size) for size in np.unique(sizes).tolist()}


@report_wrong_types
def evidence(scores: Scores, first: str, second: str) -> Explorer:
    """Explore the paired difference of two systems' EERs against the number of subjects.

    The difference is the median over nine random permutations of the subjects, because a single
    subset can give any verdict.

    Parameters
    ----------
    scores : Scores
        The trials.
    first, second : str
        The systems.

    Returns
    -------
    Explorer
    """
    trials = scores.evaluation_trials
    differences = _compute_differences(trials, first, second)
    sizes = list(differences)
    rows = [[median.value, median.low, median.high] for median in differences.values()]
    estimates, lower_bounds, upper_bounds = 100 * np.array(rows).T

    canvas = Canvas(style.create_figure((6.8, 4.2)))
    ax = style.prepare_axes(canvas.figure.add_subplot())
    ax.fill_between(
        sizes, lower_bounds, upper_bounds, color=style.GENUINE_COLOUR, alpha=0.15, linewidth=0
    )
    ax.plot(sizes, estimates, color=style.GENUINE_COLOUR)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set(
        xlabel="Number of test subjects",
        ylabel=style.escape_label(f"{first} minus {second} (EER points)"),
    )
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    style.set_caption(
        ax,
        f"{scores.corpus}; {describe_condition(trials)}; band: 95% CI of a typical subset",
    )
    error_bar = canvas.add_animated(ax.plot([], [], "_-", color="black", markersize=10)[0])

    def draw_figure(values: ControlValues) -> Readout:
        size = values["people"]
        difference = differences[size]
        error_bar.set_data([size, size], [100 * difference.low, 100 * difference.high])
        return Readout(
            f"With {size} subjects, the EER of {first} against {second} is {difference!r}",
            metrics=[
                Metric(f"{100 * difference.value:+.1f}", f"EER points, {first} minus {second}"),
                Metric(difference.verdict, "verdict"),
            ],
        )

    slider = widgets.SelectionSlider(options=sizes, value=sizes[-1], description="Subjects")
    return Explorer(canvas, {"people": slider}, draw_figure)
