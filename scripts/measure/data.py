"""Paths under WORKBENCH_DATA."""

import os
from pathlib import Path

import workbench as wb

AMBIENT_NOISES = {
    "street": "noise/ambient/city.ogg",
    "cafe": "noise/ambient/coffee-shop.ogg",
    "wind": "noise/ambient/wind.ogg",
}
SEMINAR_ROOM = "rooms/seminar-room.wav"


def get_data_path(relative_path: str) -> Path:
    """Return `relative_path` under WORKBENCH_DATA, or raise `WorkbenchError` if it is missing."""
    data_directory = os.environ.get("WORKBENCH_DATA")
    if not data_directory:
        raise wb.WorkbenchError(f"set WORKBENCH_DATA to the directory that holds {relative_path}")
    path = Path(data_directory, relative_path)
    if not path.exists():
        raise wb.WorkbenchError(f"WORKBENCH_DATA={data_directory} has no {relative_path}")
    return path
