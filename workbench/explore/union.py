"""The missing-features explorer: the streams that the union model selects, and its EER in noise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

from workbench.corpora.conditions.condition import NOISE_NAMES, Condition
from workbench.corpora.conditions.noise import NATIVE_BANDS_HZ
from workbench.corpora.corpus import Corpus
from workbench.corpora.protocol import Fold, Protocol
from workbench.corpora.sample import Sample
from workbench.experiments.trial_index import TrialIndex
from workbench.experts import SubbandFeatures, robust_systems
from workbench.experts.speech import select_analysis_rate_hz
from workbench.experts.union import LEVELS
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.player import AudioPlayer
from workbench.explore.framework.readout import Metric, Readout
from workbench.explore.framework.widgets import SnrSlider
from workbench.features import speech, subband
from workbench.models.union_speakers import Choices
from workbench.plots import curves, style
from workbench.scores.scores import Scores
from workbench.utils.files import PathLike
from workbench.utils.parallel import get_core_count
from workbench.utils.progress import create_progress_bar
from workbench.utils.type_checks import report_wrong_types

_STREAM_COUNT = 2 * subband.N_BANDS
_FILTERS_PER_BAND = 6
_DYNAMIC_RANGE_NATS = 14.0  # 60 dB
_MAX_UTTERANCE_COUNT = 40
_LEVEL_NAMES = ["clean", *(f"{level.snr_db:g} dB" for level in LEVELS[1:])]
_PANEL_TITLES = (
    "Spectrogram of the probe",
    "Streams selected (yellow) and excluded (blue)",
    "Order M: number of streams used",
    "Selected noise level",
)


def _select_first_fold(protocol: Protocol) -> Protocol:
    """Return a protocol with only the first fold's first test trials, which is fast to score."""
    fold = protocol.folds[0]
    test_trials = next(trials for trials in fold.trials if trials.group == "test")
    return replace(protocol, folds=(Fold(fold.enrolment, (test_trials,)),))


class _UtterancePanels:
    """Four panels with one time axis, which is redrawn only when the duration changes."""

    def __init__(self, canvas: Canvas, axes: Sequence[Axes], rate_hz: int) -> None:
        self._canvas = canvas
        self._rate_hz = rate_hz
        self._duration_s = 0.0
        spectrogram_ax, stream_ax, order_ax, level_ax = axes
        self._spectrogram_ax = spectrogram_ax
        band_edges_hz = subband.compute_band_edges_hz(rate_hz)
        self._filter_edges_hz = subband.compute_mel_edges_hz(
            _FILTERS_PER_BAND * subband.N_BANDS, *band_edges_hz[[0, -1]]
        )
        self._spectrogram = self._add_image(spectrogram_ax, "magma", (-_DYNAMIC_RANGE_NATS, 0))
        self._stream_image = self._add_image(stream_ax, "cividis", (0, 1))
        self._order_markers = self._add_markers(order_ax)
        self._level_markers = self._add_markers(level_ax)

        band_ticks = np.array([0, 3, 6, 9])
        tick_labels = [f"{hz / 1000:.1f}" for hz in band_edges_hz[band_ticks]]
        spectrogram_ax.set_yticks(band_ticks, tick_labels)
        spectrogram_ax.set(ylim=(0, subband.N_BANDS), ylabel="kHz")
        stream_ticks = [*band_ticks[:-1], *(subband.N_BANDS + band_ticks)]
        stream_ax.set_yticks(stream_ticks, tick_labels[:-1] + tick_labels)
        stream_ax.set(ylim=(0, _STREAM_COUNT), ylabel="kHz: bands, deltas")
        canvas.add_animated(stream_ax.axhline(subband.N_BANDS, color="white"))
        order_ax.set(ylim=(0, _STREAM_COUNT + 1), yticks=[1, 10, _STREAM_COUNT])
        level_ticks = [0, 5, 9]
        level_ax.set(ylim=(len(LEVELS), -1), xlabel="Time (s)")
        level_ax.set_yticks(level_ticks, [_LEVEL_NAMES[index] for index in level_ticks])
        for ax, title in zip(axes, _PANEL_TITLES, strict=True):
            style.set_caption(ax, title)
            ax.label_outer()

    def _add_image(self, ax: Axes, colour_map: str, limits: tuple[float, float]) -> AxesImage:
        image = ax.imshow(
            [[0]], colour_map, aspect="auto", origin="lower", interpolation="none", clim=limits
        )
        return self._canvas.add_animated(image)

    def _add_markers(self, ax: Axes) -> Line2D:
        return self._canvas.add_animated(ax.plot([], [], ".", markersize=3, color="black")[0])

    def update_artists(self, signal: np.ndarray, frame_mask: np.ndarray, choices: Choices) -> None:
        """Plot `signal`, and the model's `choices` for the frames in `frame_mask`."""
        duration_s = len(frame_mask) / speech.FRAMES_PER_S
        energies = speech.log_energies(
            signal, rate_hz=self._rate_hz, edges_hz=self._filter_edges_hz
        )
        self._spectrogram.set(
            data=(energies - energies.max()).T, extent=(0, duration_s, 0, subband.N_BANDS)
        )
        stream_weights = np.full((len(frame_mask), _STREAM_COUNT), np.nan)
        stream_weights[frame_mask] = choices.trust
        self._stream_image.set(data=stream_weights.T, extent=(0, duration_s, 0, _STREAM_COUNT))
        times_s = (np.flatnonzero(frame_mask) + 0.5) / speech.FRAMES_PER_S
        self._order_markers.set_data(times_s, choices.orders)
        self._level_markers.set_data(times_s, choices.levels)
        if duration_s != self._duration_s:
            self._duration_s = duration_s
            self._spectrogram_ax.set_xlim(0, duration_s)
            self._canvas.invalidate()


def _create_controls(
    fold: Fold, *, noise: PathLike, snr_db: float, max_frequency_hz: int
) -> dict[str, Any]:
    client_probes: list[Sample] = [
        probe for probe in fold.probes if probe.person in fold.clients and "audio" in probe.senses
    ]
    stride = 1 + len(client_probes) // _MAX_UTTERANCE_COUNT
    utterance_ids = [probe.id for probe in client_probes[::stride]]
    condition = Condition(str(noise), snr_db)
    noises = {name: name for name in NOISE_NAMES} | {condition.noise_name: condition.noise}
    return {
        "noise": widgets.Dropdown(options=noises, value=condition.noise, description="Noise"),
        "snr_db": SnrSlider([snr_db, *range(-10, 31)], value=snr_db),
        "band_hz": widgets.IntRangeSlider(
            value=(0, max_frequency_hz),
            min=0,
            max=max_frequency_hz,
            step=100,
            description="Band (Hz)",
        ),
        "utterance": widgets.Dropdown(options=utterance_ids, description="Utterance"),
        "system": widgets.Dropdown(options=["uc", "pum"], description="System"),
        "det": widgets.Checkbox(True, description="Score all trials", indent=False),
    }


def _enrol_systems(fold: Fold, rate_hz: int) -> dict[str, Any]:
    experts = robust_systems(rate_hz=rate_hz)
    enrolled_systems = {}
    with create_progress_bar(len(experts), "Enrolling") as progress:
        for name, expert in experts.items():
            enrolled_systems[name] = expert.enrol(fold.enrolment)
            progress.update()
    return enrolled_systems


def _summarise_choices(system: str, rate_hz: int, choices: Choices) -> str:
    edges_hz = subband.compute_band_edges_hz(rate_hz)
    least_used_band = choices.trust.mean(0)[: subband.N_BANDS].argmin()
    low_hz, high_hz = edges_hz[least_used_band : least_used_band + 2]
    median_level = _LEVEL_NAMES[int(np.median(choices.levels))]
    return (
        f"{system} uses {choices.orders.mean():.0f} of {_STREAM_COUNT} streams on average, selects "
        f"{low_hz:.0f} to {high_hz:.0f} Hz least often; median level: {median_level}"
    )


class _MissingFeaturesController:
    """The state and the callbacks of `missing_features`."""

    def __init__(self, corpus: Corpus, noise: PathLike, snr_db: float) -> None:
        self._corpus = corpus
        self._protocol = _select_first_fold(corpus.protocol)
        self._fold = self._protocol.folds[0]
        self._rate_hz = select_analysis_rate_hz(corpus.samples)
        self._full_band_hz = 0, self._rate_hz // 2
        self.controls = _create_controls(
            self._fold, noise=noise, snr_db=snr_db, max_frequency_hz=self._rate_hz // 2
        )
        self._systems = _enrol_systems(self._fold, self._rate_hz)
        self._score_cache: dict[Condition, Scores] = {}
        self._plotted_condition: Condition | None = None  # of the DET curves
        self._summary = ""

        self.canvas = Canvas(style.create_figure((8.0, 5.6)))
        left, right = self.canvas.figure.subfigures(1, 2, squeeze=False, width_ratios=(5, 4))[0]
        axes = left.subplots(4, sharex=True, height_ratios=(3, 4, 1.5, 1.5))
        self._panels = _UtterancePanels(self.canvas, list(axes), self._rate_hz)
        # Animated, so that hiding it needs no full redraw.
        self._det_ax = self.canvas.add_animated(right.add_subplot(), is_cached=True)
        self._hide_det_curves()
        self.player = AudioPlayer()
        self.handle_change("noise")

    def handle_change(self, changed_control: str) -> None:
        """Lock the band slider to the band of a noise that has a fixed one."""
        if changed_control != "noise":
            return
        slider = self.controls["band_hz"]
        fixed_band_hz = NATIVE_BANDS_HZ.get(self.controls["noise"].value)
        if fixed_band_hz or slider.disabled:
            slider.value = fixed_band_hz or self._full_band_hz
        slider.disabled = bool(fixed_band_hz)

    def draw_utterance(self, values: ControlValues) -> Readout:
        """Plot the selected utterance, and hide DET curves that are stale."""
        condition = self._get_condition(values)
        probe = self._corpus[values["utterance"]].under(condition)
        signal = probe.audio(rate_hz=self._rate_hz)
        choices = self._systems[values["system"]].choices(probe, probe.person)
        _, frame_mask = SubbandFeatures(self._rate_hz).all_frames(probe)
        self._panels.update_artists(signal, frame_mask, choices)
        self.player.load_signal(signal, rate_hz=self._rate_hz)
        if self._plotted_condition and (self._plotted_condition != condition or not values["det"]):
            self._hide_det_curves()
        self._summary = _summarise_choices(values["system"], self._rate_hz, choices)
        return self._create_readout(values)

    def update_det_curves(self, values: ControlValues) -> Iterator[Readout]:
        """Score all trials if necessary, yielding progress reports and then the final readout."""
        if values["det"] and not self._plotted_condition:
            condition = self._get_condition(values)
            for scored_count in self._score_trials(condition):
                note = (
                    "Scoring all trials in this noise: "
                    f"probe {scored_count + 1} of {len(self._fold.probes)}"
                )
                yield self._create_readout(values)._replace(note=note, is_final=False)
            self._plot_det_curves(condition)
        yield self._create_readout(values)

    def _get_condition(self, values: ControlValues) -> Condition:
        is_unfiltered = self.controls["band_hz"].disabled or values["band_hz"] == self._full_band_hz
        band_hz = None if is_unfiltered else values["band_hz"]
        return Condition(values["noise"], values["snr_db"], band_hz)

    def _score_trials(self, condition: Condition) -> Iterator[int]:
        """Cache the scores in `condition`, yielding the count of scored probes before each batch.

        A batch has one probe per core.
        """
        if condition in self._score_cache:
            return
        probes = [probe.under(condition) for probe in self._fold.probes]
        batch_size = get_core_count()
        batch_scores: dict[str, list[np.ndarray]] = {name: [] for name in self._systems}
        for start in range(0, len(probes), batch_size):
            yield start
            for name, system in self._systems.items():
                batch_scores[name].append(system.score(probes[start : start + batch_size]))
        trial_index = TrialIndex(self._protocol, [condition])
        columns = {
            name: trial_index.gather_trial_scores([np.vstack(batches)])
            for name, batches in batch_scores.items()
        }
        self._score_cache[condition] = Scores(
            trial_index.build_table(columns),
            tuple(self._systems),
            corpus=f"{self._corpus.label}, first fold",
        )

    def _hide_det_curves(self) -> None:
        self._det_ax.set_visible(False)
        self._plotted_condition = None

    def _plot_det_curves(self, condition: Condition) -> None:
        scores = self._score_cache[condition]
        self._det_ax.set_visible(True)
        self._det_ax.clear()
        curves.det(scores, bands=False, ax=self._det_ax)
        style.add_legend(self._det_ax, n_columns=1)
        caption = f"{curves.format_trial_caption(scores, self._systems)}; 95% intervals"
        style.set_caption(self._det_ax, caption, width=44)
        self.canvas.invalidate()
        self._plotted_condition = condition

    def _create_readout(self, values: ControlValues) -> Readout:
        if not values["det"]:
            return Readout(self._summary)
        if self._plotted_condition:
            scores = self._score_cache[self._plotted_condition]
            eers = {name: f"{scores.eer(name):.1%}" for name in self._systems}
            note = ""
        else:
            eers = dict.fromkeys(self._systems, "…")
            note = "Scoring all trials in this noise…"
        line_styles = style.assign_line_styles(self._systems)
        return Readout(
            f"{self._summary}\nEER: {', '.join(f'{name} {eer}' for name, eer in eers.items())}",
            metrics=[
                Metric(eer, f"EER, {name}", line_styles[name]["color"])
                for name, eer in eers.items()
            ],
            summary=self._summary,
            note=note,
        )


@report_wrong_types
def missing_features(corpus: Corpus, *, noise: PathLike = "siren", snr_db: float = 0) -> Explorer:
    """Explore the streams that a speaker model selects in noise, and compare the four systems.

    The DET curves are of the protocol's first fold. They are hidden when the noise changes, and
    recomputed once the user is idle. Clearing "Score all trials" disables them.

    Parameters
    ----------
    corpus : Corpus
        The subjects and their recordings.
    noise : str or Path
        The initial noise: a name, or the path of a recording.
    snr_db : float
        The initial signal-to-noise ratio.

    Returns
    -------
    Explorer
    """
    corpus.require_modalities("audio")
    controller = _MissingFeaturesController(corpus, noise, snr_db)
    return Explorer(
        controller.canvas,
        controller.controls,
        controller.draw_utterance,
        extras=[controller.player.widget],
        on_idle=controller.update_det_curves,
        on_change=controller.handle_change,
    )
