"""The recorder: speech and images from the browser, as samples in memory."""

from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.explore.framework.capture import MAX_DURATION_S, MAX_FPS, CaptureWidget
from workbench.utils.files import PathLike
from workbench.verification.recordings import resolve_name, save_recordings


class Recorder:
    """A name field above a capture widget, as returned by `recorder`.

    Attributes
    ----------
    samples : list of Sample
        The takes that the user kept, in order. Deleting one from the list discards it.
    """

    def __init__(self, person: str, *, duration_s: float, fps: float) -> None:
        self.samples: list[Sample] = []
        self.name_field = widgets.Text(person, description="Name")
        self.name_field.style.description_width = "initial"
        self.capture = CaptureWidget(self._keep_take)
        self.capture.duration_s = duration_s
        self.capture.fps = fps
        self.widget = widgets.VBox([self.name_field, self.capture], layout={"width": "360px"})

    def save(self, directory: PathLike) -> Path:
        """Write `samples` as a corpus that `load_corpus` reads, with private permissions.

        Parameters
        ----------
        directory : path
            A directory that does not exist yet.

        Returns
        -------
        Path
        """
        return save_recordings(self.samples, directory)

    def _keep_take(self, take: Sample) -> str:
        person = resolve_name(self.name_field.value, {sample.person for sample in self.samples})
        self.samples.append(replace(take, person=person))
        return f"Kept as samples[{len(self.samples) - 1}]."

    def __repr__(self) -> str:
        return f"Recorder (samples: {len(self.samples)})"

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, Any]:
        return self.widget._repr_mimebundle_() | {"text/plain": repr(self)}


def _check_range(name: str, value: Any, maximum: float) -> None:
    if not (isinstance(value, Real) and 0 < float(value) <= maximum):
        raise WorkbenchError(f"{name} must be in (0, {maximum}], got {value!r}")


def recorder(person: str = "me", *, duration_s: float = 5, fps: float | None = None) -> Recorder:
    """Record speech and a snapshot or a clip in the browser, or read files dropped on the widget.

    The browser's noise suppression, echo cancellation and gain control are off. Images are reduced
    to at most 640 pixels a side. No recording is stored in the notebook.

    Parameters
    ----------
    person : str
        The initial content of the name field, which labels each take.
    duration_s : float
        The time after which a recording stops, up to 30 s.
    fps : float, optional
        The frame rate of a clip, up to 25. By default, one snapshot is taken.

    Returns
    -------
    Recorder
        Display it. Each take that the user keeps is appended to its list ``samples``, and
        ``save(directory)`` writes them as a corpus.
    """
    _check_range("duration_s", duration_s, MAX_DURATION_S)
    if fps is not None:
        _check_range("fps", fps, MAX_FPS)
    return Recorder(resolve_name(person, ()), duration_s=duration_s, fps=fps or 0)
