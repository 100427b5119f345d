"""The recorder and the live login, with Chromium's fake microphone and camera."""

import pytest
from PIL import Image

import workbench as wb
from tests.browser.explorer_page import click_button, expect, get_slider, wait_for_explorer
from tests.browser.fake_devices import (
    FakeDevices,
    click_capture_button,
    drop_files,
    get_status,
    grant_permissions,
    open_page_with_devices,
    record_take,
    submit_take,
    wait_for_state,
)
from tests.browser.servers import (
    run_all_cells,
    shut_down_kernels,
    start_server_process,
    write_notebook,
)
from workbench.explore.framework.player import encode_wav

GET_AUDIO_PROCESSING_JS = """video => {
    const settings = video.srcObject.getAudioTracks()[0].getSettings();
    return [settings.noiseSuppression, settings.echoCancellation, settings.autoGainControl];
}"""
GET_SAVED_STATE_JS = """async () => {
    const panel = jupyterapp.shell.currentWidget;
    const views = [...panel.content.widgets].flatMap(cell => cell.outputArea?.widgets ?? []);
    const renderer = views.flatMap(view => view.widgets ?? []).find(item => item._manager);
    const manager = await renderer._manager.promise;
    return JSON.stringify([panel.model.toJSON(), await manager.get_state()]);
}"""
REMOVE_CAMERA_JS = """() => {
    const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = constraints => constraints.video
        ? Promise.reject(new DOMException('', 'NotFoundError')) : getUserMedia(constraints);
}"""
RUN_CODE_JS = """code => jupyterapp.shell.currentWidget.sessionContext.session.kernel
    .requestExecute({code}).done.then(reply => reply.content.evalue ?? '')"""


@pytest.fixture
def devices(tmp_path, demo):
    devices = FakeDevices(tmp_path)
    devices.load_samples([demo[0]])
    return devices


@pytest.fixture
def device_page(browser, devices):
    with open_page_with_devices(browser, devices) as page:
        yield page


@pytest.fixture
def app_directory(device_page, tmp_path):
    """The working, temporary and cache directory of ``workbench app --login``, which is open."""
    directory = tmp_path / "app"
    directory.mkdir()
    environment = {"TMPDIR": str(directory), "WORKBENCH_CACHE": str(directory / "cache")}
    with start_server_process(directory, "app", "--login", **environment) as (_, address, token):
        device_page.goto(address)
        assert "/login" in device_page.url  # the server asks for its token
        grant_permissions(device_page)
        device_page.goto(f"{address}/?token={token}")
        yield directory


def enrol_person(page, devices, name, samples):
    page.get_by_label("Name").fill(name)
    record_take(page, devices, samples)
    submit_take(page)
    expect(get_status(page)).to_contain_text(f"Enrolled {name}")


def switch_to_login(page):
    click_button(page, "Log in")
    expect(page.get_by_label("Claimed identity")).to_be_visible()
    checkbox = page.get_by_label("Check the combination")
    if checkbox.is_visible():
        checkbox.uncheck()
    expect(page.locator(".workbench-prompt")).to_have_text("Say any sentence.")


def assert_decision(page, *, claim, verdict, person):
    page.get_by_label("Claimed identity").select_option(claim)
    expect(page.locator(".workbench-summary")).to_contain_text(f"attempt by {person}.")
    expect(page.locator(".workbench-metrics > div").first).to_have_text(f"{verdict}as {claim}")


def list_data_files(directory):
    """Return the files under `directory`, except the server's own and compiled kernels."""
    ignored_suffixes = (".log", ".json", ".ipynb", ".html", ".nbi", ".nbc", ".txt")
    paths = (path for path in directory.rglob("*") if path.is_file())
    return [
        path
        for path in paths
        if path.suffix not in ignored_suffixes and not path.is_relative_to(directory / "config")
    ]


def test_app_enrols_verifies_saves_and_removes(device_page, devices, app_directory, demo):
    page = device_page
    explorer = wait_for_explorer(page)
    enrol_person(page, devices, "alpha", demo.people["alpha"][:1])
    switch_to_login(page)

    record_take(page, devices, demo.people["alpha"][1:2])
    submit_take(page)
    assert_decision(page, claim="alpha", verdict="Accepted", person="alpha")
    get_slider(explorer, "Dim light").locator(".noUi-handle").press("End")
    assert_decision(page, claim="alpha", verdict="Rejected", person="alpha")
    expect(page.locator(".workbench-preview img")).to_be_visible()
    assert list_data_files(app_directory) == []

    click_button(explorer, "Save")
    expect(explorer).to_contain_text("Saved to")
    assert len(wb.load_corpus(app_directory / "classroom")) == 2

    page.get_by_label("Person to remove").select_option("alpha")
    click_button(explorer, "Remove")
    expect(page.locator(".workbench-metrics")).to_have_text("0enrolled")
    expect(page.locator(".workbench-preview img")).to_be_hidden()


def check_refused_permission(page):
    click_capture_button(page, "start")
    expect(get_status(page)).to_contain_text("Permission was refused")


def check_missing_camera(page):
    page.evaluate(REMOVE_CAMERA_JS)
    click_capture_button(page, "start")
    expect(get_status(page)).to_contain_text("No camera")
    click_capture_button(page, "cancel")


def check_dropped_files(page, sample, directory):
    text_path = directory / "<b>notes.wav"
    text_path.write_text("not audio")
    drop_files(page, text_path)
    expect(get_status(page)).to_contain_text("<b>notes.wav: this browser cannot decode it")

    audio_path = directory / "voice.wav"
    audio_path.write_bytes(encode_wav(sample.audio(rate_hz=8000)[:16000], rate_hz=8000))
    drop_files(page, audio_path)
    expect(get_status(page)).to_have_text("2.0 s of audio and no images.")
    image_path = directory / "face.png"
    Image.fromarray(sample.frames(limit=1).images[0]).save(image_path)
    drop_files(page, image_path)
    expect(get_status(page)).to_have_text("2.0 s of audio and 1 image.")
    submit_take(page)

    page.locator("input[type=file]").last.set_input_files(sample.audio_path)
    expect(get_status(page)).to_contain_text("s of audio and 9 images.")
    submit_take(page)


def check_preview_and_retake(page):
    grant_permissions(page)
    click_capture_button(page, "start")
    wait_for_state(page, "preview")
    assert page.locator("video").evaluate(GET_AUDIO_PROCESSING_JS) == [False] * 3
    page.wait_for_function("document.querySelector('meter').value > 0.3")
    stream = page.locator("video").evaluate_handle("video => video.srcObject")
    click_capture_button(page, "record")
    click_capture_button(page, "retake")
    assert not stream.evaluate("stream => stream.active")
    click_capture_button(page, "record")
    submit_take(page)


@pytest.mark.slow
def test_recorder_returns_samples_and_stores_none_in_notebook(
    device_page, lab_server, demo, tmp_path
):
    page = device_page
    code = "import workbench as wb\nrecorder = wb.explore.recorder(duration_s=1, fps=4)\nrecorder"
    name = write_notebook(lab_server.course_directory / "recorder.ipynb", code)
    run_all_cells(page, lab_server.address, lab_server.token, name)
    wait_for_state(page, "idle")
    initial_state = page.evaluate(GET_SAVED_STATE_JS)
    assert "max_duration_s" in initial_state  # so the state includes the capture widget

    check_refused_permission(page)
    check_dropped_files(page, demo[0], tmp_path)
    check_preview_and_retake(page)
    check_missing_camera(page)

    assert page.evaluate(GET_SAVED_STATE_JS) == initial_state
    assert page.evaluate(RUN_CODE_JS, f"recorder.save({str(tmp_path / 'saved')!r})") == ""
    durations_s = [sample.duration_s for sample in wb.load_corpus(tmp_path / "saved")]
    assert durations_s == pytest.approx([2, demo[0].duration_s, 1], abs=0.5)
    shut_down_kernels(page)


@pytest.mark.real
@pytest.mark.usefixtures("app_directory")
def test_app_accepts_only_genuine_vidtimit_attempt(device_page, devices, shared):
    page = device_page
    people = wb.load_corpus(shared / "vidtimit").people
    # Three subjects of one sex, on whom the default rule was not fitted.
    first, second, stranger = sorted(people)[1::2][:3]
    wait_for_explorer(page)
    for person in first, second:
        enrol_person(page, devices, person, people[person][:2])
    switch_to_login(page)

    for person, label, verdict in (
        (first, first, "Accepted"),
        (second, second, "Rejected"),
        (stranger, "guest", "Rejected"),
    ):
        page.get_by_label("Who is recording").select_option(label)
        record_take(page, devices, people[person][-1:])
        submit_take(page)
        assert_decision(page, claim=first, verdict=verdict, person=label)
    assert_decision(page, claim=second, verdict="Rejected", person="guest")
    expect(page.locator(".workbench-readout")).to_contain_text("False acceptances: 0 of 4")
