"""Compare the shoebox room with geometry and with the formulas of statistical room acoustics."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal as scipy_signal

import workbench as wb
from workbench.corpora.conditions import rooms
from workbench.corpora.conditions.impulse_responses import count_lead_samples

RATE_HZ = 16000
SEEDS = st.integers(0, 2**32)
ROOM = rooms.Shoebox(
    size_m=np.array([6, 5, 3.0]),
    talker_m=np.array([2, 2, 1.5]),
    microphone_m=np.array([4, 2, 1.0]),
    talker_axis=np.array([1, 0, 0]),
    decay_times_s=np.full(8, 0.6),
)


def generate_response(room, seed=0, rate_hz=RATE_HZ):
    return rooms.generate_shoebox_response(room, rate_hz=rate_hz, rng=np.random.default_rng(seed))


def compute_band_energy(response):
    """Return the energy from 500 Hz to 1 kHz in each sample of `response`."""
    band_filter = scipy_signal.butter(4, (500, 1000), "band", fs=RATE_HZ, output="sos")
    return scipy_signal.sosfilt(band_filter, response) ** 2


def find_image_distances_m(room, max_distance_m):
    """Mirror the talker in the six walls repeatedly, and return each image's distance."""
    images = set()
    new_images = {tuple(room.talker_m.round(9))}
    while new_images:
        images |= new_images
        mirrored = {
            (*image[:axis], round(2 * wall_m - image[axis], 9), *image[axis + 1 :])
            for image in new_images
            for axis in range(3)
            for wall_m in (0, room.size_m[axis])
        }
        new_images = {
            image
            for image in mirrored - images
            if np.linalg.norm(image - room.microphone_m) < max_distance_m
        }
    return np.linalg.norm(np.array(list(images)) - room.microphone_m, axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_trace_early_paths_matches_repeated_mirroring(seed):
    room = rooms.draw_shoebox(0.5, np.random.default_rng(seed))
    room = replace(room, size_m=room.size_m.round(6), talker_m=room.talker_m.round(6))
    distances_m = find_image_distances_m(room, room.distance_m + 0.05 * 343)
    delays_s, _ = rooms.trace_early_paths(room)
    expected_delays_s = (np.sort(distances_m) - room.distance_m) / 343
    np.testing.assert_allclose(np.sort(delays_s), expected_delays_s, atol=1e-9)


def test_trace_early_paths_attenuates_floor_reflection_by_eyring_absorption():
    sideways_room = replace(ROOM, talker_axis=np.array([0, 1, 0]))  # equal gain on both paths
    delays_s, amplitudes = rooms.trace_early_paths(sideways_room)
    direct, floor = amplitudes.T[np.argsort(delays_s)[:2]]
    absorption = 1 - np.exp(-0.161 * 90 / (126 * 0.6))  # 90 m³ and 126 m²
    expected = np.sqrt(1 - absorption) * np.hypot(2, 0.5) / np.hypot(2, 2.5)
    np.testing.assert_allclose(floor / direct, expected, rtol=1e-3)


def test_trace_early_paths_attenuates_high_frequencies_behind_talker():
    delays_s, front = rooms.trace_early_paths(ROOM)
    _, back = rooms.trace_early_paths(replace(ROOM, talker_axis=-ROOM.talker_axis))
    gains_db = 20 * np.log10(back / front)[:, delays_s.argmin()]
    assert gains_db[0] == pytest.approx(-2, abs=0.2)
    assert (np.diff(gains_db) < 0).all()


@pytest.mark.parametrize("rt60_s", [0.3, 0.8, 2])
def test_shoebox_response_has_requested_rt60(rt60_s):
    """Measure RT60 by Schroeder's backward integration, from -5 to -35 dB."""
    measured_rt60s = []
    for seed in range(8):
        room = rooms.draw_shoebox(rt60_s, np.random.default_rng(seed))
        energy = compute_band_energy(generate_response(room, seed))
        decay_db = 10 * np.log10(np.cumsum(energy[::-1])[::-1] / energy.sum())
        measured_rt60s.append(2 * ((decay_db > -35) & (decay_db < -5)).sum() / RATE_HZ)
    assert np.mean(measured_rt60s) == pytest.approx(rt60_s, rel=0.08)


def test_shoebox_response_tail_continues_decay_of_early_reflections():
    ratios = []
    for seed in range(16):
        room = rooms.draw_shoebox(1, np.random.default_rng(seed))
        delays_s, amplitudes = rooms.trace_early_paths(room)
        early_energy = np.square(amplitudes[2:4, delays_s > 0.02]).mean(axis=0).sum()  # to 50 ms
        energy = compute_band_energy(generate_response(room, seed))[count_lead_samples(RATE_HZ) :]
        tail_energy = energy[880:1360].sum()  # 55 to 85 ms
        impulse_energy = compute_band_energy(scipy_signal.unit_impulse(RATE_HZ)).sum()
        ratios.append(tail_energy / impulse_energy / early_energy)
    assert 10 * np.log10(np.mean(ratios)) == pytest.approx(-60 * 0.035, abs=0.7)


def test_shoebox_response_is_same_at_each_rate():
    spectra = [
        np.fft.rfft(generate_response(ROOM, rate_hz=rate_hz), rate_hz)[100:3000]
        for rate_hz in (8000, 48000)
    ]
    assert np.linalg.norm(spectra[0] - spectra[1]) < 0.02 * np.linalg.norm(spectra[1])


@given(seed=SEEDS)
def test_draw_shoebox_separates_talker_microphone_and_walls(seed):
    room = rooms.draw_shoebox(0.5, np.random.default_rng(seed))
    positions_m = np.array([room.talker_m, room.microphone_m])
    assert room.distance_m >= 0.5
    assert positions_m.min() >= 0.5
    assert (room.size_m - positions_m).min() >= 0.5


def test_shoebox_channel_does_not_delay_direct_sound():
    impulse = scipy_signal.unit_impulse(RATE_HZ, 1000)
    rng = np.random.default_rng(0)
    magnitude = abs(wb.channels.apply(impulse, "shoebox:0.3", rate_hz=RATE_HZ, rng=rng))
    assert (magnitude > magnitude.max() / 4).argmax() == pytest.approx(1000, abs=1)


@pytest.mark.parametrize("spec", ["shoebox", "shoebox:0", "shoebox:4", "shoebox:hall.wav"])
def test_shoebox_channel_rejects_invalid_level(spec):
    with pytest.raises(wb.WorkbenchError, match=r"\[0.1, 3\]"):
        wb.Condition(channel=spec)
