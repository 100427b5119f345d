"""Figures that extend the papers: recommended systems, channel mismatch and degraded modalities."""

from collections.abc import Iterable

import pandas as pd
from matplotlib.axes import Axes

from workbench import fusion, plots
from workbench.experiments.bundled_scores import (
    CHANNEL_EXPERIMENTS,
    DEGRADED_EXPERIMENT,
    SANDERSON_EXPERIMENT,
)
from workbench.fusion.fitting import FitFunction
from workbench.papers.recipes import Result, Study, load_or_compute_table, select_rate_columns
from workbench.papers.sanderson import FusionExperiment
from workbench.plots import style
from workbench.plots.maps import ROBUSTNESS_LEGEND
from workbench.scores.scores import Scores


def score_recommended_experts(
    study: Study, default_snr_db: Iterable[float], image: Iterable[str] = ()
) -> Scores:
    """Score the recommended experts in the study's noise and under the `image` degradations."""
    study.corpus.require_modalities("audio", "image")
    noise = study.noise or "white"
    snr_db = study.snr_db or default_snr_db
    return DEGRADED_EXPERIMENT.measure(study.corpus, noise=noise, snr_db=snr_db, image=image)


def _draw_fusion_panel(
    ax: Axes, scores: Scores, fit_rule: FitFunction, *, title: str
) -> pd.DataFrame:
    """Plot the EERs of the experts and of their fusion against the SNR; return the rates."""
    scores = scores.with_system("fused", fusion.fuse(scores, fit_rule))
    rates = scores.error_rates()
    plots.eer_vs_snr(scores, ax=ax, rates=rates)
    mean_eers = rates.groupby("system", sort=False)["eer"].mean()
    mean_text = ", ".join(f"{system} {eer:.1%}" for system, eer in mean_eers.items())
    trial_caption = style.get_caption(ax)
    style.set_caption(ax, f"{title}\nmean EER: {mean_text}\n{trial_caption}", width=80)
    return rates


def plot_recommended_systems(study: Study) -> Result:
    """Plot the first paper's experts and rule beside the recommended ones."""
    recommended_scores = score_recommended_experts(study, SANDERSON_EXPERIMENT.snr_db)
    paper_scores = FusionExperiment(study).scores
    figure = style.create_figure((11, 5))
    paper_ax, recommended_ax = figure.subplots(1, 2, sharey=True)
    paper_rates = _draw_fusion_panel(
        paper_ax,
        paper_scores,
        fusion.fit_adaptive,
        title="Sanderson & Paliwal, with their adaptive rule",
    )
    recommended_rates = _draw_fusion_panel(
        recommended_ax,
        recommended_scores,
        fusion.fit_two_sided,
        title="Recommended, with the two-sided rule",
    )
    paper_rates = paper_rates.assign(system="paper-" + paper_rates["system"])
    table = pd.concat(
        [select_rate_columns(recommended_rates), select_rate_columns(paper_rates)],
        ignore_index=True,
    )
    paper_ax.set_ylim(0, 105 * table["eer_high"].max())
    return study.create_result(
        figure,
        table,
        title="The first paper's systems, and the recommended ones",
        notes=["Rules were fitted on development trials."],
    )


def _compute_robustness_table(scores: Scores) -> pd.DataFrame:
    return fusion.robustness(scores).table


def plot_robustness_map(study: Study) -> Result:
    """Plot each fusion rule's EER over a grid of audio and image degradations."""
    scores = score_recommended_experts(study, DEGRADED_EXPERIMENT.snr_db, DEGRADED_EXPERIMENT.image)
    # The map reads its systems from the table, so the fused scores need not be cached.
    robustness_table = load_or_compute_table(_compute_robustness_table, scores)
    grid = fusion.Robustness(robustness_table, scores, scores.systems)
    figure = plots.robustness_map(grid, figure=style.create_figure())
    rates = select_rate_columns(grid.table, "image")
    table = rates.join(grid.table.drop(columns=rates.columns))
    notes = [
        ROBUSTNESS_LEGEND,
        "Each rule was fitted once, on the development trials of all conditions.",
    ]
    return study.create_result(
        figure, table, title="Fusion when either modality is degraded", notes=notes
    )


def plot_channel_mismatch(study: Study) -> Result:
    """Plot one EER heat map per modality, for probes that differ from the enrolment's channel."""
    score_sets = [
        CHANNEL_EXPERIMENTS[modality].measure(study.corpus) for modality in study.corpus.senses
    ]
    system_counts = [len(scores.systems) for scores in score_sets]
    figure = style.create_figure((8.6, 0.4 + sum(1.2 + 0.36 * count for count in system_counts)))
    axes = figure.subplots(len(score_sets), squeeze=False, height_ratios=system_counts)
    tables = []
    for ax, scores in zip(axes[:, 0], score_sets, strict=True):
        rates = scores.error_rates()
        plots.eer_map(scores, ax=ax, rates=rates)
        tables.append(
            select_rate_columns(rates.assign(condition=rates[scores.resolve_axis()]), "condition")
        )
    notes = [
        "Enrolment samples are unmodified; only the probes are degraded.",
        "The recommended speech expert trains on simulated rooms, microphones and telephones.",
    ]
    if "audio" in study.corpus.senses and "resemblyzer" not in score_sets[0].systems:
        notes.append("Install resemblyzer to add a pretrained encoder.")
    table = pd.concat(tables, ignore_index=True)
    title = "Mismatched rooms, microphones, telephones and head tilt"
    return study.create_result(figure, table, title=title, notes=notes)
