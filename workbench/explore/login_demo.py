"""The login explorer: genuine, impostor and replayed attempts, in clean or degraded conditions."""

import math
from textwrap import fill

import ipywidgets as widgets
from matplotlib.axes import Axes

from workbench.corpora.conditions.condition import Condition
from workbench.errors import WorkbenchError
from workbench.experts.asr import login_grammar, sphinx
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.readout import Metric, Readout
from workbench.explore.framework.widgets import SnrSlider, set_visible
from workbench.plots import faces, style
from workbench.utils.type_checks import report_wrong_types
from workbench.verification.login import Decision, Gate

_SNR_LEVELS_DB = (math.inf, 30, 20, 10, 5, 0)
_IMAGE_CONDITIONS = {
    "clean": "clean",
    "blurred": "blur:10",
    "dark": "dark:7",
    "covered": "occlusion:45",
}


def _plot_decision(ax: Axes, decision: Decision, *, threshold: float, colour: str) -> None:
    """Plot the fused score against `threshold`, or list the failed checks if there is no score."""
    ax.axvline(threshold, color="black", linestyle="--")
    ax.text(threshold, 0.85, " threshold")
    ax.set(ylim=(-1, 1), yticks=[], xlabel="Fused score (standard deviations)")
    ax.set_xlim(min(-2, decision.score), max(5, threshold + 2, decision.score))
    if not math.isnan(decision.score):
        ax.barh(0, decision.score, color=colour)
        return
    reasons = [
        fill(f"{check.name}: {check.reason}", 36)
        for check in decision.checks
        if check.passed is False
    ]
    ax.text(
        0.5,
        0.5,
        style.escape_label("\n".join(["No fused score", *reasons])),
        color=colour,
        transform=ax.transAxes,
        ha="center",
        va="center",
        backgroundcolor="white",
    )


@report_wrong_types
def login(gate: Gate) -> Explorer:
    """Explore the decision of `gate`, and its reasons, for each held-out clip.

    If there is no speech recogniser, or no clip contains a spoken prompt, the claimed identity is
    selected from a menu and labelled as typed.

    Parameters
    ----------
    gate : Gate
        From `workbench.login`.

    Returns
    -------
    Explorer
    """
    clips = [sample for sample in gate.unseen if len(sample.senses) == 2]
    if not clips:
        raise WorkbenchError(
            f"gate must have a held-out sample with both audio and video; {gate.corpus} has none"
        )
    prompted_clips = [sample for sample in clips if login_grammar.extract_prompt(sample.text)]
    uses_recogniser = bool(prompted_clips) and sphinx.has_recogniser()
    clips_by_label = {}
    for sample in sorted(prompted_clips or clips, key=lambda clip: clip.person not in gate.names):
        label = sample.id if sample.person in gate.names else f"{sample.id} (stranger)"
        clips_by_label[label] = sample
    claim_options = [(f"typed: {name}", name) for name in gate.names]
    if uses_recogniser:
        claim_options.insert(0, ("the spoken name", ""))
    canvas = Canvas(style.create_figure((6.8, 3.8)))

    def draw_figure(values: ControlValues) -> Readout:
        condition = Condition("white", values["snr_db"], image=values["image"])
        sample = clips_by_label[values["clip"]].under(condition)
        prompt = None
        if uses_recogniser:
            prompt = (
                gate.prompt() if values["replay"] else login_grammar.extract_prompt(sample.text)
            )
        decision = gate.attempt(sample, prompt=prompt, claim=values["claim"] or None)
        colour = style.GENUINE_COLOUR if decision.accepted else style.IMPOSTOR_COLOUR

        canvas.clear()
        image_ax, score_ax = canvas.figure.subplots(1, 2, width_ratios=(1, 2))
        faces.draw_image(sample.frames(limit=1).images[0], ax=image_ax)
        style.set_caption(image_ax, gate.corpus, width=30)
        _plot_decision(
            style.prepare_axes(score_ax), decision, threshold=gate.threshold, colour=colour
        )

        text = repr(decision)
        if not sphinx.has_recogniser():
            text += f"\n{sphinx.MISSING_RECOGNISER_MESSAGE}"
        return Readout(
            text, metrics=[Metric(decision.verdict, "", colour)], summary=text.split("\n", 1)[1]
        )

    def update_claim(changed_control: str) -> None:
        """Set a typed claim to the new clip's subject, if that subject is enrolled."""
        subject = clips_by_label[controls["clip"].value].person
        if changed_control == "clip" and controls["claim"].value and subject in gate.names:
            controls["claim"].value = subject

    controls = {
        "clip": widgets.Dropdown(options=list(clips_by_label), description="Clip"),
        "claim": widgets.Dropdown(options=claim_options, description="Claimed identity"),
        "snr_db": SnrSlider(_SNR_LEVELS_DB, description="White noise"),
        "image": widgets.Dropdown(options=_IMAGE_CONDITIONS, description="Image"),
        "replay": widgets.Checkbox(description="New prompt (replay)", indent=False),
    }
    set_visible(controls["replay"], uses_recogniser)
    update_claim("clip")
    return Explorer(canvas, controls, draw_figure, on_change=update_claim)
