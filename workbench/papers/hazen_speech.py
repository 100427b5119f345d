"""Hazen et al., Fig. 4: four speaker verification systems in a noise unseen in training."""

from math import ceil, inf

from matplotlib.axes import Axes

from workbench.errors import NotPossible
from workbench.experiments.sweep import run
from workbench.experts import robust_systems
from workbench.experts.speech import select_analysis_rate_hz
from workbench.experts.union import LEVELS
from workbench.papers.recipes import Result, Study, select_rate_columns
from workbench.plots import curves, style
from workbench.scores.scores import Scores

PAPER_EERS = {"baseline-clean": 0.302, "baseline-multi": 0.224, "pum": 0.172, "uc": 0.141}
DEFAULT_NOISE = "pink"
DEFAULT_SNR_DB = (5.0,)


def compute_robust_scores(study: Study) -> Scores:
    """Score the four systems on clean speech and in the study's noise: by default, pink at 5 dB."""
    corpus = study.corpus
    corpus.require_modalities("audio")
    client_count = min(len(fold.clients) for fold in corpus.protocol.folds)
    if client_count < 2:
        raise NotPossible(
            f"corpus {corpus.name} has too few clients for a background model: "
            f"expected at least 2 per fold, got {client_count}"
        )
    systems = robust_systems(rate_hz=select_analysis_rate_hz(corpus.samples))
    noise = study.noise or DEFAULT_NOISE
    snr_db = study.snr_db or DEFAULT_SNR_DB
    return run(corpus, systems, noise=noise, snr_db=snr_db, qualities={})


def _describe_setup(scores: Scores) -> str:
    """Return the caption's note on the model types, and on the differences from the paper."""
    hmm_fraction = scores.table["uc_hmm"].mean()
    if hmm_fraction == 0:
        models = "GMMs, since no phrase is repeated"
    elif hmm_fraction < 1:
        models = f"HMMs score {hmm_fraction:.0%} of the trials, GMMs the rest"
    else:
        models = "HMMs"
    note = (
        f"Models: {models}. The paper's corpus differs: 48 users of a handheld device "
        "enrolled a phrase in an office, and were tested beside a street on another microphone."
    )
    if scores["noise"][0] == LEVELS[-1].noise:
        note += " baseline-multi and uc are trained on this noise type."
    return note


def _draw_det_panel(ax: Axes, trials: Scores) -> None:
    """Draw the DET curves of one SNR, with the paper's EERs appended to the legend."""
    curves.det(trials, bands=True, ax=ax)
    markers, _ = ax.get_legend_handles_labels()
    for marker, paper_eer in zip(markers, PAPER_EERS.values(), strict=True):
        marker.set_label(f"{marker.get_label()}; the paper: {paper_eer:.1%}")
    style.add_legend(ax)
    trial_counts = curves.format_trial_caption(trials, trials.systems)
    style.set_caption(
        ax, f"{trial_counts}; {curves.format_interval_note(has_bands=True)}", width=72
    )


def plot_robust_det_curves(study: Study) -> Result:
    """Plot DET curves at each SNR, with the paper's EERs. The table also has the clean rates."""
    scores = compute_robust_scores(study).evaluation_trials
    snr_levels = list(dict.fromkeys(study.snr_db or DEFAULT_SNR_DB))
    column_count = min(len(snr_levels), 3)
    row_count = ceil(len(snr_levels) / column_count)
    figure = style.create_figure((5.8 * column_count, 6.6 * row_count))
    for number, snr_db in enumerate(snr_levels, 1):
        ax = figure.add_subplot(row_count, column_count, number)
        _draw_det_panel(ax, scores.where(snr_db=snr_db))
    table = select_rate_columns(scores.error_rates())
    paper_eers = table["system"].map(PAPER_EERS).astype(float).where(table["snr_db"] < inf)
    return study.create_result(
        figure,
        table.assign(paper_eer=paper_eers),
        title="Speech in noise unseen in training (Hazen et al., Fig. 4)",
        notes=[_describe_setup(scores.where(snr_db=snr_levels[-1]))],
    )
