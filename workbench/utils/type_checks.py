"""Report a wrong argument type at a public entry point, from the function's annotations.

The checks are lenient, as the functions are: a list passes for a tuple, and a NumPy scalar for a
number. An annotation that they do not understand accepts any value.
"""

import inspect
import os
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from itertools import islice
from numbers import Real
from types import NoneType
from typing import (
    Any,
    Literal,
    TypeAliasType,
    Union,
    get_args,
    get_origin,
    get_protocol_members,
    is_protocol,
)

import numpy as np
from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError

_MAX_CHECKED_ITEMS = 100
_TYPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError)  # what a wrong type can cause
_ACCEPTED_TYPES: dict[object, Any] = {
    bool: (Real, np.bool),
    float: Real,
}
_TYPE_NAMES: dict[object, str] = {
    NoneType: "None",
    bool: "a bool",
    int: "an integer",
    float: "a number",
    os.PathLike: "a path",
    np.ndarray: "a NumPy array",
    ArrayLike: "an array",
    Callable: "a function",
}


def _list_alternatives(annotation: Any) -> list[Any]:
    """Return the members of a union, with type aliases expanded."""
    if isinstance(annotation, TypeAliasType) and annotation is not ArrayLike:
        return _list_alternatives(annotation.__value__)
    if get_origin(annotation) is Union:
        return [item for member in get_args(annotation) for item in _list_alternatives(member)]
    return [NoneType if annotation is None else annotation]


def _get_item_type(annotation: Any) -> Any:
    """Return the type of a mapping's values or a collection's items, or None for other types."""
    origin = get_origin(annotation)
    if not isinstance(origin, type) or not issubclass(origin, Iterable) or origin is np.ndarray:
        return None
    arguments = get_args(annotation)
    if issubclass(origin, Mapping):
        return arguments[1]
    return arguments[0] if origin is not tuple or arguments[-1] is ... else Any


def _is_mapping_type(annotation: Any) -> bool:
    return issubclass(get_origin(annotation), Mapping)


def _matches_collection(value: Any, annotation: Any) -> bool:
    item_type = _get_item_type(annotation)
    if _is_mapping_type(annotation) != isinstance(value, Mapping):
        return False
    items: Iterable[Any]
    if isinstance(value, Mapping):
        items = value.values()
    elif isinstance(value, list | tuple):
        items = value
    elif isinstance(value, np.ndarray):
        items = np.atleast_1d(value)
    elif isinstance(value, str):
        items = [value]
    else:
        return isinstance(value, Iterable)
    return all(_matches(item, item_type) for item in islice(items, _MAX_CHECKED_ITEMS))


def _matches_alternative(value: Any, annotation: Any) -> bool:
    if annotation is ArrayLike:
        return isinstance(value, list | tuple | range | Real) or hasattr(value, "__array__")
    if get_origin(annotation) is Literal:
        return isinstance(value, tuple(map(type, get_args(annotation))))
    if _get_item_type(annotation) is not None:
        return _matches_collection(value, annotation)
    expected_type = get_origin(annotation) or annotation
    if expected_type is Any or not isinstance(expected_type, type):
        return True
    if expected_type is int:
        return isinstance(value, Real) and value % 1 == 0
    if is_protocol(expected_type):
        return all(hasattr(value, name) for name in get_protocol_members(expected_type))
    return isinstance(value, _ACCEPTED_TYPES.get(expected_type, expected_type))


def _matches(value: Any, annotation: Any) -> bool:
    return any(_matches_alternative(value, item) for item in _list_alternatives(annotation))


def _describe_alternative(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return " or ".join(map(repr, get_args(annotation)))
    if (item_type := _get_item_type(annotation)) is not None:
        collection = "a dict" if _is_mapping_type(annotation) else "a list"
        if item_type is Any:
            return collection
        item_text = _describe_type(item_type)
        return (
            f"{collection} of ({item_text})" if " " in item_text else f"{collection} of {item_text}"
        )
    expected_type = get_origin(annotation) or annotation
    name = getattr(expected_type, "__name__", str(expected_type))
    return _TYPE_NAMES.get(expected_type, name)


def _describe_type(annotation: Any) -> str:
    return " or ".join(dict.fromkeys(map(_describe_alternative, _list_alternatives(annotation))))


def _describe_value(value: object) -> str:
    if not isinstance(value, list | tuple | Mapping):
        return type(value).__name__
    items = value.values() if isinstance(value, Mapping) else value
    item_types = dict.fromkeys(type(item).__name__ for item in islice(items, _MAX_CHECKED_ITEMS))
    return f"{type(value).__name__} of {', '.join(item_types) or 'nothing'}"


def _find_wrong_type(
    function: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    *,
    allow_none: bool = False,
) -> str | None:
    """Describe the first argument that contradicts its annotation, if any does."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    try:
        arguments = signature.bind(*args, **kwargs).arguments
    except TypeError:  # Python's own message names the missing or unknown parameter
        return None
    for name, argument in arguments.items():
        parameter = signature.parameters[name]
        if parameter.annotation is parameter.empty:
            continue
        values = [argument]
        if parameter.kind is parameter.VAR_POSITIONAL:
            values = list(argument)
        elif parameter.kind is parameter.VAR_KEYWORD:
            values = list(argument.values())
        for value in values:
            if not (allow_none and value is None) and not _matches(value, parameter.annotation):
                expected = _describe_type(parameter.annotation)
                return f"{name} must be {expected}, got {_describe_value(value)}"
    return None


def report_wrong_types[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Replace a built-in exception by `WorkbenchError`, if an argument has the wrong type.

    A call that succeeds is not checked, so duck typing works and costs nothing.
    """

    @wraps(function)
    def call_and_report(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except WorkbenchError:
            raise
        except _TYPE_ERRORS as error:
            if message := _find_wrong_type(function, args, kwargs):
                raise WorkbenchError(message) from error
            raise

    return call_and_report


def check_types[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Check the arguments before the call, for a function that stores them to use later.

    None is always accepted, since it commonly disables a limit.
    """

    @wraps(function)
    def check_and_call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if message := _find_wrong_type(function, args, kwargs, allow_none=True):
            raise WorkbenchError(message)
        return function(*args, **kwargs)

    return check_and_call


def report_wrong_method_types[Class: type](cls: Class) -> Class:
    """Apply `report_wrong_types` to the constructor and the public methods, also inherited ones."""
    for name, method in inspect.getmembers_static(cls, inspect.isfunction):
        if name in ("__init__", "__call__", "__getitem__") or not name.startswith("_"):
            setattr(cls, name, report_wrong_types(method))
    return cls
