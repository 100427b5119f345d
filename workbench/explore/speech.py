"""Speech explorers: the effect of noise on features, and GMM training by EM."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse

from workbench import plots
from workbench.corpora.conditions.condition import NOISE_NAMES, Condition, TransformArgument
from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.experts.base import extract_enrolment_features
from workbench.experts.speech import SPEECH_FEATURE_TYPES, SpeechFeatures, WidebandFeatures
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.player import AudioPlayer
from workbench.explore.framework.readout import Metric, Readout
from workbench.explore.framework.widgets import SnrSlider
from workbench.features.speech import FRAMES_PER_S, RATE_HZ
from workbench.models.gmm import Gmm, fit_gmm, mean_log_likelihoods
from workbench.plots import style
from workbench.plots.speech import compute_log_spectrum
from workbench.utils.arrays import as_list
from workbench.utils.type_checks import report_wrong_types

_EM_ITERATION_COUNT = 30
_MIXTURE_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_PARTITION_COLOURS = {
    "training frames": style.GENUINE_COLOUR,
    "held-out frames": style.IMPOSTOR_COLOUR,
}
_DEFAULT_CHANNELS = (
    *("room:0.3", "room:0.8", "room:2", "mic:6", "slope:6", "slope:-6", "telephone"),
    *("g711", "opus:6", "mp3:8", "clip:20", "short:1"),
)


def _pad_or_truncate(frames: np.ndarray, frame_count: int) -> np.ndarray:
    """Truncate the (frames, dimensions) array to `frame_count` rows, or pad it with NaN."""
    padding = (0, max(frame_count - len(frames), 0)), (0, 0)
    return np.pad(frames[:frame_count].astype(np.float32), padding, constant_values=np.nan)


def _extract_frames(sample: Sample, feature: str, rate_hz: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the (frames, dimensions) features, and a mask of the frames that an expert uses."""
    if rate_hz == RATE_HZ:
        return SpeechFeatures(feature).all_frames(sample)
    features, mask = WidebandFeatures(rate_hz, subtract_mean=feature == "cms").all_frames(sample)
    cepstra, deltas = np.hsplit(features, 2)
    return deltas if feature == "delta" else cepstra, mask


def _standardise_features(features: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Standardise `features` by the mean and standard deviation of `reference`."""
    return (features - reference.mean(0)) / (reference.std(0) + 1e-9)


def _compare_features(
    clean: np.ndarray, noisy: np.ndarray, is_speech: np.ndarray
) -> tuple[float, float]:
    """Return the dimensions' mean correlation and largest mean shift, over the speech frames."""
    indices = np.flatnonzero(is_speech[: len(noisy)])
    dimension_pairs = zip(clean[indices].T, noisy[indices].T, strict=True)
    correlation = np.mean([np.corrcoef(*pair)[0, 1] for pair in dimension_pairs])
    mean_shift = np.abs((noisy[indices] - clean[indices]).mean(0)).max()
    return float(correlation), float(mean_shift)


@report_wrong_types
def speech_features(
    corpus: Corpus,
    sample: int | str = 0,
    *,
    channels: Sequence[TransformArgument] = _DEFAULT_CHANNELS,
    rate_hz: int = RATE_HZ,
) -> Explorer:
    """Explore an utterance's audio, spectrogram, VAD mask and features in a channel and a noise.

    Parameters
    ----------
    corpus : Corpus
        The subjects and their recordings.
    sample : int or str
        The utterance, by index or by id.
    channels : sequence of str or callable
        The channels in the menu, as in `Condition`. By default, one or two of each type.
    rate_hz : int
        The sampling rate of the analysis. At 8000 the features are those of `experts.speech_gmm`.
        Above it they are those of `experts.gmm_ubm`, which has no MACVs and no VAD.

    Returns
    -------
    Explorer
    """
    corpus.require_modalities("audio")
    clean_sample = corpus[sample]
    canvas = Canvas(style.create_figure((7.2, 4.6)))
    player = AudioPlayer()
    has_vad = rate_hz == RATE_HZ
    feature_names = [name for name in SPEECH_FEATURE_TYPES if has_vad or name != "macv"]
    conditions = (Condition(channel=channel) for channel in [None, *as_list(channels)])
    channels_by_name = {condition.channel_name: condition.channel for condition in conditions}
    controls = {
        "snr_db": SnrSlider([math.inf, *range(28, -9, -4)], value=12),
        "noise": widgets.Dropdown(options=NOISE_NAMES, description="Noise"),
        "channel": widgets.Dropdown(options=list(channels_by_name), description="Channel"),
        "feature": widgets.Dropdown(options=feature_names, description="Feature"),
    }
    plotted_feature: str | None = None
    images: list[AxesImage] = []

    def create_axes(feature: str, clean_features: np.ndarray) -> list[AxesImage]:
        """Create the axes, and return the images of the spectrogram, the mask and the features."""
        canvas.clear()
        axes = canvas.figure.subplots(3, sharex=True, height_ratios=[8, 1, 8])
        spectrogram_ax, mask_ax, feature_ax = axes
        plots.spectrogram(clean_sample.audio(rate_hz=rate_hz), rate_hz=rate_hz, ax=spectrogram_ax)
        placeholder_mask = np.arange(len(clean_features))[:, None] % 2
        plots.over_time(placeholder_mask, ylabel="VAD" if has_vad else "Used", ax=mask_ax)
        plots.over_time(clean_features, ylabel=f"{feature}, standardised", ax=feature_ax)
        spectrogram_ax.set(xlabel="")
        mask_ax.set(xlabel="", yticks=[])
        style.set_caption(spectrogram_ax, f"{corpus.label}: {clean_sample.id}")
        return [canvas.add_animated(ax.images[0]) for ax in axes]

    def draw_figure(values: ControlValues) -> Readout:
        nonlocal plotted_feature, images
        feature = values["feature"]
        channel = channels_by_name[values["channel"]]
        condition = Condition(values["noise"], values["snr_db"], channel=channel)
        noisy_sample = clean_sample.under(condition)
        clean_features, clean_mask = _extract_frames(clean_sample, feature, rate_hz)
        noisy_features, noisy_mask = _extract_frames(noisy_sample, feature, rate_hz)
        signal = noisy_sample.audio(rate_hz=rate_hz)
        noisy_features = _standardise_features(noisy_features, reference=clean_features)
        clean_features = _standardise_features(clean_features, reference=clean_features)
        if feature != plotted_feature:
            images = create_axes(feature, clean_features)
            plotted_feature = feature
        arrays = compute_log_spectrum(signal, rate_hz=rate_hz), noisy_mask[:, None], noisy_features
        for image, array in zip(images, arrays, strict=True):
            image.set_data(_pad_or_truncate(array, len(clean_features)).T)
        player.load_signal(signal, rate_hz=rate_hz)

        correlation, mean_shift = _compare_features(clean_features, noisy_features, clean_mask)
        speech_duration = f"{noisy_mask.sum() / FRAMES_PER_S:.1f} s"
        return Readout(
            f"Noisy and clean {feature} have a correlation of {correlation:.2f}. "
            f"Their means differ by up to {mean_shift:.1f} standard deviations. "
            f"The {'VAD' if has_vad else 'front end'} keeps {speech_duration} (black).",
            metrics=[
                Metric(f"{correlation:.2f}", "correlation with clean"),
                Metric(f"{mean_shift:.1f}", "mean shift (standard deviations)"),
                Metric(speech_duration, "kept as speech"),
            ],
        )

    return Explorer(canvas, controls, draw_figure, extras=[player.widget])


class _EmPlot(NamedTuple):
    """One EM run and its animated artists."""

    models: list[Gmm]
    log_likelihoods: np.ndarray  # (training and held-out partitions, iterations)
    ellipses: list[Ellipse]
    markers: Line2D


def _fit_em_iterations(frames: np.ndarray, mixture_count: int) -> list[Gmm]:
    """Return the model at each EM iteration, starting from random means and the global variance."""
    low, high = np.quantile(frames, [0.05, 0.95], axis=0)
    means = np.random.default_rng(0).uniform(low, high, (mixture_count, 2))
    variances = np.tile(frames.var(axis=0), (mixture_count, 1)).astype(float)
    models = [Gmm(np.full(mixture_count, 1 / mixture_count), means, variances)]
    for _ in range(_EM_ITERATION_COUNT):
        models.append(fit_gmm(frames, n_iterations=1, start=models[-1]))
    return models


def _plot_learning_curves(ax: Axes, log_likelihoods: np.ndarray) -> None:
    for (name, colour), curve in zip(_PARTITION_COLOURS.items(), log_likelihoods, strict=True):
        ax.plot(curve, color=colour)
        is_highest = curve[-1] == log_likelihoods[:, -1].max()
        labelled_segment = curve[len(curve) // 3 :]  # the label must clear all of it
        ax.annotate(
            name,
            (_EM_ITERATION_COUNT, labelled_segment.max() if is_highest else labelled_segment.min()),
            color=colour,
            ha="right",
            va="bottom" if is_highest else "top",
            xytext=(0, 4 if is_highest else -4),
            textcoords="offset points",
        )
    ax.set(xlabel="EM iterations", ylabel="Mean log likelihood", ymargin=0.1)


@report_wrong_types
def gmm(corpus: Corpus) -> Explorer:
    """Explore how EM fits a GMM to two of a subject's cepstra, and overfits with many mixtures.

    Parameters
    ----------
    corpus : Corpus
        The subjects and their recordings.

    Returns
    -------
    Explorer
    """
    corpus.require_modalities("audio")
    canvas = Canvas(style.create_figure((7.2, 4.6)))
    front_end = SpeechFeatures("mfcc")
    controls = {
        "steps": widgets.IntSlider(0, min=0, max=_EM_ITERATION_COUNT, description="EM iterations"),
        "mixtures": widgets.SelectionSlider(
            options=_MIXTURE_COUNTS, value=4, description="Mixtures"
        ),
        "person": widgets.Dropdown(options=list(corpus.people), description="Subject"),
    }

    @lru_cache(maxsize=1)  # the canvas holds one plot, so new arguments must recreate it
    def create_plot(subject: str, mixture_count: int) -> _EmPlot:
        utterance_features = extract_enrolment_features(front_end, corpus.people[subject])[subject]
        partitions = np.array_split(np.vstack(utterance_features)[:, :2], 2)
        training_frames = partitions[0]
        models = _fit_em_iterations(training_frames, mixture_count)
        log_likelihoods = mean_log_likelihoods(models, partitions)

        canvas.clear()
        scatter_ax, curve_ax = map(
            style.prepare_axes, canvas.figure.subplots(1, 2, width_ratios=(3, 2))
        )
        scatter_ax.plot(
            *training_frames.T, ".", color=style.GENUINE_COLOUR, markersize=3, alpha=0.4
        )
        scatter_ax.set(xlabel="Cepstral coefficient 1", ylabel="Cepstral coefficient 2")
        caption = f"{corpus.label}: {subject}'s frames; ellipses at 1.5 σ"
        style.set_caption(scatter_ax, caption, width=60)
        _plot_learning_curves(curve_ax, log_likelihoods)
        ellipses = []
        for _ in range(mixture_count):
            ellipse = Ellipse((0, 0), 0, 0, fill=False, edgecolor="black", linewidth=1.2)
            scatter_ax.add_artist(ellipse)
            ellipses.append(canvas.add_animated(ellipse))
        markers = canvas.add_animated(curve_ax.plot([], [], "o", color="black")[0])
        return _EmPlot(
            models=models, log_likelihoods=log_likelihoods, ellipses=ellipses, markers=markers
        )

    def draw_figure(values: ControlValues) -> Readout:
        plot = create_plot(values["person"], values["mixtures"])
        iteration = values["steps"]
        model = plot.models[iteration]
        components = zip(plot.ellipses, model.means, model.variances, strict=True)
        for ellipse, mean, variance in components:
            ellipse.set(center=mean, width=3 * variance[0] ** 0.5, height=3 * variance[1] ** 0.5)
        log_likelihoods = plot.log_likelihoods[:, iteration]
        training, held_out = log_likelihoods
        plot.markers.set_data([iteration, iteration], [training, held_out])
        partitions = zip(log_likelihoods, _PARTITION_COLOURS.items(), strict=True)
        return Readout(
            f"Mean log likelihood: {training:.2f} on the training frames, "
            f"{held_out:.2f} on held-out frames.",
            metrics=[Metric(f"{value:.2f}", name, colour) for value, (name, colour) in partitions],
            summary="Mean log likelihood. Each EM iteration raises it on the training frames.",
        )

    return Explorer(canvas, controls, draw_figure)
