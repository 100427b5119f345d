"""Plots of speech signals and their features."""

import numpy as np
from matplotlib.axes import Axes

from workbench.features import speech
from workbench.plots import style
from workbench.utils.array_checks import check_array


def filterbank(*, ax: Axes | None = None) -> Axes:
    """Plot the 17 mel-scale filters of Sanderson & Paliwal, Fig. 1.

    Parameters
    ----------
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    ax = style.prepare_axes(ax)
    edges_hz = speech.FILTER_EDGES_HZ
    for index in range(len(edges_hz) - 2):
        colour, dash_pattern = (
            (style.IMPOSTOR_COLOUR, "--") if index % 2 else (style.GENUINE_COLOUR, "-")
        )
        vertices_hz = edges_hz[index : index + 3]
        ax.plot(vertices_hz, [0, 1, 0], color=colour, linestyle=dash_pattern, linewidth=1.1)
    ax.set(xlim=(0, 4000), ylim=(0, 1.05), xlabel="Frequency (Hz)", ylabel="Weight")
    return ax


def over_time(
    features: np.ndarray, *, ylabel: str, top: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot features against time as an image, in which higher values are darker.

    Parameters
    ----------
    features : ndarray of shape (frames, dimensions)
        The features, at 100 frames per second.
    ylabel : str
        The label of the y axis.
    top : float, optional
        The upper limit of a y axis that starts at 0. By default, the axis numbers the dimensions.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    features = check_array("features", features, ("frames", "dimensions"))
    ax = style.prepare_axes(ax, (6.4, 2.4))
    y_min, y_max = (0.0, top) if top else (0.5, features.shape[1] + 0.5)
    min_value, max_value = np.quantile(features, [0.05, 0.998])
    ax.grid(False)
    ax.imshow(
        features.T,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(0, len(features) / speech.FRAMES_PER_S, y_min, y_max),
        cmap="Greys",
        vmin=min_value,
        vmax=max_value,
    )
    ax.set(xlabel="Time (s)", ylabel=ylabel)
    return ax


def compute_log_spectrum(signal: np.ndarray, *, rate_hz: int) -> np.ndarray:
    """Return the log power spectrum of 20 ms frames, with shape (frames, bins)."""
    frames = speech.frame_signal(signal, rate_hz=rate_hz)
    return np.log(np.abs(np.fft.rfft(frames * np.hamming(frames.shape[1]))) ** 2 + 1e-10)


def spectrogram(signal: np.ndarray, *, rate_hz: int, ax: Axes | None = None) -> Axes:
    """Plot a signal's log power by time and frequency, in frames of 20 ms.

    Parameters
    ----------
    signal : ndarray of shape (samples,)
        Mono audio.
    rate_hz : int
        The sampling rate.
    ax : Axes, optional
        The target axes. By default, those of a new figure.

    Returns
    -------
    Axes
    """
    log_power = compute_log_spectrum(signal, rate_hz=rate_hz)
    return over_time(log_power, ylabel="Frequency (kHz)", top=rate_hz / 2000, ax=ax)
