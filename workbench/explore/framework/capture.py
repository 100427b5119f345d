"""Capture of speech and images in the browser, as samples in memory."""

from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from typing import Any

import numpy as np
import soundfile
import traitlets
from PIL import Image

from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.explore.framework.frontend import RecoverableWidget, read_asset, read_module
from workbench.explore.framework.player import encode_wav

MAX_DURATION_S = 30
MAX_FPS = 25
_PLAYBACK_RATE_HZ = 16000


def _decode_image(jpeg: bytes) -> np.ndarray:
    with Image.open(BytesIO(jpeg), formats=["JPEG"]) as image:
        return np.array(image.convert("RGB"))


def _decode_take(wav: bytes | None, jpegs: Sequence[bytes], *, fps: float) -> Sample:
    if not (wav or jpegs):
        raise WorkbenchError("expected audio or an image, got an empty recording")
    media: dict[str, Any] = {}
    if wav:
        media["audio"], media["rate_hz"] = soundfile.read(BytesIO(wav), dtype="float32")
    if len(jpegs) == 1:
        media["image"] = _decode_image(jpegs[0])
    elif jpegs:
        media |= {"frames": map(_decode_image, jpegs), "fps": fps}
    return Sample(**media)


class CaptureWidget(RecoverableWidget):
    """The kernel's side of ``capture.js``. No trait holds media, since notebooks store traits.

    `on_submit` receives each take and returns a message for the user. If it raises, the browser
    displays the error and retains the take. `on_ready` is called when the preview is free for
    `send_playback`. An `fps` of 0 captures one snapshot.
    """

    _esm = read_asset("messaging.js") + read_asset("media.js") + read_module("capture.js")
    _css = read_asset("capture.css")
    duration_s = traitlets.Float(5).tag(sync=True)
    max_duration_s = traitlets.Float(MAX_DURATION_S).tag(sync=True)
    fps = traitlets.Float(0).tag(sync=True)
    in_app = traitlets.Bool().tag(sync=True)

    def __init__(
        self, on_submit: Callable[[Sample], str], on_ready: Callable[[], object] | None = None
    ) -> None:
        super().__init__()
        self._on_submit = on_submit
        self._on_ready = on_ready
        self._wav: bytes | None = None
        self._jpegs: list[bytes] = []
        self.on_msg(lambda _, message, buffers: self.handle_message(message, buffers))

    def handle_message(self, message: Mapping[str, Any], buffers: Sequence[Any] = ()) -> None:
        """Handle an event from ``capture.js``, which sends a take one part at a time."""
        match message["type"]:
            case "begin":
                self._discard_parts()
            case "audio":
                self._wav = bytes(buffers[0])
            case "frame":
                self._jpegs.append(bytes(buffers[0]))
            case "submit":
                self._submit_take()
            case "ready" if self._on_ready:
                self._on_ready()

    def send_playback(self, sample: Sample | None) -> None:
        """Display the audio and the middle image of `sample` in the idle preview, or clear it."""
        buffers = []
        if sample is not None:
            wav = encode_wav(sample.audio(rate_hz=_PLAYBACK_RATE_HZ), rate_hz=_PLAYBACK_RATE_HZ)
            jpeg = BytesIO()
            Image.fromarray(sample.frames(limit=1, colour=True).images[0]).save(jpeg, "jpeg")
            buffers = [wav, jpeg.getvalue()]
        self.send({"type": "playback"}, buffers)

    def _discard_parts(self) -> None:
        self._wav = None
        self._jpegs = []

    def _submit_take(self) -> None:
        try:
            text = self._on_submit(_decode_take(self._wav, self._jpegs, fps=self.fps))
        except Exception as error:  # the browser waits for a reply, whatever the error
            self.send({"type": "ack", "text": f"Error: {error}", "is_error": True})
            if not isinstance(error, WorkbenchError):
                raise
        else:
            self.send({"type": "ack", "text": text, "is_error": False})
        finally:
            self._discard_parts()
