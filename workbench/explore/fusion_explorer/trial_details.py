"""The details of one trial: its subjects, its scores and, given the corpus, its recordings."""

import re
from dataclasses import replace
from io import BytesIO
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
from PIL import Image

from workbench.corpora.conditions.condition import NOISE_NAMES, Condition
from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.explore.framework.player import AudioPlayer
from workbench.explore.framework.widgets import add_style, create_text
from workbench.explore.fusion_explorer.state import FusionState
from workbench.scores.table import CLEAN_LEVELS

_ERRORS_PER_CLASS = 5
_PLAYBACK_RATE_HZ = 16000
# A channel that names a file: a path, or a room whose argument is not a reverberation time.
_CHANNEL_FILE_PATTERN = re.compile(r"[/\\]|room:(?![\d.]+(\+|$))")


def _get_first_id(trial: pd.Series, *columns: str) -> str:
    """Return the value of the first of `columns` that exists and is not NaN, or else ""."""
    ids = (str(trial.get(column, "nan")) for column in columns)
    return next((value for value in ids if value != "nan"), "")


def _format_trial_label(trial: pd.Series, trial_index: int) -> str:
    claimed_id = _get_first_id(trial, "claimed", "model")
    if not claimed_id:
        return f"trial {trial_index + 1:,}"
    return f"{_get_first_id(trial, 'person', 'probe') or 'unknown'} as {claimed_id}"


def _label_worst_errors(
    table: pd.DataFrame, error_indices: np.ndarray, sort_keys: np.ndarray
) -> dict[str, int]:
    """Return the row index by label of the errors with the lowest `sort_keys`, one per label."""
    order = np.argsort(sort_keys, kind="stable")[: 4 * _ERRORS_PER_CLASS]
    indices_by_label: dict[str, int] = {}
    for index in error_indices[order].tolist():
        indices_by_label.setdefault(_format_trial_label(table.iloc[index], index), index)
    return dict(list(indices_by_label.items())[:_ERRORS_PER_CLASS])


def list_worst_errors(state: FusionState) -> list[tuple[str, int]]:
    """Return (label, row index) for the worst errors of each class, and for the inspected trial."""
    table = state.trials.bona_fide.table
    scores = state.current.metrics.scores
    genuine, impostor = state.trials.class_indices[state.level]
    false_rejections = genuine[scores[genuine] < state.threshold]
    false_acceptances = impostor[scores[impostor] >= state.threshold]
    worst_errors = {
        "FR": _label_worst_errors(table, false_rejections, scores[false_rejections]),
        "FA": _label_worst_errors(table, false_acceptances, -scores[false_acceptances]),
    }
    labels = {
        index: f"{error_type}: {label}"
        for error_type, indices_by_label in worst_errors.items()
        for label, index in indices_by_label.items()
    }
    if state.trial_index is not None:
        label = _format_trial_label(table.iloc[state.trial_index], state.trial_index)
        labels.setdefault(state.trial_index, label)
    return [(label, index) for index, label in labels.items()]


def describe_trial(state: FusionState, trial_index: int) -> str:
    """Return a trial's decision on the first line, and its scores on the following lines."""
    trials = state.trials
    trial = trials.bona_fide.table.iloc[trial_index]
    fused_score = state.current.metrics.scores[trial_index]
    is_accepted = fused_score >= state.threshold
    correctness = "correctly" if is_accepted == trial["genuine"] else "falsely"
    decision = "accepted" if is_accepted else "rejected"
    lines = [f"{_format_trial_label(trial, trial_index)}: {correctness} {decision}"]
    if "probe" in trial:
        lines.append(f"probe {trial['probe']}")
    normalised_scores = trials.get_normalised_scores(state.sigmoid_shape)[:, trial_index]
    for system, normalised in zip(trials.systems, normalised_scores, strict=True):
        if np.isnan(normalised):
            lines.append(f"{system}: no score")
        else:
            lines.append(f"{system}: normalised score {normalised:.2f} (raw {trial[system]:.3g})")
    lines.append(f"fused: {fused_score:.3g}, threshold {state.threshold:.3g}")
    return "\n".join(lines)


def _reconstruct_condition(trial: pd.Series) -> tuple[Condition, list[str]]:
    """Return the trial's condition without user-defined files and functions, and their names."""
    noise = str(trial.get("noise", "white"))
    snr_db = float(trial.get("snr_db", np.inf))
    channel = str(trial.get("condition", CLEAN_LEVELS["condition"]))
    image = str(trial.get("image", CLEAN_LEVELS["image"]))
    # Each degradation's name, whether it may be built in, and its fields of `Condition`.
    degradations: list[tuple[str, bool, dict[str, Any]]] = []
    if snr_db != np.inf:
        degradations.append((noise, noise in NOISE_NAMES, {"noise": noise, "snr_db": snr_db}))
    degradations.append((channel, not _CHANNEL_FILE_PATTERN.search(channel), {"channel": channel}))
    degradations.append((image, True, {"image": image}))

    condition = Condition(seed=int(trial.get("noise_seed", 0)))
    omitted_names = []
    for name, may_be_built_in, fields in degradations:
        if not may_be_built_in:
            omitted_names.append(name)
            continue
        try:
            condition = replace(condition, **fields)
        except WorkbenchError:
            omitted_names.append(name)
    return condition, omitted_names


def _create_thumbnail(sample: Sample, caption: str) -> widgets.VBox:
    image = Image.fromarray(sample.frames(limit=1, colour=True).images[0])
    image.thumbnail((280, 240))
    buffer = BytesIO()
    image.save(buffer, "jpeg")
    layout = {"height": "110px", "max_width": "135px", "object_fit": "contain"}
    image_widget = widgets.Image(value=buffer.getvalue(), format="jpeg", layout=layout)
    return widgets.VBox([image_widget, create_text(caption, "hint")])


def _find_enrolment_image(corpus: Corpus, trial: pd.Series) -> Sample | None:
    if corpus.trial_list:
        sample_ids = corpus.trial_list.enrolments.get(str(trial.get("model")), ())
        samples = [corpus[sample_id] for sample_id in sample_ids]
    else:
        enrolment = (sample for fold in corpus.protocol.folds for sample in fold.enrolment)
        samples = [sample for sample in enrolment if sample.person == trial.get("claimed")]
    matches = (sample for sample in samples if sample.frame_paths)
    return next(matches, None)


def _load_media_widgets(trial: pd.Series, corpus: Corpus) -> list[widgets.Widget]:
    condition, omitted_names = _reconstruct_condition(trial)
    probe = corpus[str(trial.get("probe"))].under(condition)
    claimed_id = trial.get("claimed")
    enrolment_sample = _find_enrolment_image(corpus, trial)
    thumbnails = []
    if probe.frame_paths:
        thumbnails.append(_create_thumbnail(probe, "probe"))
    if enrolment_sample is not None:
        thumbnails.append(_create_thumbnail(enrolment_sample, f"{claimed_id}, enrolled"))
    children = [add_style(widgets.Box(thumbnails), "row")]
    if probe.audio_path:
        player = AudioPlayer()
        player.load_signal(probe.audio(rate_hz=_PLAYBACK_RATE_HZ), rate_hz=_PLAYBACK_RATE_HZ)
        children.append(player.widget)
    if omitted_names:
        hint = f"Not applied (user-defined): {' and '.join(omitted_names)}."
        children.append(create_text(hint, "hint"))
    return children


def create_media_widgets(trial: pd.Series, corpus: Corpus | None) -> list[widgets.Widget]:
    """Return widgets with the trial's images and audio, or a hint if they are unavailable."""
    if corpus is None:
        return [create_text("Pass corpus= to show the audio and images.", "hint")]
    try:
        return _load_media_widgets(trial, corpus)
    except WorkbenchError as error:
        return [create_text(f"No recordings: {error}", "hint")]
