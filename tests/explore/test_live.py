"""The recorder and the live login, driven by the messages that the browser sends."""

from io import BytesIO

import numpy as np
import pytest
from ipywidgets.embed import dependency_state
from PIL import Image

import workbench as wb
from workbench.cache import memory
from workbench.explore.framework.player import encode_wav
from workbench.explore.live.station import LOG_IN

HTML_NAME = "a<img src=x>$b_{"


def submit_take(capture, sample, *, gain=1):
    """Send `sample` as the browser does, and return the kernel's acknowledgement."""
    jpeg = BytesIO()
    Image.fromarray(sample.frames(limit=1, colour=True).images[0]).save(jpeg, "jpeg")
    wav = encode_wav(gain * sample.audio(rate_hz=16000), rate_hz=16000)
    replies = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(capture, "send", lambda message, buffers=(): replies.append(message))
        capture.handle_message({"type": "begin"})
        capture.handle_message({"type": "frame"}, [jpeg.getvalue()])
        capture.handle_message({"type": "audio"}, [wav])
        capture.handle_message({"type": "submit"})
    return replies[-1]


def test_recorder_appends_named_sample(demo):
    recorder = wb.explore.recorder("alpha")

    submit_take(recorder.capture, demo[0])

    (sample,) = recorder.samples
    assert sample.person == "alpha"
    assert sample.senses == ("audio", "image")
    assert sample.duration_s == pytest.approx(demo[0].duration_s, abs=0.05)


def test_recorder_reports_empty_name(demo):
    recorder = wb.explore.recorder()
    recorder.name_field.value = " "

    assert submit_take(recorder.capture, demo[0])["is_error"]
    assert recorder.samples == []


def test_recorder_state_is_unchanged_by_take(demo):
    recorder = wb.explore.recorder()
    initial_state = dependency_state(recorder.widget)

    submit_take(recorder.capture, demo[0])

    assert dependency_state(recorder.widget) == initial_state


@pytest.mark.parametrize("options", [{"duration_s": 31}, {"duration_s": "5"}, {"fps": 0}])
def test_recorder_refuses_option_out_of_range(options):
    with pytest.raises(wb.WorkbenchError, match=next(iter(options))):
        wb.explore.recorder(**options)


@pytest.mark.integration
def test_live_login_runs_from_enrolment_to_removal(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    explorer = wb.explore.live_login()
    station = explorer.station
    enrolment, probe = demo.people["alpha"][0], demo.people["alpha"][1]
    assert "74 speakers of AN4" in explorer._readout_widget.value

    station.name_field.value = HTML_NAME
    submit_take(station.capture, enrolment)
    station.mode.value = LOG_IN
    station.phrase_checkbox.value = False
    submit_take(station.capture, probe)
    assert explorer.text.startswith(f"Accepted as {HTML_NAME}")
    assert "<img" not in explorer._readout_widget.value

    cached_keys = set(memory._results)
    assert explorer.set(image="dark:10", snr_db=-20, room="room:0.4").text.startswith("Rejected")
    assert explorer.set(threshold=0).text.startswith("Accepted")
    assert set(memory._results) == cached_keys

    assert submit_take(station.capture, probe, gain=0)["is_error"]
    assert explorer.text.startswith("Not scored")

    assert list(tmp_path.iterdir()) == []
    explorer.buttons["Save"].click()
    explorer.buttons["Save"].click()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["classroom", "classroom-2"]

    explorer.removal_menu.value = HTML_NAME
    explorer.buttons["Remove"].click()
    assert explorer.classroom.recordings == []
    assert "src=x" not in str(dependency_state(explorer.widget))


@pytest.mark.integration
def test_live_login_plots_the_scores_of_its_classroom(demo):
    classroom = wb.Classroom()
    classroom.enrol("alpha", demo.people["alpha"][0])
    classroom.attempt(demo.people["bravo"][0])
    attempt = classroom.attempt(demo.people["alpha"][1], person="alpha")

    explorer = wb.explore.live_login(classroom).set(weight=0.9, a=2, b=1)

    score_ax, _, histogram_ax, _ = explorer.canvas.figure.axes
    fused_score = classroom.decide(attempt, "alpha").score
    heights, edges, _ = histogram_ax.patches[0].get_data()
    assert classroom.rule.weights == pytest.approx((0.9, 0.1))
    assert score_ax.patches[-1].get_width() == fused_score
    assert np.flatnonzero(heights).tolist() == [edges.searchsorted(fused_score) - 1]
