"""The missing-features explorer."""

import re
from io import BytesIO

import numpy as np
import pytest
import soundfile

import workbench as wb
from tests.explore.det_checks import find_det_axes
from tests.plots.test_det_crossing import assert_curves_cross_at_legend_eers

pytestmark = pytest.mark.integration

FULL_BAND_HZ = (0, 8000)
BAND_LIMITED_NOISE = {"noise": "white", "band_hz": (300, 5000), "snr_db": -8}
BAND_LIMITED_CONDITION = wb.Condition("white", -8, (300, 5000))


@pytest.fixture(scope="module")
def explorer(four_subject_corpus):
    """One explorer for all tests, which reuse its conditions because it caches their scores."""
    return wb.explore.missing_features(four_subject_corpus)


def get_displayed_text(explorer):
    """Return the readout's text without running the deferred work, as `explorer.text` would."""
    return re.sub("<.*?>", "", explorer._readout_widget.value)


def run_deferred_step(explorer):
    explorer._handle_message({"type": "idle"})
    return get_displayed_text(explorer)


def test_missing_features_eers_equal_those_of_run(explorer, four_subject_corpus):
    systems = wb.experts.robust_systems()
    scores = wb.run(four_subject_corpus, systems, conditions=[BAND_LIMITED_CONDITION], qualities={})

    explorer.set(**BAND_LIMITED_NOISE, det=True)

    for name in scores.systems:
        assert f"{name} {scores.test.eer(name):.1%}" in explorer.text


def test_missing_features_det_curves_cross_diagonal_at_reported_eers(explorer):
    explorer.set(**BAND_LIMITED_NOISE, det=True)
    (ax,) = find_det_axes(explorer.canvas.figure)
    legend_eers = [re.search(r"[\d.]+%", text.get_text())[0] for text in ax.get_legend().texts]

    assert_curves_cross_at_legend_eers(ax)
    assert re.findall(r"[\d.]+%", explorer.text) == legend_eers


def test_missing_features_player_has_noisy_probe(explorer, four_subject_corpus):
    explorer.set(**BAND_LIMITED_NOISE, det=False)
    probe = four_subject_corpus[explorer.values["utterance"]].under(BAND_LIMITED_CONDITION)

    signal, rate_hz = soundfile.read(BytesIO(explorer.sidebar.children[-1].value))

    assert np.corrcoef(signal, probe.audio(rate_hz=rate_hz))[0, 1] > 0.999


def test_missing_features_redraws_after_each_control_change(explorer):
    explorer.set(noise="pink", band_hz=FULL_BAND_HZ, snr_db=0, det=False)
    assert "EER" not in explorer.text
    changes = {
        **BAND_LIMITED_NOISE,
        "utterance": explorer.controls["utterance"].options[-1],
        "system": "pum",
        "det": True,
    }

    for name, value in changes.items():
        previous_image = bytes(explorer.canvas.widget.value)
        explorer.controls[name].value = value
        assert not explorer.text.startswith("Error")
        assert bytes(explorer.canvas.widget.value) != previous_image, name


def test_missing_features_hides_stale_eers_until_rescored(explorer):
    explorer.set(**BAND_LIMITED_NOISE, det=True)

    explorer.controls["snr_db"].value = 3

    assert "%" not in get_displayed_text(explorer)
    assert "Scoring" in get_displayed_text(explorer)
    assert "%" in explorer.text


@pytest.mark.parametrize(
    ("noise", "expected_band_hz"), [("band-limited", (1000, 2000)), ("siren", (700, 1300))]
)
def test_missing_features_locks_band_for_fixed_band_noise(explorer, noise, expected_band_hz):
    explorer.set(det=False, noise="white", band_hz=(3000, 4000))

    assert explorer.set(noise=noise).values["band_hz"] == expected_band_hz
    assert explorer.controls["band_hz"].disabled
    assert explorer.set(noise="pink").values["band_hz"] == FULL_BAND_HZ


def test_condition_rejects_band_outside_fixed_band_of_noise():
    with pytest.raises(wb.WorkbenchError, match="band_hz must overlap the band of siren noise"):
        wb.Condition("siren", 0, (3000, 4000))


def test_missing_features_reports_empty_band(explorer):
    explorer.set(noise="white", det=False)

    explorer.controls["band_hz"].value = 500, 500

    assert explorer.text.startswith("Error: band_hz must satisfy 0 <= low < high")
    assert explorer.text.endswith("got (500, 500)")


def test_missing_features_scores_incrementally_and_restarts_after_change(explorer):
    explorer.set(**BAND_LIMITED_NOISE, det=True)

    explorer.controls["snr_db"].value = 11
    assert "probe 1 of" in run_deferred_step(explorer)
    assert "probe 1 of" not in run_deferred_step(explorer)

    explorer.controls["snr_db"].value = 13
    text = run_deferred_step(explorer)
    assert "probe 1 of" in text
    while "Scoring" in text:
        text = run_deferred_step(explorer)
    for eer in re.findall(r"[\d.]+%", explorer.set(snr_db=13).text):
        assert eer in text


def test_snr_slider_is_descending_in_every_explorer(explorer, four_subject_corpus):
    explorers = explorer, wb.explore.speech_features(four_subject_corpus), wb.explore.fusion()

    for slider in (instance.controls["snr_db"] for instance in explorers):
        levels_db = [level for _, level in slider.options]
        assert levels_db == sorted(levels_db, reverse=True)


def test_snr_slider_rounds_to_nearest_level(explorer):
    assert explorer.set(det=False, **BAND_LIMITED_NOISE | {"snr_db": 2.8}).values["snr_db"] == 3
