"""The base class of widgets that have a JavaScript module."""

from pathlib import Path
from uuid import uuid4

import anywidget
import traitlets


def read_asset(name: str) -> str:
    """Return the text of the file `name` in this package."""
    return Path(__file__).with_name(name).read_text("utf-8")


def read_module(name: str) -> str:
    """Return the JavaScript module `name`, with ``withRecovery`` in its scope."""
    return read_asset("recovery.js") + read_asset(name)


class RecoverableWidget(anywidget.AnyWidget):
    """A widget that survives anywidget's initialisation timeout: see ``recovery.js``."""

    comm_id = traitlets.Unicode().tag(sync=True)

    def __init__(self) -> None:
        comm_id = uuid4().hex
        super().__init__(model_id=comm_id, comm_id=comm_id)
