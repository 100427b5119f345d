"""Hazen et al., Figs. 1 and 3 and Tables 1 to 3: faces, lips and their fusion with speech."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench import experts
from workbench.errors import NotPossible
from workbench.experiments import audio_visual
from workbench.experts.face_crops import train_detector
from workbench.experts.lips import LIP_FEATURE_TYPES
from workbench.features.components import COMPONENTS, RECOGNITION_COMPONENTS
from workbench.features.face.alignment import (
    Window,
    align,
    make_face_to_image_matrix,
    transform_points,
)
from workbench.features.face.detection import locate
from workbench.papers.recipes import Result, Study, select_rate_columns
from workbench.plots import curves, faces, identification, style
from workbench.scores.evaluation.identification import identification_error
from workbench.scores.scores import Scores

LOGIN_SYSTEMS = ("face", "speech", "fused")
LIP_DIMENSIONS = (48, 96, 192)
HANDHELD_DEGRADATION = "handheld:30"

# Table 1, in the order of LOGIN_SYSTEMS.
PAPER_LOGIN_EERS = {"forced": (0.0487, 0.0166, 0.0066), "conservative": (0.0257, 0.0163, 0.0015)}
PAPER_REJECTION_RATES = {"forced": 0.0, "conservative": 0.12}
# Table 2, in the order of LIP_DIMENSIONS.
PAPER_LIP_ERRORS = {
    "static": (0.060, 0.036, 0.041),
    "dynamic": (0.066, 0.077, 0.178),
    "both": (0.021, 0.021, np.nan),
}
# Table 3.
PAPER_AUDIO_VISUAL_ERRORS = {"speech": 0.012, "lips": 0.021, "fused": 0.0027}

_HANDHELD_CORPUS_NOTE = (
    "The paper's corpus differs: 35 users of a handheld computer in changing rooms and light, "
    "each enrolled on 100 snapshots and 64 prompted phrases."
)
_AV_TIMIT_NOTE = "The paper's corpus differs: 221 real faces, enrolled and tested in one session."
_ERROR_COLUMNS = ["error", "error_low", "error_high", "paper_error"]
_CLOSE_UP_WINDOW = Window(300, 260, 3.1, (0.0, 0.45))


def plot_face_components(study: Study) -> Result:
    """Draw the 14 components on the first accepted face outside the detector's training set."""
    study.corpus.require_modalities("image")
    fold = study.corpus.protocol.folds[0]
    detector = train_detector(fold.enrolment)
    image_probes = [probe for probe in fold.probes if "image" in probe.senses]
    for sample in sorted(image_probes, key=lambda probe: probe.person in fold.clients):
        image = sample.frames(limit=1).images[0]
        face = locate(image, locator=detector, forced=True)
        if face.confidence > 0:
            break

    figure = style.create_figure((6.4, 4.8))
    frame_ax, close_up_ax = figure.subplots(1, 2)
    faces.draw_image(image, ax=frame_ax)
    caption = f"{study.corpus.label}: {sample.id}"
    if sample.person not in fold.clients:
        caption += ", who was not among its training images"
    style.set_caption(frame_ax, caption, width=48)
    faces.components(align(image, face.eyes, _CLOSE_UP_WINDOW), detector, ax=close_up_ax)

    x, y = transform_points(
        detector.locate_components(image, face.eyes), make_face_to_image_matrix(face.eyes)
    ).T
    table = pd.DataFrame({"component": list(COMPONENTS), "x": x.round(1), "y": y.round(1)})
    table["identifies"] = table["component"].isin(RECOGNITION_COMPONENTS)
    return study.create_result(
        figure,
        table,
        title="Face components (Hazen et al., Fig. 1)",
        notes=["The paper does not list its 14 components, so ours are reconstructed."],
    )


def compute_login_scores(study: Study, image: str = "clean") -> Scores:
    """Score the `LOGIN_SYSTEMS` under forced detection, with the degradation `image` on probes."""
    study.corpus.require_modalities("audio", "image")
    study.require_dev_trials()
    return audio_visual.compute_login_scores(study.corpus, image=image).only(*LOGIN_SYSTEMS)


def apply_conservative_detection(scores: Scores) -> tuple[Scores, float]:
    """Return the trials whose face the detector accepts, and the fraction of images rejected."""
    accepted_trials, rejection_rate = audio_visual.conservative(scores)
    if len(np.unique(accepted_trials.genuine)) < 2:
        raise NotPossible(
            f"conservative detection rejects {rejection_rate:.0%} of the images; "
            "an EER requires that both genuine and impostor trials remain"
        )
    return accepted_trials, rejection_rate


def _find_det_vertices(scores: Scores, system: str) -> pd.DataFrame:
    """Return the points at which the DET curve of `system` changes direction."""
    fa, fr = scores.det(system).corners
    is_collinear = (fa[:-2] == fa[2:]) | (fr[:-2] == fr[2:])
    points = pd.DataFrame({"system": system, "false_acceptance": fa, "false_rejection": fr})
    return points[~np.pad(is_collinear, 1)]


def plot_login_det_curves(study: Study) -> Result:
    """Plot DET curves against unenrolled impostors, under conservative detection."""
    scores, rejection_rate = apply_conservative_detection(compute_login_scores(study))
    figure = style.create_figure((5.8, 6.4))
    ax = curves.det(scores, bands=True, ax=figure.add_subplot())
    caption_parts = [
        curves.format_trial_caption(scores, scores.systems),
        curves.format_interval_note(has_bands=True),
        f"{rejection_rate:.1%} of images rejected",
    ]
    style.set_caption(ax, "; ".join(caption_parts), width=72)

    paper_eers = dict(zip(LOGIN_SYSTEMS, PAPER_LOGIN_EERS["conservative"], strict=True))
    vertices = pd.concat(
        _find_det_vertices(scores, system).assign(paper_eer=eer)
        for system, eer in paper_eers.items()
    )
    table = select_rate_columns(scores.error_rates()).merge(vertices, on="system")
    paper_eer_text = ", ".join(f"{system} {eer:.2%}" for system, eer in paper_eers.items())
    return study.create_result(
        figure,
        table,
        title="Login error rates (Hazen et al., Fig. 3)",
        notes=[f"The paper's EERs: {paper_eer_text}.", _HANDHELD_CORPUS_NOTE],
    )


def _tabulate_login_rates(scores: Scores, detection: str, rejection_rate: float) -> pd.DataFrame:
    return select_rate_columns(scores.error_rates()).assign(
        detection=detection,
        rejected=rejection_rate,
        paper_eer=PAPER_LOGIN_EERS[detection],
        paper_rejected=PAPER_REJECTION_RATES[detection],
    )


def _build_detection_table(
    study: Study, *, image: str, title: str, notes: Sequence[str] = ()
) -> Result:
    """Tabulate the EERs of the `LOGIN_SYSTEMS` under forced and conservative detection."""
    scores = compute_login_scores(study, image)
    accepted_trials, rejection_rate = apply_conservative_detection(scores)
    forced_rates = _tabulate_login_rates(scores, "forced", 0.0)
    conservative_rates = _tabulate_login_rates(accepted_trials, "conservative", rejection_rate)
    table = pd.concat([forced_rates, conservative_rates], ignore_index=True)

    figure = style.create_figure((7.2, 4.6))
    labels = list(table["system"].astype(str) + ", " + table["detection"])
    rates = table[["eer", "eer_low", "eer_high", "paper_eer"]]
    ax = identification.plot_paper_comparison(labels, rates, ax=figure.add_subplot())
    ax.set_xlabel("EER (%)")
    trial_counts = style.format_trial_counts(
        scores.corpus, **table.iloc[0].filter(style.COUNT_COLUMNS)
    )
    if image != "clean":
        trial_counts += "; simulated degradations"
    rejection_note = f"Conservative detection rejects {rejection_rate:.1%} (the paper: 12%)."
    style.set_caption(ax, f"{trial_counts}. {rejection_note}", width=72)
    all_notes = [rejection_note, *notes, _HANDHELD_CORPUS_NOTE]
    return study.create_result(figure, table, title=title, notes=all_notes)


def build_verification_table(study: Study) -> Result:
    """Build Table 1 on the corpus's unmodified images."""
    title = "Forced and conservative detection (Hazen et al., Table 1)"
    return _build_detection_table(study, image="clean", title=title)


def build_handheld_table(study: Study) -> Result:
    """Build Table 1 on degraded probe images, because the detector rejects no studio clip."""
    title = "Hazen et al., Table 1, with simulated handheld images"
    note = (
        f"The degradations are simulated ({HANDHELD_DEGRADATION}, seed 0): each of occlusion, "
        "shadow, blur, dim light and JPEG is applied to 30% of the probes, at a random level. "
        "The enrolment samples and the audio are unmodified."
    )
    return _build_detection_table(study, image=HANDHELD_DEGRADATION, title=title, notes=[note])


def build_lip_table(study: Study) -> Result:
    """Build Table 2: identification errors of static and dynamic eigenlips by dimension count."""
    study.corpus.require_modalities("image")
    rows = [
        {
            "system": f"{feature_type} {dimension_count}",
            "features": feature_type,
            "dimensions": dimension_count,
            "paper_error": paper_error,
        }
        for feature_type in LIP_FEATURE_TYPES
        for dimension_count, paper_error in zip(
            LIP_DIMENSIONS, PAPER_LIP_ERRORS[feature_type], strict=True
        )
    ]
    table = pd.DataFrame(rows).set_index("system")
    systems = {
        str(name): experts.eigenlips(row["features"], components=int(row["dimensions"]))
        for name, row in table.iterrows()
    }
    # Dynamic features run first, so that a corpus without video fails early.
    scores = audio_visual.compute_identification_scores(
        study.corpus, dict(reversed(systems.items()))
    )
    errors = pd.DataFrame([identification_error(scores, name) for name in systems], table.index)
    table = table.join(errors).reset_index()

    figure = style.create_figure((7.2, 5.2))
    labels = [name.replace("both", "static + dynamic, each") for name in systems]
    ax = figure.add_subplot()
    identification.plot_paper_comparison(labels, table[_ERROR_COLUMNS], ax=ax)
    ax.set_xlabel("Identification error (%)")
    style.set_caption(ax, f"{scores.corpus}: {table['n_probes'][0]} probes", width=72)
    title = "Identification by lips (Hazen et al., Table 2)"
    return study.create_result(figure, table, title=title, notes=[_AV_TIMIT_NOTE])


def compute_audio_visual_scores(study: Study) -> Scores:
    """Score the ``speech`` and ``lips`` experts on closed-set identification trials."""
    study.corpus.require_modalities("audio", "image")
    scores = audio_visual.compute_identification_scores(
        study.corpus, {"lips": experts.eigenlips(), "speech": experts.gmm_ubm()}
    )
    if not scores.has_dev:
        raise NotPossible(
            f"corpus {study.corpus.name} has no development probes, "
            "which are required to select the audio weight"
        )
    return scores.only("speech", "lips")


def build_audio_visual_table(study: Study) -> Result:
    """Build Table 3: identification errors of speech, lips and their fusion by audio weight."""
    scores = compute_audio_visual_scores(study)
    sweep = audio_visual.sweep_weights(scores)
    fused_errors = sweep.probes.summarise_error(sweep.selected_weight_errors)
    system_errors = pd.DataFrame(
        [
            {"system": "speech", "audio_weight": 1.0} | identification_error(scores, "speech"),
            {"system": "lips", "audio_weight": 0.0} | identification_error(scores, "lips"),
            {"system": "fused", "audio_weight": np.mean(sweep.selected_weights)} | fused_errors,
        ]
    ).assign(paper_error=list(PAPER_AUDIO_VISUAL_ERRORS.values()))
    sweep_errors = pd.DataFrame(map(sweep.probes.summarise_error, sweep.probe_errors))
    sweep_errors = sweep_errors.assign(system="sweep", audio_weight=sweep.weights)

    figure = style.create_figure((7.2, 6.8))
    grid_spec = figure.add_gridspec(2, 1, height_ratios=(1, 1.15))
    table_ax = figure.add_subfigure(grid_spec[0, 0]).add_subplot()
    sweep_ax = figure.add_subfigure(grid_spec[1, 0]).add_subplot()
    labels = list(PAPER_AUDIO_VISUAL_ERRORS)
    identification.plot_paper_comparison(labels, system_errors[_ERROR_COLUMNS], ax=table_ax)
    table_ax.set_xlabel("Identification error (%)")
    style.set_caption(table_ax, f"{scores.corpus}: {len(sweep.selected_weight_errors)} probes")
    identification.plot_error_vs_weight(
        sweep.weights, sweep.compute_error_rates(), sweep.selected_weights, ax=sweep_ax
    )
    note = "Our scores are standardised. The paper, on raw scores: at most 0.54% from 0.80 to 0.98."
    return study.create_result(
        figure,
        pd.concat([system_errors, sweep_errors], ignore_index=True),
        title="Identification by speech and lips (Hazen et al., Table 3)",
        notes=[note, _AV_TIMIT_NOTE],
    )
