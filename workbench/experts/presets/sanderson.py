"""The experts of Sanderson & Paliwal."""

from workbench.errors import WorkbenchError
from workbench.experts import quality
from workbench.experts.back_ends.gmm import GmmBackEnd
from workbench.experts.face import EigenfaceFeatures, JointFeatures
from workbench.experts.face_crops import MAX_FRAMES
from workbench.experts.pipeline import Pipeline
from workbench.experts.speech import BackgroundFeatures, SpeechFeatures
from workbench.utils.type_checks import check_types

VIDEO_FRAMES_PER_MIXTURE = 40


@check_types
def speech_gmm(
    stack: str = "cms+delta+macv",
    *,
    n_mixtures: int = 16,
    n_noise_frames: int = 30,
    vad_threshold: float = 1.5,
) -> Pipeline:
    """Create the speech expert of Sanderson & Paliwal, section 5.1.

    It has one GMM per subject on features at 8 kHz, with cohorts of ten.

    Parameters
    ----------
    stack : str
        Any of ``mfcc``, ``cms``, ``delta`` and ``macv``, joined by ``+``.
    n_mixtures : int
        The number of Gaussians per model.
    n_noise_frames : int
        The number of 10 ms frames from which the background noise is estimated.
    vad_threshold : float
        The threshold of `features.vad`. 0 retains all frames except digital silence.

    Returns
    -------
    Pipeline

    Examples
    --------
    >>> samples_by_subject = list(wb.load_corpus("demo").people.values())[:3]
    >>> enrolment = [sample for samples in samples_by_subject for sample in samples[:4]]
    >>> enrolled = wb.experts.speech_gmm().enrol(enrolment)
    >>> enrolled.people[enrolled.score([samples_by_subject[1][4]]).argmax()]
    'bravo'
    """
    return Pipeline(SpeechFeatures(stack, n_noise_frames, vad_threshold), GmmBackEnd(n_mixtures))


@check_types
def noise_quality(*, n_noise_frames: int = 30, n_mixtures: int = 1) -> Pipeline:
    """Create the quality measure q of Sanderson & Paliwal, Eq. 24.

    It is the log likelihood of a probe's background noise under a model of the enrolment's.

    Parameters
    ----------
    n_noise_frames : int
        The number of 10 ms frames from which the background noise is estimated.
    n_mixtures : int
        The number of Gaussians in the noise model.

    Returns
    -------
    Pipeline
        For the `qualities` of `run`, which uses it by default.
    """
    return Pipeline(BackgroundFeatures(n_noise_frames), quality.PooledGmmBackEnd(n_mixtures))


@check_types
def eigenfaces(
    *,
    components: int = 40,
    locator: str = "viola-jones",
    n_mixtures: int = 16,
    variance_floor: float = 0.25,
    equalised: bool = True,
    forced: bool = False,
    max_frames: int = MAX_FRAMES,
    frames_per_mixture: int = VIDEO_FRAMES_PER_MIXTURE,
) -> Pipeline:
    """Create the face expert of Sanderson & Paliwal, section 6.2.

    It has one GMM per subject on eigenface coefficients, with cohort normalisation.

    Parameters
    ----------
    components : int
        The number of eigenfaces of the 56 x 64 window.
    locator : {"viola-jones", "template", "components"}
        The eye locator. The paper uses the template.
    n_mixtures : int
        The maximum number of Gaussians per model. Six clips of eight frames support only one. The
        paper's 16 require ``max_frames=250, frames_per_mixture=10``. `EnrolledPipeline.n_mixtures`
        reports the numbers used.
    variance_floor : float
        The minimum variance of a subject's model, as a fraction of the variance over all subjects.
        One session underestimates a face's variance.
    equalised : bool
        Whether to equalise each window's histogram.
    forced : bool
        Whether to score the best candidate if no face is detected in a probe, so that hard trials
        count towards the error rate. Otherwise the probe is a failure to acquire.
    max_frames : int
        The number of evenly spaced frames sampled from a clip.
    frames_per_mixture : int
        A subject's model has at most one Gaussian per this many enrolment frames.

    Returns
    -------
    Pipeline
    """
    front_end = EigenfaceFeatures(
        components=components,
        locator=locator,
        variance_floor_ratio=variance_floor,
        equalised=equalised,
        forced=forced,
        max_frames=max_frames,
    )
    return Pipeline(front_end, GmmBackEnd(n_mixtures, frames_per_mixture))


@check_types
def concatenation(
    stack: str = "cms+delta+macv", *, face: Pipeline | None = None, n_mixtures: int = 16
) -> Pipeline:
    """Create the feature concatenation expert of Sanderson & Paliwal, section 4.1.

    It has one GMM per subject on concatenated speech and face features.

    Parameters
    ----------
    stack : str
        Any of ``mfcc``, ``cms``, ``delta`` and ``macv``, joined by ``+``.
    face : Pipeline, optional
        An `eigenfaces` expert. Each video frame's features are repeated until the next frame. With
        ``max_frames=250`` it uses every frame of ten seconds of video.
    n_mixtures : int
        The number of Gaussians per model.

    Returns
    -------
    Pipeline
    """
    face_front_end = (face or eigenfaces()).front_end
    if not isinstance(face_front_end, EigenfaceFeatures):
        raise WorkbenchError(
            "face must be an eigenfaces() expert, "
            f"got one with the front end {type(face_front_end).__name__}"
        )
    return Pipeline(JointFeatures(SpeechFeatures(stack), face_front_end), GmmBackEnd(n_mixtures))
