"""Front ends that wrap a model that maps audio or an image to an embedding."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import batched, chain, islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workbench.cache import disk
from workbench.cache.embeddings import EmbeddingCache, Output, make_test_audio, make_test_image
from workbench.corpora.conditions.condition import CLEAN
from workbench.corpora.media.containers import strip_media_suffix
from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError
from workbench.experts.back_ends.base import as_float_array
from workbench.experts.back_ends.cosine import as_embedding, stack_embeddings
from workbench.experts.base import FrontEnd, add_sample_warning, catch_unusable
from workbench.experts.face_crops import crop_faces
from workbench.experts.speech import load_usable_audio
from workbench.features.face.alignment import Window
from workbench.utils.parallel import lock_user_code, parallel_map

EmbeddingFunction = Callable[[Any], Any]
_MIN_CHUNK_SIZE = 16  # samples that are decoded together


def _check_batch_outputs(batch_outputs: Any, input_count: int) -> None:
    if not hasattr(batch_outputs, "__len__"):
        received = type(batch_outputs).__name__
    elif len(batch_outputs) != input_count:
        received = str(len(batch_outputs))
    else:
        return
    raise WorkbenchError(
        "with batch_size, function must return one embedding per input: "
        f"expected {input_count}, got {received}"
    )


@dataclass(frozen=True, eq=False)
class ModelInputs:
    """The arrays of one sample that a model embeds, and a warning about the sample, if any."""

    arrays: Sequence[np.ndarray]
    warning: str | None = None


@dataclass(frozen=True, eq=False)
class _SampleOutputs:
    """One output per input of a sample, or the error that prevented loading it."""

    outputs: list[Output]
    warning: str | None = None

    def stack_embeddings(self, sample: Sample) -> np.ndarray:
        """Return the valid outputs as unit vectors (n, dimensions), or raise the first failure."""
        if self.warning:
            add_sample_warning(self.warning)
        embeddings = []
        errors = []
        for output in self.outputs:
            if not isinstance(output, Unusable):
                output = catch_unusable(partial(as_embedding, sample=sample), output)
            if isinstance(output, Unusable):
                errors.append(output)
            else:
                embeddings.append(output)
        if not embeddings:
            raise errors[0] if errors else Unusable("the sample has no images")
        return stack_embeddings(embeddings)


class _EmbeddingFrontEnd:
    """The base class that runs a model on chunks of samples, and caches it under `name`."""

    name: str | None
    batch_size: int | None = None

    def load_inputs(self, sample: Sample) -> Sequence[np.ndarray]:
        """Return the arrays of `sample` that are passed to the model."""
        raise NotImplementedError

    def _load_sample(self, sample: Sample) -> ModelInputs:
        """Return the result of `load_inputs`. A subclass may add a warning."""
        return ModelInputs(self.load_inputs(sample))

    def make_test_input(self) -> np.ndarray:
        """Return the fixed input whose output identifies the model in the disk cache."""
        raise NotImplementedError

    def _run_model(self, inputs: Sequence[np.ndarray], sample: Sample) -> list[Output]:
        """Return the model's output for each of `inputs`. Errors name `sample`."""
        raise NotImplementedError

    def _compute_outputs(
        self, samples: Sequence[Sample], embedding_cache: EmbeddingCache | None = None
    ) -> list[_SampleOutputs]:
        inputs_by_sample = parallel_map(partial(catch_unusable, self._load_sample), samples)
        all_inputs = list(
            chain(
                *(inputs.arrays for inputs in inputs_by_sample if isinstance(inputs, ModelInputs))
            )
        )
        run_model = partial(self._run_model, sample=samples[0])
        if embedding_cache:
            outputs = iter(embedding_cache.load_or_compute(all_inputs, run_model))
        else:
            outputs = iter(run_model(all_inputs))
        return [
            _SampleOutputs([inputs])
            if isinstance(inputs, Unusable)
            else _SampleOutputs(list(islice(outputs, len(inputs.arrays))), inputs.warning)
            for inputs in inputs_by_sample
        ]

    def precompute(self, samples: Sequence[Sample]) -> FrontEnd:
        """Embed `samples` in batches, and return a front end that looks up the results."""
        embedding_cache = None
        if self.name and disk.is_enabled():
            embedding_cache = EmbeddingCache(self.name, self.make_test_input())
        if not (embedding_cache or self.batch_size):
            return self
        chunks = batched(samples, max(_MIN_CHUNK_SIZE, self.batch_size or 1), strict=False)
        chunk_outputs = (self._compute_outputs(chunk, embedding_cache) for chunk in chunks)
        outputs_by_sample = dict(zip(samples, chain.from_iterable(chunk_outputs), strict=True))
        return lambda sample: outputs_by_sample[sample].stack_embeddings(sample)

    def __call__(self, sample: Sample) -> np.ndarray:
        (outputs,) = self._compute_outputs([sample])
        return outputs.stack_embeddings(sample)


class NetworkFrontEnd(_EmbeddingFrontEnd):
    """The base class of built-in models, which are thread-safe and so embed inputs in parallel."""

    def embed_input(self, model_input: np.ndarray) -> np.ndarray:
        """Return the embedding of one of the arrays from `load_inputs`."""
        raise NotImplementedError

    def check_model(self) -> None:
        """Raise `WorkbenchError` if the model cannot embed the test input."""
        self.embed_input(self.make_test_input())

    def _run_model(self, inputs: Sequence[np.ndarray], sample: Sample) -> list[Output]:
        return parallel_map(self.embed_input, inputs)


class _FunctionFrontEnd(_EmbeddingFrontEnd):
    """The base class that calls a user-defined `function`, in batches if `batch_size` is set."""

    function: EmbeddingFunction

    def __post_init__(self) -> None:
        if self.batch_size is not None and self.batch_size < 1:
            raise WorkbenchError(f"batch_size must be at least 1, got {self.batch_size}")

    def _run_model(self, inputs: Sequence[np.ndarray], sample: Sample) -> list[Output]:
        def copy_output(output: Any) -> np.ndarray:  # a model may reuse its output buffer
            return as_float_array(output, sample, label="embedding").copy()

        def embed_input(model_input: np.ndarray) -> np.ndarray:
            return copy_output(self.function(model_input))

        with lock_user_code(self.function):
            if self.batch_size is None:
                return [catch_unusable(embed_input, model_input) for model_input in inputs]
            outputs = []
            for batch in batched(inputs, self.batch_size, strict=False):
                batch_outputs = self.function(list(batch))
                _check_batch_outputs(batch_outputs, len(batch))
                outputs += [catch_unusable(copy_output, output) for output in batch_outputs]
            return outputs


@dataclass(frozen=True)
class AudioEmbedding(_FunctionFrontEnd):
    """The front end of `audio_embedding`."""

    function: EmbeddingFunction
    rate_hz: int
    name: str | None = None
    batch_size: int | None = None
    senses = ("audio",)

    def load_inputs(self, sample: Sample) -> Sequence[np.ndarray]:
        return [load_usable_audio(sample, rate_hz=self.rate_hz)]

    def make_test_input(self) -> np.ndarray:
        return make_test_audio(self.rate_hz)


@dataclass(frozen=True)
class ImageEmbedding(_FunctionFrontEnd):
    """The front end of `image_embedding`."""

    function: EmbeddingFunction
    aligned: bool
    size: int
    colour: bool
    max_frames: int
    name: str | None = None
    batch_size: int | None = None
    senses = ("image",)

    def load_inputs(self, sample: Sample) -> Sequence[np.ndarray]:
        if not self.aligned:
            return sample.frames(limit=self.max_frames, colour=self.colour).images
        window = Window(self.size, self.size, width=3.2, centre=(0.0, 0.11))
        faces = crop_faces(
            sample, window, max_frames=self.max_frames, search_mode="dense", colour=self.colour
        )
        return list(faces.windows.copy())

    def make_test_input(self) -> np.ndarray:
        return make_test_image(self.size, colour=self.colour)


@dataclass(frozen=True, eq=False)
class Precomputed:
    """The front end of `precomputed`: it looks up `vectors` by `Sample.id`."""

    vectors: dict[str, np.ndarray] = field(repr=False)

    @classmethod
    def from_mapping(cls, vectors: Mapping[str, ArrayLike]) -> Precomputed:
        """Validate a mapping or a DataFrame, and remove file suffixes from its keys."""
        items = vectors.iterrows() if hasattr(vectors, "iterrows") else vectors.items()
        vectors_by_id: dict[str, np.ndarray] = {}
        for key, vector in items:
            sample_id = strip_media_suffix(str(key))
            if sample_id in vectors_by_id:
                raise WorkbenchError(
                    f"vectors must have unique sample ids, got {sample_id!r} more than once"
                )
            try:
                vectors_by_id[sample_id] = np.array(vector, float)
            except TypeError, ValueError:
                raise WorkbenchError(
                    f"vectors[{key!r}] must be an array of numbers, got {type(vector).__name__}"
                ) from None
        if not vectors_by_id:
            raise WorkbenchError("vectors is empty: expected at least 1 embedding")
        return cls(vectors_by_id)

    def __call__(self, sample: Sample) -> np.ndarray:
        if sample.condition != CLEAN:
            raise WorkbenchError(
                "precomputed embeddings cannot be degraded: expected the clean condition, got "
                f"{sample.condition!r}; pass the model to audio_embedding or image_embedding"
            )
        if sample.id not in self.vectors:
            example_id = next(iter(self.vectors))
            raise Unusable(f"vectors has no key {sample.id!r}; its keys look like {example_id!r}")
        return self.vectors[sample.id]
