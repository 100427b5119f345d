"""Create the experts that ``--expert`` names: presets, and files written by `save`."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path

from workbench import experts as builtin_experts
from workbench.cli._inputs import split_source
from workbench.errors import WorkbenchError
from workbench.experts.base import Expert
from workbench.experts.pipeline import Pipeline
from workbench.scores.table import check_system_name
from workbench.storage.archive import load

_QUALITY_MEASURE_NAMES = ("noise_quality",)


def _is_preset(value: object) -> bool:
    """Return whether `value` is a function that returns a `Pipeline` and requires no argument."""
    if not inspect.isfunction(value):
        return False
    signature = inspect.signature(value)
    parameters = signature.parameters.values()
    has_defaults = all(parameter.default is not parameter.empty for parameter in parameters)
    return has_defaults and signature.return_annotation is Pipeline


def list_presets() -> dict[str, Callable[..., Pipeline]]:
    members = inspect.getmembers(builtin_experts, _is_preset)
    return {name: preset for name, preset in members if name not in _QUALITY_MEASURE_NAMES}


def _create_preset(preset: Callable[..., Pipeline], argument: str) -> Pipeline:
    """Call `preset`, with any `argument` as its first positional parameter."""
    if not argument:
        return preset()
    parameter = next(iter(inspect.signature(preset).parameters.values()), None)
    if parameter is None or parameter.kind is parameter.KEYWORD_ONLY:
        raise WorkbenchError(f"--expert {preset.__name__} takes no argument, got {argument!r}")
    return preset(argument)


def _load_experts(path: Path) -> dict[str, Expert]:
    """Load one expert, which is named after the file, or a dict of them."""
    contents = load(path)
    experts = contents if isinstance(contents, dict) and contents else {path.stem: contents}
    for expert in experts.values():
        if not hasattr(expert, "enrol"):
            raise WorkbenchError(
                f"{path}: expected an expert or a result of fit_background, or a dict of them, "
                f"got {type(expert).__name__}"
            )
    return experts


def _resolve_experts(specification: str) -> dict[str, Expert]:
    presets = list_presets()
    name, _, argument = specification.partition(":")
    if name in presets:
        return {name: _create_preset(presets[name], argument)}
    path = Path(specification).expanduser()
    if not path.is_file():
        raise WorkbenchError(
            f"--expert must be a file written by wb.save or one of {', '.join(presets)}; "
            f"got {specification!r}"
        )
    return _load_experts(path)


def create_experts(arguments: Sequence[str]) -> dict[str, Expert]:
    """Return the experts of ``[SYSTEM=]PRESET[:ARGUMENT]`` and ``[SYSTEM=]FILE`` arguments."""
    experts: dict[str, Expert] = {}
    for system, specification in map(split_source, arguments):
        resolved_experts = _resolve_experts(specification)
        if system and len(resolved_experts) > 1:
            raise WorkbenchError(
                f"--expert {system}={specification}: the file must hold 1 expert to be renamed, "
                f"got {len(resolved_experts)}"
            )
        for default_name, expert in resolved_experts.items():
            name = system or default_name
            check_system_name(name)
            if name in experts:
                raise WorkbenchError(
                    f"--expert: two systems are named {name!r}; name one, as in "
                    f"SYSTEM={specification}"
                )
            experts[name] = expert
    return experts
