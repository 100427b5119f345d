"""Illustrations of Sanderson & Paliwal's feature extraction: Figs. 1, 2 and 8."""

from itertools import pairwise

import numpy as np
import pandas as pd

from workbench import plots
from workbench.experts.base import find_first_usable
from workbench.experts.face_crops import aligned_faces
from workbench.experts.speech import load_usable_audio
from workbench.features import speech, voice_activity
from workbench.features.speech import RATE_HZ
from workbench.papers.recipes import Result, Study
from workbench.plots import style

_MS_PER_SAMPLE = 1000 / RATE_HZ


def plot_filterbank(study: Study) -> Result:
    """Plot the mel-scale filterbank, which does not depend on `study`."""
    figure = style.create_figure((6.4, 3))
    ax = plots.filterbank(ax=figure.add_subplot())
    style.set_caption(ax, "17 filters; the same for any corpus")
    title = "Mel-scale filterbank (Sanderson & Paliwal, Fig. 1)"
    figure.suptitle(title, fontsize=11)
    edges_hz = speech.FILTER_EDGES_HZ
    table = pd.DataFrame(
        {
            "filter": range(1, len(edges_hz) - 1),
            "low_hz": edges_hz[:-2],
            "centre_hz": edges_hz[1:-1],
            "high_hz": edges_hz[2:],
        }
    )
    return Result(figure, table, f"{title}. The outer edges, 200 and 4000 Hz, are our choice.")


def plot_macv_extraction(study: Study) -> Result:
    """Plot the steps of the paper's block diagram on an utterance's highest-power frame."""
    study.corpus.require_modalities("audio")
    sample, signal = find_first_usable(
        lambda candidate: load_usable_audio(candidate, rate_hz=RATE_HZ), study.corpus.samples
    )
    frame_index = voice_activity.frame_power(signal, rate_hz=RATE_HZ).argmax()
    frame = speech.frame_signal(signal, rate_hz=RATE_HZ)[frame_index]
    autocorrelation = speech.autocorrelation(frame, rate_hz=RATE_HZ)[0]
    lag_edges = speech.compute_macv_lag_edges(RATE_HZ)
    peak_lags = [
        start + autocorrelation[start:stop].argmax() for start, stop in pairwise(lag_edges)
    ]
    peak_lags_ms = np.array(peak_lags) * _MS_PER_SAMPLE
    macvs = speech.macv(frame, rate_hz=RATE_HZ)[0]

    figure = style.create_figure((6.4, 4.8))
    frame_ax, lag_ax = (style.prepare_axes(ax) for ax in figure.subplots(2))
    frame_ax.plot(np.arange(len(frame)) * _MS_PER_SAMPLE, frame, color=style.GENUINE_COLOUR)
    frame_ax.set(xlabel="Time (ms)", ylabel="One frame, s(n)")
    lags_ms = np.arange(len(autocorrelation)) * _MS_PER_SAMPLE
    lag_ax.plot(lags_ms, autocorrelation, color=style.GENUINE_COLOUR)
    edges_ms = (lag_edges - 0.5) * _MS_PER_SAMPLE
    lag_ax.vlines(edges_ms, -1, 1, colors="#777777", linestyles=":", label="five ranges of lag")
    lag_ax.plot(
        peak_lags_ms, macvs, "o", color=style.IMPOSTOR_COLOUR, label="their maxima: the MACVs"
    )
    lag_ax.set(xlabel="Lag (ms)", ylabel="R(k) / R(0)", ylim=(-1, 1.05))
    style.set_caption(frame_ax, f"{study.corpus.label}: the loudest frame of {sample.id}")
    style.add_legend(lag_ax)
    return study.create_result(
        figure,
        pd.DataFrame({"part": range(1, len(macvs) + 1), "lag_ms": peak_lags_ms, "macv": macvs}),
        title="MACV feature extractor (Sanderson & Paliwal, Fig. 2)",
        notes=["The paper has a block diagram. These are its steps on one frame."],
    )


def plot_face_window(study: Study) -> Result:
    """Draw a video frame beside the aligned face window that is cropped from it."""
    study.corpus.require_modalities("image")
    sample, faces = find_first_usable(
        lambda candidate: aligned_faces(candidate, limit=1), study.corpus.samples
    )
    window = faces.windows[0]
    figure = style.create_figure((6.4, 3.4))
    frame_ax, window_ax = figure.subplots(1, 2)
    for ax, image in ((frame_ax, sample.frames(limit=1).images[0]), (window_ax, window)):
        ax.imshow(image, cmap="gray", vmin=0, vmax=255)
        ax.set(xticks=[], yticks=[])
    style.set_caption(frame_ax, f"{study.corpus.label}: {sample.id}")
    style.set_caption(window_ax, "56 rows by 64 columns, aligned by the eyes")
    row_count, column_count = window.shape
    table = pd.DataFrame({"sample": [sample.id], "rows": row_count, "columns": column_count})
    return study.create_result(figure, table, title="The face window (Sanderson & Paliwal, Fig. 8)")
