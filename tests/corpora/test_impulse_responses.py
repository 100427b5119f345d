import numpy as np
import pytest
import soundfile

import workbench as wb
from workbench.corpora.conditions import noise
from workbench.corpora.conditions.impulse_responses import draw_response

RATE_HZ = 16000


def write_float_wav(path, signal):
    soundfile.write(path, signal, RATE_HZ, "FLOAT")
    return str(path)


def make_response(rt60_s, seed=0):
    return wb.channels.generate_room_response(
        rt60_s, rate_hz=RATE_HZ, rng=np.random.default_rng(seed)
    )


def draw_response_lengths(location):
    return {
        len(draw_response(location, RATE_HZ, np.random.default_rng(seed))) for seed in range(24)
    }


@pytest.mark.parametrize("rt60_s", [0.05, 0.5, 3, 10])
@pytest.mark.parametrize("has_direct_sound", [True, False])
def test_draw_response_accepts_delay_and_noise_floor(tmp_path, rt60_s, has_direct_sound):
    response = np.pad(make_response(rt60_s)[0 if has_direct_sound else 1 :], RATE_HZ)
    response += np.random.default_rng(1).normal(0, 0.01 * response.max(), len(response))
    assert len(draw_response_lengths(write_float_wav(tmp_path / "hall.wav", response))) == 1


def test_draw_response_selects_all_responses_and_no_noise_from_directory(tmp_path):
    expected = set()
    for name, rt60_s in ("hall.wav", 0.6), ("rir_low_noise.wav", 0.3):
        expected |= draw_response_lengths(write_float_wav(tmp_path / name, make_response(rt60_s)))
    for name, generate_noise in noise.GENERATORS.items():
        write_float_wav(
            tmp_path / f"{name}.wav", generate_noise(5 * RATE_HZ, RATE_HZ, np.random.default_rng(0))
        )
    write_float_wav(tmp_path / "noise-free-sound-0000.wav", make_response(0.2))  # like a knock
    write_float_wav(tmp_path / "long.wav", np.ones(31 * RATE_HZ))
    write_float_wav(tmp_path / "silent.wav", np.zeros(RATE_HZ))
    assert draw_response_lengths(str(tmp_path)) == expected


@pytest.mark.parametrize("name", ["fan.wav", ""], ids=["file", "directory"])
def test_draw_response_raises_error_if_only_noise_is_available(tmp_path, name):
    write_float_wav(tmp_path / "fan.wav", np.random.default_rng(0).normal(0, 0.1, RATE_HZ))
    with pytest.raises(wb.WorkbenchError, match=r"fan\.wav: the signal does not decay"):
        draw_response_lengths(str(tmp_path / name))
