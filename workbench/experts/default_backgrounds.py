"""The background models that ship with the package, for galleries too small to train on.

``python -m scripts.default_backgrounds`` builds them. They hold aggregate statistics only.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from workbench.experts.background import BackgroundPipeline
from workbench.experts.extraction import get_enrolment_front_end
from workbench.storage.archive import load
from workbench.utils.files import list_default_backgrounds


def describe_settings(expert: Any) -> str:
    """Return the settings that a pipeline must have in order to use a default background model."""
    front_end = get_enrolment_front_end(expert.front_end)
    return repr((front_end, expert.back_end, expert.normalisation))


@cache
def _load_default_background(path: Path) -> dict[str, Any]:
    return load(path)


def _apply_settings(
    background: BackgroundPipeline, untrained: BackgroundPipeline
) -> BackgroundPipeline:
    """Return `background` with those settings of `untrained` that do not affect its training."""
    note = (
        "the expert has no background set and cannot be trained on the clients, so it uses the "
        f"default background model ({background.background_set})"
    )
    front_end = background.front_end
    if get_enrolment_front_end(front_end) == get_enrolment_front_end(untrained.front_end):
        front_end = untrained.front_end
    return replace(
        background, front_end=front_end, augmentation=untrained.augmentation, notes=(note,)
    )


def find_default_background(untrained: BackgroundPipeline) -> BackgroundPipeline | None:
    """Return the default background model of a preset, or None if its settings have none."""
    settings = describe_settings(untrained)
    for path in list_default_backgrounds():
        contents = _load_default_background(path)
        if settings in contents["settings"]:
            background = contents["background"]
            background_set = replace(
                background.background_set, content_hashes=contents["content_hashes"]
            )
            return _apply_settings(replace(background, background_set=background_set), untrained)
    return None
