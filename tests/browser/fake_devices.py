"""A Chromium whose microphone and camera play samples, and actions on the recorder."""

from contextlib import contextmanager

import cv2
import numpy as np
import soundfile
from PIL import Image, ImageOps

from tests.browser.explorer_page import expect
from tests.browser.servers import CHROMIUM_FLAGS, find_chromium

_RATE_HZ = 48000
_FRAME_SIZE = (640, 480)
_FPS = 4


class FakeDevices:
    """The files of Chromium's fake devices, which it reads again whenever they are opened."""

    def __init__(self, directory):
        self.audio_path = directory / "microphone.wav"
        self.video_path = directory / "camera.y4m"

    def load_samples(self, samples):
        """Make the devices play `samples` in a loop, and return their duration in seconds."""
        signal = np.concatenate([sample.audio(rate_hz=_RATE_HZ) for sample in samples])
        soundfile.write(self.audio_path, signal, _RATE_HZ, "PCM_16")
        with self.video_path.open("wb") as file:
            file.write(b"YUV4MPEG2 W%d H%d F%d:1 Ip A1:1 C420jpeg\n" % (*_FRAME_SIZE, _FPS))
            for sample in samples:
                for image in sample.frames(limit=7, colour=True).images:
                    frame = np.array(ImageOps.pad(Image.fromarray(image), _FRAME_SIZE))
                    file.write(b"FRAME\n" + cv2.cvtColor(frame, cv2.COLOR_RGB2YUV_I420).tobytes())
        return len(signal) / _RATE_HZ


@contextmanager
def open_page_with_devices(browser, devices):
    """Yield a page that refuses permission, until `grant_permissions` is called."""
    flags = [
        "--use-fake-device-for-media-stream",
        "--deny-permission-prompts",
        f"--use-file-for-fake-audio-capture={devices.audio_path}",
        f"--use-file-for-fake-video-capture={devices.video_path}",
    ]
    with browser.browser_type.launch(
        executable_path=find_chromium(), args=[*CHROMIUM_FLAGS, *flags]
    ) as device_browser:
        page = device_browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(120_000)
        yield page


def grant_permissions(page):
    page.context.grant_permissions(["microphone", "camera"])


def click_capture_button(page, name):
    page.locator(f".workbench-capture button[name={name}]").click()


def get_status(page):
    return page.locator(".workbench-status")


def wait_for_state(page, state):
    expect(page.locator(".workbench-capture")).to_have_attribute("data-state", state)


def record_take(page, devices, samples):
    """Play `samples` once, and record them up to the recorder's time limit."""
    duration_s = devices.load_samples(samples)
    click_capture_button(page, "start")
    click_capture_button(page, "record")
    page.wait_for_timeout(1000 * duration_s)
    page.evaluate("document.querySelector('[name=stop]:not([hidden])')?.click()")
    wait_for_state(page, "review")


def submit_take(page):
    click_capture_button(page, "submit")
    wait_for_state(page, "idle")


def drop_files(page, *paths):
    """Dispatch a drop event with the files at `paths` to the recorder."""
    files = [[path.name, list(path.read_bytes())] for path in paths]
    data_transfer = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files) {
                transfer.items.add(new File([Uint8Array.from(bytes)], name));
            }
            return transfer;
        }""",
        files,
    )
    page.locator(".workbench-preview").dispatch_event("drop", {"dataTransfer": data_transfer})
