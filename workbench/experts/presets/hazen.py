"""The experts of Hazen et al."""

from collections.abc import Sequence
from typing import Any

from workbench.corpora.conditions.condition import CLEAN, Condition
from workbench.experts.augmentation import AlignedCopies
from workbench.experts.back_ends.gmm import GmmBackEnd, UbmBackEnd
from workbench.experts.back_ends.svm import SvmBackEnd
from workbench.experts.base import FrontEnd
from workbench.experts.face import ConfidentFaceSelector, FacePixels
from workbench.experts.face_crops import MAX_FRAMES
from workbench.experts.lips import LipFeatures
from workbench.experts.normalisation import MeanNorm
from workbench.experts.phonetic import PhoneFeatures, PhoneticBackEnd
from workbench.experts.pipeline import Pipeline
from workbench.experts.presets.sanderson import VIDEO_FRAMES_PER_MIXTURE
from workbench.experts.speech import SubbandFeatures, WidebandFeatures
from workbench.experts.union import LEVELS, UnionBackEnd
from workbench.features.subband import RATE_HZ
from workbench.utils.type_checks import check_types


@check_types
def gmm_ubm(
    *,
    n_mixtures: int = 64,
    relevance: float = 8.0,
    rate_hz: int = RATE_HZ,
    subtract_mean: bool = False,
    training: Sequence[Condition] = (CLEAN,),
) -> Pipeline:
    """Create a GMM-UBM expert on wide-band MFCCs: Hazen et al., Eq. 1.

    Parameters
    ----------
    n_mixtures : int
        The number of Gaussians per model.
    relevance : float
        The MAP relevance factor: the frame count at which a mean moves halfway from the background
        model's to the subject's.
    rate_hz : int
        The sampling rate of the analysis, from 8000 to 48000.
    subtract_mean : bool
        Whether to apply cepstral mean subtraction, which compensates for a change of microphone.
    training : sequence of Condition
        The expert is trained on one copy of the enrolment data per condition.

    Returns
    -------
    Pipeline
    """
    front_end = WidebandFeatures(rate_hz, subtract_mean)
    return Pipeline(front_end, UbmBackEnd(n_mixtures, relevance), augmentation=training)


@check_types
def phonetic_gmm(
    *, k: float = 5.0, use_corpus_labels: bool = True, rate_hz: int = RATE_HZ
) -> Pipeline:
    """Create a GMM-UBM expert interpolated with one model per phone: Hazen et al., Eqs. 2-3.

    Parameters
    ----------
    k : float
        K of Eq. 3: the number of occurrences of a phone at which its model has weight 0.5.
    use_corpus_labels : bool
        Whether to use the corpus's phone labels where available. They remain correct in any noise,
        so False, which always runs the recogniser, represents a deployed system.
    rate_hz : int
        The sampling rate of the analysis, from 8000 to 48000.

    Returns
    -------
    Pipeline
    """
    return Pipeline(PhoneFeatures(WidebandFeatures(rate_hz), use_corpus_labels), PhoneticBackEnd(k))


@check_types
def SubbandExpert(
    front_end: FrontEnd | None = None,
    levels: Sequence[Condition] = (CLEAN,),
    pooled: bool = False,
    use_union: bool = False,
    **settings: Any,
) -> Pipeline:
    """Create any of the four systems of Hazen et al., section 5, with access to all settings.

    Parameters
    ----------
    front_end : callable, optional
        The default is `SubbandFeatures`.
    levels : sequence of Condition
        The corruption levels of the training data.
    pooled : bool
        Whether to train one model on all levels, instead of one per level.
    use_union : bool
        Whether to select the best number of streams for each frame.
    **settings : dict
        The other parameters of `UnionBackEnd`.

    Returns
    -------
    Pipeline
    """
    back_end = UnionBackEnd(use_union=use_union, pooled=pooled, **settings)
    return Pipeline(front_end or SubbandFeatures(), back_end, AlignedCopies(tuple(levels)))


@check_types
def subband_baseline(
    *, multi_condition: bool = False, rate_hz: int = RATE_HZ, use_hmms: bool = True
) -> Pipeline:
    """Create BSLN-Cln or BSLN-Mul, which use all sub-bands: Hazen et al., section 5.3.

    Parameters
    ----------
    multi_condition : bool
        Whether to train on the paper's ten corruption levels pooled (BSLN-Mul), or on the
        unmodified enrolment data (BSLN-Cln).
    rate_hz : int
        The sampling rate of the analysis, from 8000 to 48000.
    use_hmms : bool
        Whether HMMs score a phrase that at least two subjects enrolled four times. GMMs score all
        other trials.

    Returns
    -------
    Pipeline
    """
    levels = LEVELS if multi_condition else (CLEAN,)
    return SubbandExpert(
        SubbandFeatures(rate_hz), levels=levels, pooled=multi_condition, use_hmms=use_hmms
    )


@check_types
def posterior_union(*, rate_hz: int = RATE_HZ, use_hmms: bool = True) -> Pipeline:
    """Create the posterior union model (PUM) expert of Hazen et al., section 5.1.

    It selects the reliable sub-bands of each frame.

    Parameters
    ----------
    rate_hz : int
        The sampling rate of the analysis, from 8000 to 48000.
    use_hmms : bool
        Whether HMMs score a phrase that at least two subjects enrolled four times. GMMs score all
        other trials.

    Returns
    -------
    Pipeline
    """
    return SubbandExpert(SubbandFeatures(rate_hz), use_union=True, use_hmms=use_hmms)


@check_types
def universal_compensation(
    *,
    levels: Sequence[Condition] = LEVELS,
    pooled: bool = False,
    rate_hz: int = RATE_HZ,
    use_hmms: bool = True,
) -> Pipeline:
    """Create a union model expert trained at several corruption levels: Hazen et al., section 5.2.

    Parameters
    ----------
    levels : sequence of Condition
        The default is the paper's: clean, then low-pass noise from 20 dB SNR down to 4 dB.
    pooled : bool
        Whether to train one model on all levels, instead of one per level.
    rate_hz : int
        The sampling rate of the analysis, from 8000 to 48000.
    use_hmms : bool
        Whether HMMs score a phrase that at least two subjects enrolled four times. GMMs score all
        other trials.

    Returns
    -------
    Pipeline
    """
    return SubbandExpert(
        SubbandFeatures(rate_hz), levels=levels, pooled=pooled, use_union=True, use_hmms=use_hmms
    )


@check_types
def robust_systems(*, rate_hz: int = RATE_HZ, use_hmms: bool = True) -> dict[str, Pipeline]:
    """Create the four systems of Hazen et al., Fig. 4.

    Parameters
    ----------
    rate_hz : int
        The sampling rate of the analysis, from 8000 to 48000.
    use_hmms : bool
        Whether HMMs score a phrase that at least two subjects enrolled four times. GMMs score all
        other trials.

    Returns
    -------
    dict of str to Pipeline
        ``baseline-clean``, ``baseline-multi``, ``pum`` and ``uc``, for the `experts` of `run`.
    """
    options: dict[str, Any] = {"rate_hz": rate_hz, "use_hmms": use_hmms}
    return {
        "baseline-clean": subband_baseline(**options),
        "baseline-multi": subband_baseline(multi_condition=True, **options),
        "pum": posterior_union(**options),
        "uc": universal_compensation(**options),
    }


@check_types
def face_svm(
    features: str = "components",
    *,
    locator: str | None = None,
    detection: str = "conservative",
    threshold: float = 0.0,
    mirrored: bool = True,
    max_frames: int = MAX_FRAMES,
) -> Pipeline:
    """Create an expert of one-against-all SVMs on face pixels: Hazen et al., sections 2.2 and 3.4.

    Parameters
    ----------
    features : {"components", "whole"}
        Ten components located by the component detector, or the 40 x 40 equalised face located by
        Viola-Jones.
    locator : {"viola-jones", "template", "components"}, optional
        Overrides the locator that `features` implies.
    detection : {"conservative", "forced"}
        Conservative detection scores a probe only if its median frame confidence is above
        `threshold`. Forced detection scores every probe.
    threshold : float
        On the detector's scale, where a value above 0 indicates a face.
    mirrored : bool
        Whether to enrol each face's mirror image as well.
    max_frames : int
        The number of evenly spaced frames sampled from a clip.

    Returns
    -------
    Pipeline
    """
    default_locator = "components" if features == "components" else "viola-jones"
    front_end = FacePixels(
        features=features,
        locator=locator or default_locator,
        detection=detection,
        threshold=threshold,
        max_frames=max_frames,
    )
    return Pipeline(front_end, SvmBackEnd(standardise=False), ConfidentFaceSelector(mirrored))


@check_types
def eigenlips(
    kind: str = "both",
    *,
    components: int = 48,
    n_mixtures: int = 8,
    variance_floor: float = 0.25,
    common_floor: bool = True,
) -> Pipeline:
    """Create the lip expert of Hazen et al., section 4.

    It has one GMM per subject on the principal components of the mouth region's DCT.

    Parameters
    ----------
    kind : {"static", "dynamic", "both"}
        Dynamic features are differences between consecutive frames, so they require video.
    components : int
        The number of eigenlips.
    n_mixtures : int
        The maximum number of Gaussians per model. A model has at most one per 40 frames.
    variance_floor : float
        The minimum variance of a subject's model, as a fraction of the variance over all subjects.
        One session underestimates a face's variance.
    common_floor : bool
        Whether to raise the floor of low-variance eigenlips to the mean floor. Probes vary more
        along them than the enrolment data, so without this the subject with the broadest model
        scores highest on most probes.

    Returns
    -------
    Pipeline
    """
    front_end = LipFeatures(
        kind=kind,
        components=components,
        variance_floor_ratio=variance_floor,
        common_floor=common_floor,
    )
    back_end = GmmBackEnd(n_mixtures, VIDEO_FRAMES_PER_MIXTURE)
    return Pipeline(front_end, back_end, normalisation=MeanNorm())
