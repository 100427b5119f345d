"""The front end of `wespeaker`: Kaldi filterbanks, and a speaker embedding network."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.cache.embeddings import make_test_audio
from workbench.corpora.sample import Sample
from workbench.errors import Unusable
from workbench.experts.embedding import NetworkFrontEnd
from workbench.experts.networks.model_file import ModelFile, NetworkType
from workbench.experts.speech import load_usable_audio
from workbench.features.kaldi import compute_kaldi_fbank
from workbench.features.speech import cms

RATE_HZ = 16000
MIN_DURATION_S = 0.2  # a ResNet decimates time by 8, and then needs 2 frames for a variance
MAX_SEGMENT_FRAMES = 9000  # 90 s; a network's memory grows with its input

_ENCODER = NetworkType(
    "a WeSpeaker ONNX model from 'feats' (batch, frames, 80) to 'embs' (batch, dimensions)",
    cv2.dnn.readNetFromONNX,
)


@dataclass(frozen=True)
class WeSpeakerEmbedding(NetworkFrontEnd):
    """The front end of `wespeaker`."""

    model: ModelFile
    senses = ("audio",)

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"wespeaker {self.model.sha256}"

    def load_inputs(self, sample: Sample) -> Sequence[np.ndarray]:
        signal = load_usable_audio(sample, rate_hz=RATE_HZ)
        if len(signal) < MIN_DURATION_S * RATE_HZ:
            raise Unusable(
                f"the recording is too short: expected at least {MIN_DURATION_S} s, "
                f"got {len(signal) / RATE_HZ:.3f} s"
            )
        return [signal]

    def make_test_input(self) -> np.ndarray:
        return make_test_audio(RATE_HZ)

    def _embed_segment(self, features: np.ndarray) -> np.ndarray:
        with self.model.acquire_network(_ENCODER) as network:
            network.setInput(features[None], "feats")
            output = network.forward("embs").copy()
        if output.ndim != 2 or len(output) != 1:
            raise self.model.make_graph_error(_ENCODER, f"'embs' has shape {output.shape}")
        return output[0]

    def embed_input(self, model_input: np.ndarray) -> np.ndarray:
        features = cms(compute_kaldi_fbank(model_input, rate_hz=RATE_HZ, window="hamming"))
        segments = np.array_split(features, math.ceil(len(features) / MAX_SEGMENT_FRAMES))
        return np.mean([self._embed_segment(segment) for segment in segments], axis=0)
