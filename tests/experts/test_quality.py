from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soundfile

import workbench as wb

pytestmark = pytest.mark.integration


def apply_condition(probes, **options):
    return [probe.under(wb.Condition(**options)) for probe in probes]


@pytest.fixture(scope="module")
def get_measure(small_enrolment):
    return cache(lambda name: wb.experts.blind_qualities()[name].enrol(small_enrolment))


@pytest.fixture(scope="module")
def trimmed_probes(later_probes, tmp_path_factory):
    """The `later_probes` without their lead-in of background noise."""
    directory = tmp_path_factory.mktemp("trimmed")
    probes = []
    for probe in later_probes:
        signal = probe.audio(rate_hz=8000)
        onset = np.argmax(np.abs(signal) > 0.3 * np.abs(signal).max())
        path = directory / f"{probe.person}.wav"
        soundfile.write(path, signal[onset:], 8000)
        probes.append(replace(probe, audio_path=path))
    return probes


@pytest.mark.parametrize("noise", ["white", "pink"])
@pytest.mark.parametrize("name", ["speech_likeness", "speech_voicing"])
def test_speech_quality_ranks_noisy_below_clean_with_or_without_lead_in(
    get_measure, later_probes, trimmed_probes, name, noise
):
    measure = get_measure(name)
    noisy_qualities = measure.score(apply_condition(later_probes, noise=noise, snr_db=-8))
    assert noisy_qualities.max() < measure.score(later_probes).min()
    assert noisy_qualities.max() < measure.score(trimmed_probes).min()


@pytest.mark.parametrize("degradation", ["blur:25", "resolution:2", "occlusion:60"])
@pytest.mark.parametrize("name", ["face_confidence", "face_likeness"])
def test_face_quality_decreases_with_degradation(get_measure, later_probes, name, degradation):
    measure = get_measure(name)
    probes = later_probes[:3]
    degraded_qualities = measure.score(apply_condition(probes, image=degradation))
    assert (degraded_qualities < measure.score(probes)).all()


def test_degradation_explorer_reports_no_face_at_maximum_severity(demo):
    explorer = wb.explore.degradation(demo[0]).set(kind="occlusion", severity=1)
    for degradation_type in explorer.controls["kind"].options:
        assert "none found" in explorer.set(kind=degradation_type).text, degradation_type


def test_degradation_explorer_displays_and_names_selected_condition(demo):
    explorer = wb.explore.degradation(demo[0]).set(kind="occlusion", severity=1)
    expected = demo[0].under(wb.Condition(image="occlusion:80")).frames(limit=1).images[0]

    assert explorer.canvas.figure.get_supxlabel().startswith("demo (synthetic)")
    assert explorer.text.startswith('image="occlusion:80"')
    assert np.array_equal(explorer.canvas.figure.axes[0].images[0].get_array(), expected)
