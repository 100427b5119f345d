"""The fusion explorer's text: error rates, the significance verdict, and the figure's captions."""

from typing import Any

from workbench.explore.framework.readout import Metric, Readout
from workbench.explore.fusion_explorer.model import FUSED
from workbench.explore.fusion_explorer.state import (
    GENUINE_COLOUR,
    IMPOSTOR_COLOUR,
    PINNED,
    FusionState,
    assign_colours,
)
from workbench.metrics import Difference
from workbench.plots import style
from workbench.plots.curves import describe_condition

_MAX_DISPLAYED_EXPERTS = 3
_GROUP_NAMES = {"dev": "development", "test": "test"}


def find_loss_levels(state: FusionState) -> list[Any]:
    """Return the levels at which the paired interval against the best expert is above 0."""
    trials = state.trials
    metrics = state.current.metrics
    return [
        level
        for level, best_eer in zip(trials.level_indices, trials.best_expert_eers, strict=True)
        if metrics.eers[level] > best_eer and metrics.compare_to_best_expert(level).low > 0
    ]


def _format_eer(state: FusionState, name: str, eer: float) -> str:
    """Return a system's name and EER, with an expert's number of missing scores."""
    text = f"{name} {eer:.1%}"
    trials = state.trials
    if name not in trials.expert_metrics:
        return text
    missing_count = trials.expert_metrics[name].is_missing[trials.level_indices[state.level]].sum()
    return f"{text} ({missing_count:,} unscored, counted as rejected)" if missing_count else text


def create_rate_readout(state: FusionState) -> Readout:
    """Return the error rates, which are fast to compute because they need no bootstrap."""
    trials = state.trials
    eers = {name: result.metrics.eers[state.level] for name, result in state.results.items()}
    eers |= {name: metrics.eers[state.level] for name, metrics in trials.expert_metrics.items()}
    fa, fr = state.current.metrics.get_curve(state.level).rates(state.threshold)
    eer_list = ", ".join(_format_eer(state, name, eer) for name, eer in eers.items())
    text = f"EER: {eer_list}. At the threshold: FA {fa:.1%}, FR {fr:.1%}"

    colours = assign_colours(trials.systems)
    best_experts = sorted(trials.systems, key=lambda name: eers[name])[:_MAX_DISPLAYED_EXPERTS]
    displayed_metrics = [
        Metric(f"{eer:.1%}", f"EER, {name}" if name == FUSED else name, colours[name])
        for name, eer in eers.items()
        if name in (FUSED, PINNED, *best_experts)
    ]
    displayed_metrics.append(Metric(f"{fa:.1%}", "FA rate", IMPOSTOR_COLOUR))
    displayed_metrics.append(Metric(f"{fr:.1%}", "FR rate", GENUINE_COLOUR))

    attack_count, acceptance_rate = trials.compute_attack_acceptance(
        state.current.rule, state.level, state.threshold
    )
    if attack_count:
        text += f", and {acceptance_rate:.1%} of {attack_count:,} attacks accepted"
        displayed_metrics.append(Metric(f"{acceptance_rate:.1%}", "attacks accepted"))
    return Readout(f"{text}.", displayed_metrics)


def _format_difference(difference: Difference) -> str:
    digit_count = 1 if difference.high - difference.low > 0.005 else 2
    estimate, low, high = (
        f"{100 * value:+.{digit_count}f}"
        for value in (difference.value, difference.low, difference.high)
    )
    return f"{estimate} points (95% CI {low} to {high})"


def _format_verdict(difference: Difference, best_expert: str) -> str:
    interval = _format_difference(difference)
    match difference.verdict:
        case "lower":
            return f"Fusion helps. Significantly better than {best_expert}: {interval}."
        case "higher":
            return f"Catastrophic, worse than {best_expert}: {interval}."
    return f"Too close to tell from {best_expert} alone: {interval}."


def describe_fitting(state: FusionState, *, is_manual: bool) -> str:
    if is_manual:
        return "Tuned manually on these trials, so optimistically biased. Fit uses separate trials."
    has_dev = state.trials.model.scores.has_dev
    method = "Fitted on development trials" if has_dev else "Cross-validated"
    return f"{method}, as in the tables. Manual tuning on these trials is optimistically biased."


def create_full_readout(state: FusionState, *, is_manual: bool, pinned_description: str) -> Readout:
    """Return the error rates and the paired tests against the best expert and the pinned rule."""
    metrics = state.current.metrics
    difference = metrics.compare_to_best_expert(state.level)
    summary = _format_verdict(difference, state.trials.best_experts[state.level])
    rate_readout = create_rate_readout(state)
    lines = [rate_readout.text, summary]
    if state.pinned:
        pinned_difference = metrics.compare_to_system(state.pinned.metrics, state.level)
        note = (
            f"Against the pinned rule ({pinned_description}): {pinned_difference.verdict}, "
            f"{_format_difference(pinned_difference)}."
        )
        lines.append(note)
    else:
        note = describe_fitting(state, is_manual=is_manual)
    exclusions = [f"{reason}." for reason in state.trials.model.exclusion_reasons.values()]
    return Readout(
        "\n".join([*lines, *exclusions]),
        metrics=rate_readout.metrics,
        summary=summary,
        note=" ".join([note, *exclusions]),
        is_loss=difference.low > 0,
    )


def format_trial_caption(state: FusionState, *, is_anonymous: bool = False) -> str:
    """Return a caption with the corpus, the trial counts, the filters and the condition.

    If `is_anonymous`, it omits a metadata value that selects one subject, which may be a name.
    """
    trials = state.trials
    indices = trials.class_indices[state.level]
    level_trials = trials.get_level_trials(state.level)
    counts = style.format_trial_counts(
        level_trials.corpus,
        len(indices.genuine),
        len(indices.impostor),
        n_genuine_distinct=level_trials.count_distinct_trials(level_trials.genuine),
    )
    partition = f"{_GROUP_NAMES.get(trials.filters.get('group', ''), 'all')} trials"
    if "split" in trials.filters:
        partition += f" of split {trials.filters['split']}"
    condition = describe_condition(trials.bona_fide.rows(indices.genuine[:1]))
    subgroups = [
        f"{column}: {value}"
        for column, value in trials.filters.items()
        if column in trials.model.scores.details
    ]
    table = trials.bona_fide.table
    if is_anonymous and subgroups and "claimed" in table and table["claimed"].nunique() == 1:
        subgroups = ["one claimed subject"]
    return "; ".join(filter(None, [counts, partition, condition, *subgroups]))


def format_rule_caption(state: FusionState, rule_description: str, *, is_manual: bool) -> str:
    """Return a caption with the rule, the origin of its parameters, and the threshold."""
    origin = "manual" if is_manual else "fitted"
    caption = f"{rule_description} ({origin}); threshold {state.threshold:.3g}"
    split_count = len(state.trials.split_indices[state.level])
    if split_count > 1:
        caption += f"; curves average {split_count} splits, the ring pools them"
    return caption
