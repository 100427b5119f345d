"""The front end of `sface`: YuNet's landmarks, OpenCV's alignment, and a face embedding network."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import cv2
import numpy as np

from workbench.cache import disk
from workbench.cache.embeddings import make_test_image
from workbench.corpora.sample import Sample
from workbench.errors import Unusable, WorkbenchError
from workbench.experts.embedding import ModelInputs, NetworkFrontEnd
from workbench.experts.networks import yunet
from workbench.experts.networks.model_file import ModelFile, NetworkType

CROP_SIZE = 112

_MAX_FACE_WIDTH = 2 * CROP_SIZE  # bilinear interpolation would alias a wider face
_SEVERAL_FACES_WARNING = "several faces detected, expected 1; using the most central large face"


def _create_recogniser(contents: np.ndarray) -> cv2.FaceRecognizerSF:
    return cv2.FaceRecognizerSF.create("onnx", contents, np.empty(0, np.uint8))


_RECOGNISER = NetworkType(
    f"an SFace ONNX model from (1, 3, {CROP_SIZE}, {CROP_SIZE}) to (1, dimensions)",
    _create_recogniser,
)


def check_face_options(*, min_confidence: float, max_frames: int) -> None:
    if not (isinstance(min_confidence, Real) and 0 < min_confidence <= 1):
        raise WorkbenchError(f"min_confidence must be in (0, 1], got {min_confidence!r}")
    if not (isinstance(max_frames, Integral) and max_frames >= 1):
        raise WorkbenchError(f"max_frames must be an integer of at least 1, got {max_frames!r}")


def _check_crop_sizes(images: Sequence[np.ndarray], sample: Sample) -> None:
    for image in images:
        rows, columns = image.shape[:2]
        if (rows, columns) != (CROP_SIZE, CROP_SIZE):
            raise WorkbenchError(
                f"{sample.location}: with detector=None, expected an aligned face of "
                f"{CROP_SIZE} x {CROP_SIZE} pixels, got {columns} x {rows}"
            )


@dataclass(frozen=True)
class SFaceEmbedding(NetworkFrontEnd):
    """The front end of `sface`. Its images are BGR, as OpenCV's face classes expect."""

    model: ModelFile
    detector: ModelFile | None
    min_confidence: float
    max_frames: int
    senses = ("image",)

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"sface {self.model.sha256}"

    def _detect_faces(self, detector: ModelFile, image: np.ndarray) -> np.ndarray:
        def compute_entry() -> disk.Entry:
            faces = yunet.detect_faces(detector, image, min_confidence=self.min_confidence)
            return {"faces": faces}

        key_values = (detector.sha256, self.min_confidence, image)
        return disk.load_or_compute("tracks", key_values, compute_entry)["faces"]

    def _align_face(self, image: np.ndarray, face: np.ndarray) -> np.ndarray:
        resized = yunet.resize_image(image, _MAX_FACE_WIDTH / face[2])
        with self.model.acquire_network(_RECOGNISER) as recogniser:
            return recogniser.alignCrop(resized, yunet.map_detections(face[None], image, resized))

    def _load_sample(self, sample: Sample) -> ModelInputs:
        frames = sample.frames(limit=self.max_frames, colour=True)
        images = [cv2.cvtColor(image, cv2.COLOR_RGB2BGR) for image in frames.images]
        if self.detector is None:
            _check_crop_sizes(images, sample)
            return ModelInputs(images)
        detections = [self._detect_faces(self.detector, image) for image in images]
        faces_by_index = yunet.select_subject(images, detections)
        if not faces_by_index:
            raise Unusable(f"no face found with min_confidence={self.min_confidence}")
        crops = [self._align_face(images[index], face) for index, face in faces_by_index.items()]
        has_several_faces = max(map(len, detections)) > 1
        return ModelInputs(crops, _SEVERAL_FACES_WARNING if has_several_faces else None)

    def load_inputs(self, sample: Sample) -> Sequence[np.ndarray]:
        return self._load_sample(sample).arrays

    def make_test_input(self) -> np.ndarray:
        return make_test_image(CROP_SIZE, colour=True)

    def embed_input(self, model_input: np.ndarray) -> np.ndarray:
        with self.model.acquire_network(_RECOGNISER) as recogniser:
            output = recogniser.feature(model_input).copy()
        if output.ndim != 2 or len(output) != 1:
            raise self.model.make_graph_error(_RECOGNISER, f"its output has shape {output.shape}")
        return output[0]
