"""Experts and quality measures that go beyond the two papers."""

from collections.abc import Sequence

from workbench.corpora.conditions.condition import CLEAN, Condition
from workbench.experts import quality
from workbench.experts.augmentation import FaceAugmentation, InterleavedConditions
from workbench.experts.back_ends.cosine import CosineBackEnd
from workbench.experts.back_ends.ensemble import Ensemble
from workbench.experts.face import HogFeatures
from workbench.experts.normalisation import ScaleNorm, TNorm
from workbench.experts.pipeline import Pipeline
from workbench.experts.presets.sanderson import noise_quality
from workbench.experts.speech import MultiStreamFeatures, SpeechFeatures
from workbench.experts.supervectors import SupervectorBackEnd
from workbench.experts.union import ComponentUnionBackEnd
from workbench.features.multistream import STREAM_NAMES
from workbench.utils.arrays import as_list
from workbench.utils.type_checks import check_types

SPEECH_TRAINING_CONDITIONS = (
    CLEAN,
    *(Condition("white", snr_db, seed=seed) for seed, snr_db in enumerate((12, 4, -2, -8))),
    Condition("low-pass", 3),
    Condition(channel="mic:8", seed=3),
    Condition("pink", 15, channel="room:0.2+mic:6", seed=4),
    Condition(channel="room:0.4+mic:4", seed=1),
    Condition(channel="room:0.8+mic:4", seed=2),
    Condition(channel="room:0.5+room:0.5+mic:8", seed=7),
    Condition("pink", 25, channel="rate:8000+mic:4", seed=6),
    Condition(channel="telephone+mic:4", seed=5),
    Condition("white", 12, channel="telephone", seed=8),
)
FACE_TRAINING_DEGRADATIONS = ("blur:6", "blur:15", "dark:4", "shadow:3", "occlusion:25")
_PITCH_MIXTURE_COUNT = 4


@check_types
def recommended_speech(
    *,
    n_mixtures: int = 64,
    relevance: float = 8.0,
    training: Sequence[Condition] = SPEECH_TRAINING_CONDITIONS,
    samples_per_condition: int = 3,
) -> Pipeline:
    """Create a GMM supervector expert on five speech streams at 16 kHz, without pretrained weights.

    It learns from augmented enrolment data to attenuate the effects of noise, rooms, microphones
    and the telephone band.

    Parameters
    ----------
    n_mixtures : int
        The number of Gaussians per model.
    relevance : float
        The MAP relevance factor: the frame count at which a mean moves halfway from the background
        model's to the subject's.
    training : sequence of Condition
        The conditions to train in. The default has 14.
    samples_per_condition : int
        How many of a subject's samples are copied under each condition. Every sample is used at
        least twice. More copies lower the EER, and take more time and memory.

    Returns
    -------
    Pipeline
    """
    members = tuple(
        SupervectorBackEnd(_PITCH_MIXTURE_COUNT if stream == "pitch" else n_mixtures, relevance)
        for stream in STREAM_NAMES
    )
    back_end = Ensemble(members, normalisation=ScaleNorm())
    augmentation = InterleavedConditions(tuple(training), samples_per_condition)
    return Pipeline(
        MultiStreamFeatures(), back_end, augmentation=augmentation, normalisation=TNorm()
    )


@check_types
def recommended_face(
    *,
    training: str | Sequence[str] = FACE_TRAINING_DEGRADATIONS,
    whitening: float = 3.0,
    forced: bool = True,
) -> Pipeline:
    """Create a face expert of HOG, WCCN, cosine scoring and T-norm, without pretrained weights.

    Each client's face is also enrolled mirrored, misaligned and degraded.

    Parameters
    ----------
    training : sequence of str
        The degradations to enrol, such as ``blur:6``: see `degrade.LIP_FEATURE_TYPES`.
    whitening : float
        How strongly to attenuate directions of within-subject variation. 0 disables this.
    forced : bool
        Whether to score the best candidate if no face is detected in a probe, so that hard trials
        count towards the error rate. Otherwise the probe is a failure to acquire.

    Returns
    -------
    Pipeline
    """
    return Pipeline(
        front_end=HogFeatures(forced=forced),
        back_end=CosineBackEnd(centred=True, whitening=whitening, unit_length=False),
        augmentation=FaceAugmentation(tuple(as_list(training))),
        normalisation=TNorm(prior_std=0.15),
    )


@check_types
def face_union(*, union: bool = True, forced: bool = True) -> Pipeline:
    """Create a union model expert on 14 face components: Hazen et al., Eqs. 4-6.

    Its training data contains no occlusions.

    Parameters
    ----------
    union : bool
        Whether to score each trial with its best number of components. Otherwise all components
        are used, which is the baseline.
    forced : bool
        Whether to score the best candidate if no face is detected in a probe, so that hard trials
        count towards the error rate. Otherwise the probe is a failure to acquire.

    Returns
    -------
    Pipeline
    """
    return Pipeline(
        front_end=HogFeatures(by_component=True, forced=forced),
        back_end=ComponentUnionBackEnd(use_union=union),
        augmentation=FaceAugmentation(),
        normalisation=TNorm(prior_std=0.1),
    )


@check_types
def blind_qualities(
    *, speech: str | None = "speech", face: str | None = "face"
) -> dict[str, Pipeline]:
    """Create no-reference quality measures: three of speech, two of faces, and `noise_quality`.

    Parameters
    ----------
    speech, face : str or None
        The name of the system that each modality's measures describe. The two-sided rule finds the
        measures by this prefix. None omits that modality.

    Returns
    -------
    dict of str to Pipeline
        For the `qualities` of `run`.
    """
    measures = {}
    if speech:
        speech_features = SpeechFeatures("cms+macv", vad_threshold=0)
        measures["q"] = noise_quality()
        measures[f"{speech}_likeness"] = Pipeline(speech_features, quality.SpeechLikenessBackEnd())
        measures[f"{speech}_voicing"] = Pipeline(quality.Voicing(), quality.PassThroughBackEnd())
        measures[f"{speech}_harmonicity"] = Pipeline(
            quality.Harmonicity(), quality.PassThroughBackEnd()
        )
    if face:
        measures[f"{face}_confidence"] = Pipeline(
            quality.FaceConfidence(), quality.PassThroughBackEnd()
        )
        measures[f"{face}_likeness"] = Pipeline(HogFeatures(), quality.FaceLikenessBackEnd())
    return measures
