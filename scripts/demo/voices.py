"""Synthetic speakers: espeak-ng voices, filtered by a simulated room and microphone."""

import io
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy.signal import fftconvolve

RATE_HZ = 16_000
FORMANT_COUNT = 9


@dataclass(frozen=True)
class Voice:
    """An espeak-ng voice. Formant arrays, (9,), are percentages of its neutral voice's."""

    pitch_hz: float
    pitch_range: float  # the ratio of the maximum pitch to `pitch_hz`
    words_per_minute: float
    formant_frequencies: np.ndarray
    formant_strengths: np.ndarray
    formant_widths: np.ndarray
    breathiness: int
    consonant_strength: int


@dataclass(frozen=True)
class Room:
    """The acoustic channel of a session: reverberation, microphone, level and noise."""

    response: np.ndarray  # impulse response of room and microphone
    level_db: float  # of the speech, relative to full scale
    snr_db: float
    noise_slope: float  # the noise's amplitude falls as frequency ** -slope


def generate_voice(sex: str, rng: Generator) -> Voice:
    pitch_hz = rng.uniform(145, 200) if sex == "f" else rng.uniform(75, 115)
    formant_mean = 110 if sex == "f" else 98
    return Voice(
        pitch_hz=pitch_hz,
        pitch_range=rng.uniform(1.3, 1.55),
        words_per_minute=rng.uniform(160, 180),
        formant_frequencies=formant_mean + rng.uniform(-5, 5) + rng.normal(0, 3, FORMANT_COUNT),
        formant_strengths=90 * rng.lognormal(0, 0.2, FORMANT_COUNT),
        formant_widths=115 * rng.lognormal(0, 0.15, FORMANT_COUNT),
        breathiness=int(rng.integers(0, 3)),
        consonant_strength=int(rng.integers(80, 125)),
    )


def perturb_voice(voice: Voice, rng: Generator, *, scale: float) -> Voice:
    """Return `voice` with random variation: `scale` is 1 between sessions, less within one."""
    return replace(
        voice,
        pitch_hz=voice.pitch_hz * rng.lognormal(0, 0.05 * scale),
        pitch_range=voice.pitch_range * rng.lognormal(0, 0.04 * scale),
        words_per_minute=voice.words_per_minute * rng.lognormal(0, 0.05 * scale),
        formant_frequencies=voice.formant_frequencies
        * rng.lognormal(0, 0.016 * scale, FORMANT_COUNT),
        formant_strengths=voice.formant_strengths * rng.lognormal(0, 0.08 * scale, FORMANT_COUNT),
    )


def _format_variant(voice: Voice) -> str:
    """Return the text of an espeak-ng voice variant file."""
    formants = zip(
        voice.formant_frequencies, voice.formant_strengths, voice.formant_widths, strict=True
    )
    lines = [
        "language variant",
        "name demo",
        f"pitch {voice.pitch_hz:.0f} {voice.pitch_hz * voice.pitch_range:.0f}",
        f"consonants {voice.consonant_strength} {voice.consonant_strength}",
        "breath 0" + f" {voice.breathiness}" * 7,
    ]
    for index, (frequency, strength, width) in enumerate(formants):
        lines.append(f"formant {index} {frequency:.0f} {strength:.0f} {width:.0f}")
    return "\n".join(lines) + "\n"


def synthesise_speech(voice: Voice, text: str) -> np.ndarray:
    """Return dry speech at `RATE_HZ` with unit power, without leading or trailing silence."""
    # espeak-ng reads voices only from its data directory, so a temporary one is created.
    with tempfile.TemporaryDirectory() as directory:
        data_directory = Path(directory, "espeak-ng-data")
        (data_directory / "voices/!v").mkdir(parents=True)
        (data_directory / "voices/!v/demo").write_text(_format_variant(voice))
        for name in ("phondata", "phonindex", "phontab", "intonations", "en_dict"):
            (data_directory / name).symlink_to(_get_espeak_data_directory() / name)
        (data_directory / "lang").mkdir()
        (data_directory / "lang/en-us").symlink_to(_get_espeak_data_directory() / "lang/gmw/en-US")
        speed = f"{voice.words_per_minute:.0f}"
        wav_bytes = _run_espeak(
            f"--path={directory}", "-ven-us+demo", "-a50", "-s", speed, "--stdout", text
        )
    audio, rate_hz = soundfile.read(io.BytesIO(wav_bytes))
    active_indices = np.flatnonzero(np.abs(audio) > 0.005 * np.abs(audio).max())
    audio = soxr.resample(audio[active_indices[0] : active_indices[-1]], rate_hz, RATE_HZ)
    return audio / audio.std()


def generate_room(rng: Generator) -> Room:
    time_s = np.arange(RATE_HZ // 4) / RATE_HZ
    room_response = rng.normal(size=time_s.size) * 10 ** (-3 * time_s / rng.uniform(0.12, 0.3))
    room_response *= 10 ** (rng.uniform(-22, -14) / 20) / np.linalg.norm(room_response)
    room_response[0] = 1
    # A smooth random frequency response, made minimum-phase so that it adds no delay.
    cepstrum = np.zeros(256)
    cepstrum[1:9] = rng.normal(0, 0.18, 8) / np.sqrt(np.arange(1, 9))
    microphone_response = np.fft.irfft(np.exp(np.fft.rfft(cepstrum)))
    return Room(
        response=fftconvolve(room_response, microphone_response),
        level_db=rng.uniform(-30, -23),
        snr_db=rng.uniform(32, 38),
        noise_slope=rng.uniform(0.3, 0.6),
    )


def simulate_recording(speech: np.ndarray, room: Room, rng: Generator) -> np.ndarray:
    """Apply the response, noise and level of `room` to dry speech, preserving its length."""
    reverberant = fftconvolve(speech, room.response)[: speech.size]
    frequency_hz = np.fft.rfftfreq(speech.size, 1 / RATE_HZ)
    white_spectrum = np.fft.rfft(rng.normal(size=speech.size))
    noise = np.fft.irfft(white_spectrum * (frequency_hz + 100) ** -room.noise_slope, speech.size)
    audio = reverberant / reverberant.std() + noise / noise.std() * 10 ** (-room.snr_db / 20)
    gain = 10 ** ((room.level_db + rng.normal(0, 1)) / 20)
    return audio * min(gain, 0.8 / np.abs(audio).max())


def _run_espeak(*arguments: str) -> bytes:
    return subprocess.run(["espeak-ng", *arguments], capture_output=True, check=True).stdout


@cache
def _get_espeak_data_directory() -> Path:
    return Path(_run_espeak("--version").decode().partition("Data at:")[2].strip())
