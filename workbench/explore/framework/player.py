"""Audio playback in a notebook."""

from io import BytesIO

import ipywidgets as widgets
import numpy as np
import soundfile


def encode_wav(signal: np.ndarray, *, rate_hz: int) -> bytes:
    """Return `signal` as a WAV file, normalised to a peak of half of full scale."""
    normalised = signal / max(2 * np.abs(signal).max(), 1e-9)
    buffer = BytesIO()
    soundfile.write(buffer, normalised, rate_hz, format="wav")
    return buffer.getvalue()


class AudioPlayer:
    """An audio widget without autoplay."""

    def __init__(self) -> None:
        self.widget = widgets.Audio(format="wav", autoplay=False, loop=False)

    def load_signal(self, signal: np.ndarray, *, rate_hz: int) -> None:
        """Replace the audio with `signal`."""
        self.widget.value = encode_wav(signal, rate_hz=rate_hz)
