"""Specify a channel or image degradation as steps, such as ``blur:8+dark:6``, or as a function."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.errors import WorkbenchError
from workbench.utils.parallel import lock_user_code

_ANONYMOUS_FUNCTION_NAME = "own"  # written to score tables


class TransformSpec(NamedTuple):
    """A built-in transform: its function, and the unit and range of its level.

    An empty `unit` means that it takes no level. `parse_path`, if set, validates a non-numeric
    level and returns it.
    """

    apply: Callable[..., np.ndarray]
    unit: str = ""
    low: float = math.nan
    high: float = math.nan
    parse_path: Callable[[str], str] | None = None


Step = tuple[str, float | str | None]  # a transform's name and level


def _normalise_transform_name(name: str) -> str:
    return re.sub(r"[ .]", "", name.lower())


def _parse_level(step_text: str, name: str, transform: TransformSpec) -> float | str | None:
    """Return the level in `step_text`: a number, a path, or None if `transform` takes none."""
    level_text = step_text.partition(":")[2].strip()
    if not transform.unit:
        if level_text:
            raise WorkbenchError(f"{name} takes no level, got {step_text!r}")
        return None
    try:
        level = float(level_text)
    except ValueError:
        if transform.parse_path and level_text:
            return transform.parse_path(level_text)
        level = math.nan
    if not transform.low <= level <= transform.high:
        raise WorkbenchError(
            f"expected {name}:LEVEL with LEVEL in [{transform.low:g}, {transform.high:g}] "
            f"({transform.unit}), got {step_text!r}"
        )
    return level


def _is_continuation(
    fragment: str, previous_step: str, transforms: Mapping[str, TransformSpec]
) -> bool:
    """Return whether the ``+`` before `fragment` belongs to the level of `previous_step`."""
    if _normalise_transform_name(fragment.partition(":")[0]) in transforms:
        return False
    previous_name, _, previous_level = map(str.strip, previous_step.partition(":"))
    transform = transforms.get(previous_name.lower())
    if transform is None:
        return False
    is_inside_path = bool(transform.parse_path) and not re.fullmatch(r"[\d.]+", previous_level)
    is_number_sign = bool(transform.unit) and not previous_level
    return is_inside_path or is_number_sign


def _split_steps(spec: str, transforms: Mapping[str, TransformSpec]) -> list[str]:
    """Split `spec` at each ``+`` that is neither part of a path nor the sign of a number."""
    step_texts: list[str] = []
    for fragment in spec.split("+"):
        if step_texts and _is_continuation(fragment, step_texts[-1], transforms):
            step_texts[-1] += f"+{fragment}"
        else:
            step_texts.append(fragment)
    return [step_text.strip() for step_text in step_texts]


def parse_transforms(
    spec: str, transforms: Mapping[str, TransformSpec], *, identity_name: str, category: str
) -> tuple[Step, ...]:
    """Return the (name, level) of each step in `spec`, or no steps for `identity_name`.

    `category`, such as ``channel``, is used in error messages.
    """
    if spec.strip().lower() == identity_name:
        return ()
    steps = []
    for step_text in _split_steps(spec, transforms):
        name = _normalise_transform_name(step_text.partition(":")[0].strip())
        if name not in transforms:
            choices = [f"{key}:LEVEL" if value.unit else key for key, value in transforms.items()]
            raise WorkbenchError(
                f"unknown {category} {step_text!r}; expected {identity_name} or one of "
                f"{', '.join(choices)}"
            )
        steps.append((name, _parse_level(step_text, name, transforms[name])))
    return tuple(steps)


def _format_step(name: str, level: float | str | None) -> str:
    if level is None:
        return name
    return f"{name}:{level}" if isinstance(level, str) else f"{name}:{level:g}"


def format_transforms(steps: tuple[Step, ...]) -> str:
    """Return the canonical string for `steps`."""
    return "+".join(_format_step(name, level) for name, level in steps)


def _get_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # a compiled function may have no signature
        return {}


def _is_required_positional(parameter: inspect.Parameter) -> bool:
    is_positional = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    return is_positional and parameter.default is parameter.empty


@dataclass(frozen=True, eq=False)
class CustomTransform:
    """A user-defined transform. Instances compare by identity, so none reuses another's cache."""

    name: str
    function: Callable[..., Any]

    @classmethod
    def from_function(cls, function: Callable[..., Any]) -> CustomTransform:
        """Wrap `function` under its ``__name__``, unwrapping a `functools.partial`."""
        name = getattr(getattr(function, "func", function), "__name__", "")
        return cls(name if name.isidentifier() else _ANONYMOUS_FUNCTION_NAME, function)

    def __str__(self) -> str:
        return self.name

    def apply(
        self, array: np.ndarray, *extra_args: Any, rng: np.random.Generator, ndim: int
    ) -> np.ndarray:
        """Call the function on a copy of `array` and check that its output has `ndim` axes.

        It receives as many of `extra_args` as it requires, and `rng` if it has that parameter.
        """
        parameters = _get_parameters(self.function)
        kwargs = {"rng": rng} if "rng" in parameters else {}
        parameters.pop("rng", None)
        extra_count = sum(map(_is_required_positional, list(parameters.values())[1:]))
        with lock_user_code(self.function):
            output = self.function(array.copy(), *extra_args[:extra_count], **kwargs)
        result = np.asarray(output)
        is_numeric = result.dtype.kind in "iuf"
        if not is_numeric or result.ndim != ndim or not np.isfinite(result).all():
            raise WorkbenchError(
                f"transform {self.name!r} must return a {ndim}-dimensional array of finite "
                f"numbers, got {type(output).__name__} of shape {result.shape}"
            )
        return result
