"""The package's exception and warning classes."""

from collections.abc import Iterator
from contextlib import contextmanager


class WorkbenchError(ValueError):
    """Invalid input. The message is one line that names the parameter or location and the value."""

    def _render_traceback_(self) -> list[str]:
        """Return what IPython displays in place of the traceback: the message, as plain text."""
        return [f"{type(self).__name__}: {self}", *getattr(self, "__notes__", ())]


class Unusable(WorkbenchError):
    """A readable sample that yields no features: silence, too little audio, or no face.

    Experiments count it as a failure to acquire and continue.
    """


class NotPossible(WorkbenchError):
    """The corpus lacks data that the operation requires: audio, video or development trials."""


@contextmanager
def if_possible() -> Iterator[None]:
    """Skip the rest of a ``with`` block that raises `NotPossible`, and print the reason.

    Examples
    --------
    >>> demo = wb.load_corpus("demo")
    >>> voices = wb.Corpus("voices", tuple(sample.only("audio") for sample in demo.samples))
    >>> with wb.if_possible():
    ...     wb.run(voices, {"face": wb.experts.eigenfaces()})
    Skipped: expert 'face' requires image data, but corpus 'voices' has none.
    """
    try:
        yield
    except NotPossible as error:
        print(f"Skipped: {error}.")


class EnrolmentError(WorkbenchError):
    """The subjects in `people` have no usable enrolment sample.

    In experiments, trials against these subjects score NaN.
    """

    def __init__(self, message: str, people: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.people = people


class WorkbenchWarning(UserWarning):
    """Some input was excluded or may be invalid, and processing continued."""


class BackgroundWarning(WorkbenchWarning):
    """An expert has no adequate background set, and uses a default one or is unreliable."""
