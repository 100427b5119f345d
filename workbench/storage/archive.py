"""Serialisation of enrolled experts and fitted rules, without pickle.

A file is a NumPy ``.npz`` archive. Its member ``contents`` is JSON that describes the object, and
the other members are the object's numeric arrays. Loading creates only plain values, and the
classes and public functions that `registry` lists.
"""

import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError
from workbench.storage import migrate_v1, registry
from workbench.utils.files import PathLike, atomic_write
from workbench.utils.type_checks import report_wrong_types

FORMAT = "voice-face-workbench model"
VERSION = 2
MAX_BYTES = 4 << 30

UserFunction = Callable[..., Any]
UserFunctions = UserFunction | Mapping[str, UserFunction]

_USER_FUNCTION_FIELDS = ("function", "front_end")  # the fields that may hold user-defined code
_DEFAULT_FUNCTION_LABEL = "function"
_NUMERIC_DTYPE_KINDS = "biuf"
_CORRUPT_FILE_ERRORS = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def _get_public_function_name(function: FunctionType) -> str | None:
    """Return the stored name of a public function of this package, or None for any other."""
    package = str(function.__module__).removeprefix("workbench.").partition(".")[0]
    name = f"{package}.{function.__name__}"
    return name if registry.get_function(name) is function else None


class _Encoder:
    """Converts an object to JSON values, and collects its arrays and user-defined functions."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self.user_functions: dict[str, UserFunction] = {}
        self._member_names_by_id: dict[int, str] = {}

    def encode_value(
        self, value: Any, dict_key: str = _DEFAULT_FUNCTION_LABEL, field_name: str = ""
    ) -> Any:
        """Return the JSON node of `value`.

        `dict_key` is the nearest enclosing string key, which labels an anonymous function.
        `field_name` is the dataclass field that holds `value`, if any.
        """
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray) and value.dtype.kind in _NUMERIC_DTYPE_KINDS:
            return {"array": self._add_array(value)}
        if type(value) in (tuple, list):
            return {type(value).__name__: [self.encode_value(item, dict_key) for item in value]}
        if isinstance(value, dict):
            return {"dict": self._encode_items(value, dict_key)}
        if isinstance(value, FunctionType):
            if function_name := _get_public_function_name(value):
                return {"function": function_name}
        elif stored_name := registry.get_stored_name(type(value)):
            stored_fields = registry.get_stored_fields(stored_name, value)
            return {"class": stored_name, "fields": self._encode_fields(stored_fields, dict_key)}
        if field_name in _USER_FUNCTION_FIELDS and callable(value):
            return {"given": self._add_user_function(value, dict_key)}
        definition = value if isinstance(value, FunctionType) else type(value)
        raise WorkbenchError(
            f"cannot save {definition.__qualname__}: expected a built-in expert or rule, "
            "a plain value or a numeric array; "
            "other objects would require pickle, which is never used"
        )

    def _encode_items(self, mapping: dict[Any, Any], outer_key: str) -> list[list[Any]]:
        items = []
        for key, value in mapping.items():
            dict_key = key if isinstance(key, str) else outer_key
            items.append([self.encode_value(key), self.encode_value(value, dict_key)])
        return items

    def _encode_fields(self, stored_fields: dict[str, Any], dict_key: str) -> dict[str, Any]:
        return {
            name: self.encode_value(value, dict_key, name) for name, value in stored_fields.items()
        }

    def _add_array(self, array: np.ndarray) -> str:
        """Return the name of the archive member for `array`. A shared array is stored once."""
        member_name = self._member_names_by_id.setdefault(id(array), f"a{len(self.arrays)}")
        self.arrays[member_name] = array
        return member_name

    def _add_user_function(self, function: UserFunction, dict_key: str) -> str:
        """Return a unique label for `function`: its name, `dict_key`, or its name and a number."""
        name = getattr(function, "__name__", "")
        if not name.isidentifier():
            name = dict_key
        labels = chain([name, dict_key], (f"{name} {number}" for number in count(2)))
        label = next(
            label for label in labels if self.user_functions.get(label, function) == function
        )
        self.user_functions[label] = function
        return label


@report_wrong_types
def save(model: object, path: PathLike) -> None:
    """Save enrolled experts and fitted rules, without pickle.

    A user-defined function inside an expert is stored by name only, and must be passed to `load`.

    Parameters
    ----------
    model : object
        An expert, a rule, or dicts and tuples of them with plain values and arrays.
    path : str or Path
        The output file, a NumPy .npz archive. Enrolled models are biometric data, so a new file
        gets mode 0600. An existing file keeps its mode.
    """
    encoder = _Encoder()
    try:
        model_node = encoder.encode_value(model)
    except WorkbenchError as error:
        raise WorkbenchError(f"{path}: {error}") from None
    contents = {
        "format": FORMAT,
        "version": VERSION,
        "given": list(encoder.user_functions),
        "model": model_node,
    }
    members: dict[str, Any] = {
        "contents": np.frombuffer(json.dumps(contents).encode(), np.uint8),
        **encoder.arrays,
    }
    with atomic_write(path, private=True) as temporary_path, temporary_path.open("wb") as file:
        np.savez(file, **members)


@dataclass(frozen=True)
class _Decoder:
    """Rebuilds objects from the JSON nodes of a file in format `version`."""

    arrays: Mapping[str, np.ndarray]
    user_functions: Mapping[str, UserFunction]
    version: int

    def decode_node(self, node: Any) -> Any:
        match node:
            case None | str() | int() | float():
                return node
            case {"array": name} if self.arrays[name].dtype.kind in _NUMERIC_DTYPE_KINDS:
                return self.arrays[name]
            case {"tuple": list(items)}:
                return tuple(map(self.decode_node, items))
            case {"list": list(items)}:
                return list(map(self.decode_node, items))
            case {"dict": list(items)}:
                return {self.decode_node(key): self.decode_node(value) for key, value in items}
            case {"function": str(name)}:
                return self._resolve_function(name)
            case {"given": str(label)}:
                return self.user_functions[label]
            case {"class": str(name), "fields": dict(field_nodes)}:
                return self._create_object(name, field_nodes)
        raise ValueError(f"expected a plain value or a typed node, got {node!r}")

    def _resolve_function(self, name: str) -> Any:
        resolve = migrate_v1.resolve_function if self.version == 1 else registry.get_function
        function = resolve(name)
        if function is None:
            raise registry.make_unknown_name_error(name)
        return function

    def _create_object(self, name: str, field_nodes: dict[str, Any]) -> Any:
        stored_fields = {key: self.decode_node(node) for key, node in field_nodes.items()}
        try:
            if self.version == 1:
                return migrate_v1.create_object(name, stored_fields)
            return registry.create_object(name, stored_fields)
        except TypeError:  # the stored fields do not match the class
            raise registry.make_unknown_name_error(name) from None


def _match_user_functions(
    required_labels: list[str], functions: UserFunctions | None
) -> Mapping[str, UserFunction]:
    """Return `functions` by label, after checking that they include all `required_labels`."""
    if callable(functions):
        functions = {required_labels[0]: functions} if len(required_labels) == 1 else {}
    functions = functions or {}
    missing_labels = [label for label in required_labels if label not in functions]
    if missing_labels:
        entries = ", ".join(f"{label!r}: ..." for label in required_labels)
        raise WorkbenchError(
            f"the user-defined functions {missing_labels} are missing; "
            f"expected functions={{{entries}}}"
        )
    return functions


def _read_archive(path: Path, functions: UserFunctions | None) -> Any:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        byte_count = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        if byte_count > MAX_BYTES:
            raise WorkbenchError(
                f"the uncompressed size must be at most {MAX_BYTES:,} bytes, got {byte_count:,}"
            )
        contents = json.loads(archive["contents"].tobytes())
        if contents["format"] != FORMAT:
            raise ValueError(f"expected format {FORMAT!r}, got {contents['format']!r}")
        version = contents["version"]
        if version > VERSION:
            raise WorkbenchError(
                f"the format version must be at most {VERSION}, got {version}: update the workbench"
            )
        user_functions = _match_user_functions(contents["given"], functions)
        return _Decoder(dict(archive), user_functions, version).decode_node(contents["model"])


@report_wrong_types
def load(path: PathLike, *, functions: UserFunctions | None = None) -> Any:
    """Load a file written by `save`, in this or an earlier release. No code in the file is run.

    Parameters
    ----------
    path : str or Path
        The input file.
    functions : callable, or dict of str to callable, optional
        The user-defined functions that the model uses: the only one, or each by name.

    Returns
    -------
    object
        The saved object.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise WorkbenchError(f"{path}: no such file")
    try:
        return _read_archive(path, functions)
    except WorkbenchError as error:
        raise WorkbenchError(f"{path}: {error}") from None
    except PermissionError as error:
        raise WorkbenchError(f"{path}: {error.strerror}") from None
    except _CORRUPT_FILE_ERRORS:
        raise WorkbenchError(
            f"{path}: corrupt or not a saved model; expected an .npz archive written by wb.save"
        ) from None
