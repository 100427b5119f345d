"""The embeddings of a named model, cached in the disk store.

An embedding's key is the digest of the model's input, so it serves every corpus, protocol and
condition that produces the same input.

One file per embedding would be too slow, so each entry is a batch: the embeddings that one call
computed, as arrays named by their input keys. An entry's key starts with a prefix that identifies
the model, and the array names of all entries with that prefix form the model's index.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import numpy as np

from workbench.cache import directory, disk, keys
from workbench.cache.memory import memory_cached
from workbench.errors import Unusable

type Output = np.ndarray | Unusable
type RunModel = Callable[[Sequence[np.ndarray]], list[Output]]

_MODEL_KEY_LENGTH = 32  # of the 64 hexadecimal digits in an entry's key
_TEST_DURATION_S = 4


def make_test_audio(rate_hz: int) -> np.ndarray:
    """Return a fixed signal with a pitch and syllable-rate pauses, so that a VAD retains it."""
    time_s = np.arange(_TEST_DURATION_S * rate_hz) / rate_hz
    sawtooth = (110 * time_s + 10 * time_s**2) % 1 - 0.5
    noise = np.random.default_rng(0).normal(0, 0.002, len(time_s))
    return (0.5 * sawtooth * np.sin(2 * np.pi * 2 * time_s) ** 2 + noise).astype(np.float32)


def make_test_image(size: int, *, colour: bool) -> np.ndarray:
    """Return a fixed uint8 image of `size` by `size` pixels."""
    shape = (size, size, 3) if colour else (size, size)
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def _is_valid(output: Output) -> bool:
    """Return whether `output` is an embedding. A failure may be transient, so it is not cached."""
    return not isinstance(output, Unusable) and bool(np.isfinite(output).all() and output.any())


@memory_cached
def _read_input_keys(batch_key: str) -> tuple[str, ...]:
    """Return the input keys of a batch. They determine `batch_key`, so they are never stale."""
    input_keys = disk.read_array_names(batch_key, category="embeddings")
    if input_keys is None:  # raised, so that the failure is not cached
        raise KeyError(f"batch {batch_key} is missing or corrupt")
    return tuple(input_keys)


def _read_index(model_key: str) -> dict[str, str]:
    """Return the batch key of each input key that is cached for a model."""
    index: dict[str, str] = {}
    for batch_key in directory.list_keys("embeddings"):
        if batch_key.startswith(model_key):
            with suppress(KeyError):
                index |= dict.fromkeys(_read_input_keys(batch_key), batch_key)
    return index


class EmbeddingCache:
    """The embeddings of one model, which is identified by `name` and its output on `test_input`.

    A model that returns no embedding for `test_input`, such as one with a built-in face detector,
    is identified by the first input for which it returns one.
    """

    def __init__(self, name: str, test_input: np.ndarray) -> None:
        self._name = name
        self._test_input = test_input
        self._model_key = ""
        self._batch_keys: dict[str, str] = {}  # by input key

    def _identify_model(self, model_inputs: Iterable[np.ndarray], run_model: RunModel) -> str:
        """Return the model's key, or an empty string if no input yields an embedding."""
        for model_input in model_inputs:
            with suppress(Exception):  # an error on a real input recurs when it is computed again
                (output,) = run_model([model_input.copy()])
                if _is_valid(output):
                    return keys.compute_digest(self._name, model_input, output)[:_MODEL_KEY_LENGTH]
        return ""

    def _load_embeddings(self, input_keys: Iterable[str]) -> disk.Entry:
        """Return the cached embeddings among `input_keys`, opening each batch once."""
        input_keys_by_batch = defaultdict(set)
        for input_key in input_keys:
            if input_key in self._batch_keys:
                input_keys_by_batch[self._batch_keys[input_key]].add(input_key)
        embeddings: disk.Entry = {}
        for batch_key, names in input_keys_by_batch.items():
            embeddings |= disk.load_entry(batch_key, category="embeddings", names=names) or {}
        return embeddings

    def _store_batch(self, embeddings: disk.Entry) -> None:
        batch_key = self._model_key + keys.compute_digest(*embeddings)[_MODEL_KEY_LENGTH:]
        disk.store_entry(batch_key, embeddings, category="embeddings")
        self._batch_keys |= dict.fromkeys(embeddings, batch_key)

    def load_or_compute(self, inputs: Sequence[np.ndarray], run_model: RunModel) -> list[Output]:
        """Return ``run_model(inputs)``, running the model only on inputs that are not cached."""
        if not self._model_key:
            self._model_key = self._identify_model([self._test_input, *inputs], run_model)
            if not self._model_key:
                return run_model(inputs)
            self._batch_keys = _read_index(self._model_key)

        input_keys = [keys.compute_digest(model_input) for model_input in inputs]
        cached = self._load_embeddings(input_keys)
        missing_indices = [index for index, key in enumerate(input_keys) if key not in cached]
        missing_outputs = run_model([inputs[index] for index in missing_indices])
        computed = dict(zip(missing_indices, missing_outputs, strict=True))
        new_embeddings = {
            input_keys[index]: np.asarray(output)
            for index, output in computed.items()
            if _is_valid(output)
        }
        if new_embeddings:
            self._store_batch(new_embeddings)
        return [
            computed[index] if index in computed else cached[key]
            for index, key in enumerate(input_keys)
        ]
