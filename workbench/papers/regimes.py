"""When and why fixed fusion degrades in noise, as Sanderson & Paliwal report that it does."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from workbench.experiments.bundled_scores import SPEECH_EXPERTS
from workbench.papers.recipes import Result, Study
from workbench.papers.sanderson import CHANGE_COLUMNS, PAPER_SPEECH_EXPERT, FusionExperiment
from workbench.plots import curves, diagnostics, style
from workbench.scores.evaluation import summary
from workbench.scores.evaluation.diagnostics import compute_score_statistics

RULES = ("fixed", "wark", "adaptive")
POST_HOC_NOTE = (
    f"The paper's own speech expert is {PAPER_SPEECH_EXPERT}. The other two were chosen after it "
    "showed no breakdown on VidTIMIT, and no more were tried."
)
_METHOD_NOTE = (
    "Top: the speech expert's raw scores, as the mean ± one standard deviation. Middle: "
    "each rule's EER minus the face EER. Bottom: its half total error rate (HTER) minus the face "
    "HTER, each at one threshold set on clean development trials. Bars are paired 95% intervals "
    "from a bootstrap by subject."
)
_ROW_LABELS = (
    "Speech score",
    "EER minus face EER\n(points)",
    "HTER minus face HTER,\nclean-speech threshold",
)
_LEADING_COLUMNS = ["speech_expert", "system", "snr_db", "eer", *CHANGE_COLUMNS]


def _tabulate_experiment(experiment: FusionExperiment) -> pd.DataFrame:
    """Return the EER, HTER and score statistics of each system at each SNR."""
    systems = ("face", "speech", *RULES)
    rates = experiment.compare_to_face(["speech", *RULES])
    statistics = pd.concat(
        [compute_score_statistics(experiment.scores, system) for system in systems]
    )
    statistics = statistics.filter(regex="_(mean|std)$").set_index(rates.index)
    threshold_rates = summary.compute_rates_at_clean_threshold(
        experiment.scores.only(*systems), "face"
    )
    return rates.join(threshold_rates).join(statistics)


def _draw_column(axes: Sequence[Axes], experiment: FusionExperiment, table: pd.DataFrame) -> None:
    """Draw one speech expert's panels: its scores, then the rules' EER and HTER differences."""
    diagnostics.opinions_vs_snr(experiment.scores, "speech", ax=axes[0])
    rule_rows = table[table["system"].isin(RULES)]
    for ax, column in zip(axes[1:], ("change", "hter_change"), strict=True):
        curves.plot_baseline_differences(ax, rule_rows, baseline="face", column=column)
    for ax in axes:
        ax.set_ylabel("")
        ax.tick_params(axis="x", labelsize=8)
    for ax in axes[:-1]:
        ax.set_xlabel("")
    axes[0].legend_ = None


def _describe_impostor_std(table: pd.DataFrame) -> str:
    """Describe the speech impostor scores' standard deviation, from clean to the lowest SNR."""
    stds = table[table["system"] == "speech"].sort_values("snr_db")["impostor_std"]
    noisy_std = stds.iloc[0]
    clean_std = stds.iloc[-1]
    trend = "falls" if noisy_std < clean_std else "rises"
    return f"impostor standard deviation {trend}, {clean_std:.2f} to {noisy_std:.2f}"


def _format_axes_grid(axes_grid: np.ndarray) -> None:
    """Label the rows, equalise the y limits within the lower rows, and add the legends."""
    for row, label in zip(axes_grid, _ROW_LABELS, strict=True):
        row[0].set_ylabel(label)
    for row in axes_grid[1:]:
        lower_limits, upper_limits = zip(*(ax.get_ylim() for ax in row), strict=True)
        for ax in row:
            ax.set_ylim(min(lower_limits), max(upper_limits))
    for ax, location in zip(axes_grid[:2, 0], ("lower right", "upper right"), strict=True):
        ax.legend(frameon=False, fontsize=8.5, loc=location, borderaxespad=0)


def plot_fusion_regimes(study: Study) -> Result:
    """Plot one column per speech expert: its scores in noise, and their effect on each rule."""
    figure = style.create_figure((11, 8.2))
    axes_grid = figure.subplots(3, len(SPEECH_EXPERTS))
    expert_tables = []
    expert_notes = []
    for axes, name in zip(axes_grid.T, SPEECH_EXPERTS, strict=True):
        experiment = FusionExperiment(study, RULES, speech_expert=name)
        expert_table = _tabulate_experiment(experiment).assign(speech_expert=name)
        _draw_column(axes, experiment, expert_table)
        heading = f"{name} (the paper's)" if name == PAPER_SPEECH_EXPERT else name
        std_note = _describe_impostor_std(expert_table)
        style.set_caption(axes[0], f"{heading}\n{std_note}", fontsize=8.5)
        expert_tables.append(expert_table)
        expert_notes.append(f"With {name}, {std_note}. {experiment.weights_note}")
    _format_axes_grid(axes_grid)

    table = pd.concat(expert_tables, ignore_index=True)
    counts = style.format_trial_counts(
        experiment.scores.corpus, **table.iloc[0].filter(style.COUNT_COLUMNS)
    )
    style.add_footnote(figure, f"{counts}; {table['noise'][0]} noise; paired 95% intervals")
    return study.create_result(
        figure,
        table[_LEADING_COLUMNS].join(table.drop(columns=_LEADING_COLUMNS)),
        title="When noisy speech makes fusion worse than the face alone",
        notes=[_METHOD_NOTE, POST_HOC_NOTE, *expert_notes, experiment.face_note],
    )
