"""The names under which classes are saved. They never change, even if a class is renamed or moved.

A front end's name ends in the version of its features. Increment it whenever the features change:
loading a model with the old version then raises `WorkbenchError`, unless it has a migration.
"""

from dataclasses import fields
from importlib import import_module
from types import FunctionType
from typing import Any

from workbench.errors import WorkbenchError

CLASSES = {
    # Front ends
    "speech-features/1": "experts.speech.SpeechFeatures",
    "background-features/1": "experts.speech.BackgroundFeatures",
    "wideband-features/1": "experts.speech.WidebandFeatures",
    "subband-features/1": "experts.speech.SubbandFeatures",
    "speech-views/1": "experts.speech.MultiStreamFeatures",
    "phone-features/1": "experts.phonetic.PhoneFeatures",
    "voicing/1": "experts.quality.Voicing",
    "harmonicity/1": "experts.quality.Harmonicity",
    "eigenface-features/1": "experts.face.EigenfaceFeatures",
    "joint-features/1": "experts.face.JointFeatures",
    "face-pixels/1": "experts.face.FacePixels",
    "hog-features/1": "experts.face.HogFeatures",
    "lip-features/1": "experts.lips.LipFeatures",
    "face-confidence/1": "experts.quality.FaceConfidence",
    "audio-embedding/1": "experts.embedding.AudioEmbedding",
    "image-embedding/1": "experts.embedding.ImageEmbedding",
    "wespeaker-embedding/1": "experts.networks.speaker.WeSpeakerEmbedding",
    "sface-embedding/1": "experts.networks.face.SFaceEmbedding",
    "precomputed/1": "experts.embedding.Precomputed",
    "template-locator/1": "features.templates.TemplateLocator",
    "component-detector/1": "features.components.ComponentDetector",
    # The rest of a pipeline
    "pipeline": "experts.pipeline.Pipeline",
    "enrolled-pipeline": "experts.enrolled.EnrolledPipeline",
    "folds": "experts.enrolled.Folds",
    "background-pipeline": "experts.background.BackgroundPipeline",
    "background-set": "experts.overlap.BackgroundSet",
    "gallery": "experts.background.Gallery",
    "subject-model": "experts.background.SubjectModel",
    "separate-back-ends": "experts.back_ends.base.SeparateBackEnds",
    "gmm-back-end": "experts.back_ends.gmm.GmmBackEnd",
    "ubm-back-end": "experts.back_ends.gmm.UbmBackEnd",
    "supervector-back-end": "experts.supervectors.SupervectorBackEnd",
    "svm-back-end": "experts.back_ends.svm.SvmBackEnd",
    "cosine-back-end": "experts.back_ends.cosine.CosineBackEnd",
    "plda-back-end": "experts.back_ends.plda.PldaBackEnd",
    "ensemble": "experts.back_ends.ensemble.Ensemble",
    "union-back-end": "experts.union.UnionBackEnd",
    "parts-back-end": "experts.union.ComponentUnionBackEnd",
    "phonetic-back-end": "experts.phonetic.PhoneticBackEnd",
    "value": "experts.quality.PassThroughBackEnd",
    "likelihood": "experts.quality.PooledGmmBackEnd",
    "speech-likeness": "experts.quality.SpeechLikenessBackEnd",
    "face-likeness": "experts.quality.FaceLikenessBackEnd",
    "noisy-copies": "experts.augmentation.MultiConditionAugmentation",
    "interleaved-conditions": "experts.augmentation.InterleavedConditions",
    "aligned-copies": "experts.augmentation.AlignedCopies",
    "face-copies": "experts.augmentation.FaceAugmentation",
    "clear-faces": "experts.face.ConfidentFaceSelector",
    "cohorts": "experts.normalisation.Cohorts",
    "background-cohorts": "experts.normalisation.BackgroundCohorts",
    "t-norm": "experts.normalisation.TNorm",
    "scaled": "experts.normalisation.ScaleNorm",
    "mean-norm": "experts.normalisation.MeanNorm",
    "condition": "corpora.conditions.condition.Condition",
    # Models, and results of the core functions
    "model-file": "experts.networks.model_file.ModelFile",
    "gmm": "models.gmm.Gmm",
    "hmm": "models.hmm.Hmm",
    "plda": "models.plda.Plda",
    "svms": "models.svm.Svms",
    "streams": "models.union.StreamGmms",
    "speaker-models": "models.union_speakers.SpeakerModels",
    "choices": "models.union_speakers.Choices",
    "phone-models": "experts.phonetic.PhoneModels",
    "pca": "features.pca.Pca",
    "component-classifiers": "features.components.ComponentClassifiers",
    "window": "features.face.alignment.Window",
    "face": "features.face.detection.Face",
    "track": "features.face.tracking.Track",
    "faces": "experts.face_crops.AlignedFaces",
    # Fusion
    "fitted-rule": "fusion.fitted_rule.FittedRule",
    "alone": "fusion.fitting.SingleSystem",
    "sigmoid": "fusion.formulas.Sigmoid",
    "linear": "fusion.normalisers.Linear",
    "tanh": "fusion.normalisers.Tanh",
    "fixed": "fusion.rules.fixed.Fixed",
    "adaptive": "fusion.rules.adaptive.Adaptive",
    "wark": "fusion.rules.wark.Wark",
    "product": "fusion.rules.simple.Product",
    "extreme": "fusion.rules.simple.MinMax",
    "classifier": "fusion.rules.classifiers.Classifier",
    "informed": "fusion.rules.logistic.QualityLogistic",
    "measure": "fusion.rules.logistic.QualityScaler",
    "defended": "fusion.rules.logistic.SpoofAware",
    "deployed": "fusion.deployment.Deployed",
    "log-odds": "fusion.formulas.LogOdds",
    "quadratic": "fusion.rules.classifiers.Quadratic",
    "gmm-ratio": "fusion.rules.classifiers.GmmRatio",
    "pav": "fusion.rules.isotonic.Pav",
    "isotonic-map": "fusion.rules.isotonic.IsotonicMap",
    "piecewise-linear": "fusion.rules.piecewise.PiecewiseLinear",
    "two-sided": "fusion.rules.two_sided.TwoSided",
    "quality-llr": "fusion.rules.two_sided.QualityLlr",
    "reliability": "fusion.rules.two_sided.Reliability",
}
# Fields that were renamed after a release: by stored class name, the stored and the current name.
_RENAMED_FIELDS = {
    "subband-features/1": {"share": "keep_fraction"},
    "eigenface-features/1": {"floor_share": "variance_floor_ratio"},
    "lip-features/1": {"floor_share": "variance_floor_ratio"},
    "t-norm": {"spread": "prior_std"},
    "scaled": {"spread": "prior_std"},
    "hmm": {"stay": "self_loop_probabilities"},
    "speaker-models": {"stay": "self_loop_probabilities"},
    "component-classifiers": {"expected": "expected_positions"},
    "fitted-rule": {"dealt": "row_folds"},
    "informed": {"measures": "quality_scalers", "odds": "log_odds"},
    "gmm-ratio": {"true": "genuine"},
    "piecewise-linear": {"bends": "knots"},
    "quality-llr": {"odds": "log_odds"},
    "reliability": {
        "typical": "intercept",
        "lowest": "quality_minima",
        "met": "quality_gmm",
        "usual": "log_density_threshold",
    },
}
_STORED_NAMES = {path.rpartition(".")[2]: name for name, path in CLASSES.items()}
# The packages whose public functions can be saved by name.
FUNCTION_PACKAGES = ("fusion", "features", "models", "experts")


def make_unknown_name_error(name: str) -> WorkbenchError:
    """Return the error for a stored class or function `name` that cannot be loaded."""
    return WorkbenchError(f"the stored type {name[:80]!r} is not supported by this release")


def get_class(name: str) -> Any:
    """Return the class that is saved under `name`."""
    if name in CLASSES:
        module_name, _, class_name = CLASSES[name].rpartition(".")
        return getattr(import_module(f"workbench.{module_name}"), class_name)
    front_end, _, stored_version = name.partition("/")
    for current_name in CLASSES:
        if current_name.startswith(f"{front_end}/"):
            current_version = current_name.partition("/")[2]
            raise WorkbenchError(
                f"the model was enrolled with version {stored_version[:20]} of {front_end}, but "
                f"this release computes version {current_version}: enrol again"
            )
    raise make_unknown_name_error(name)


def get_stored_name(cls: Any) -> str | None:
    """Return the name under which `cls` is saved, or None if it is not in `CLASSES`."""
    name = _STORED_NAMES.get(cls.__qualname__)
    return name if name is not None and get_class(name) is cls else None


def get_stored_fields(name: str, instance: Any) -> dict[str, Any]:
    """Return the constructor arguments of `instance`, whose class is `name`, by stored name."""
    stored_names = {current: stored for stored, current in _RENAMED_FIELDS.get(name, {}).items()}
    return {
        stored_names.get(field.name, field.name): getattr(instance, field.name)
        for field in fields(instance)
        if field.init
    }


def create_object(name: str, stored_fields: dict[str, Any]) -> Any:
    """Instantiate the class that is saved under `name`, from its fields by stored name."""
    current_names = _RENAMED_FIELDS.get(name, {})
    arguments = {current_names.get(field, field): value for field, value in stored_fields.items()}
    return get_class(name)(**arguments)


def get_function(name: str) -> FunctionType | None:
    """Return the public function with a `name` such as ``fusion.weighted_sum``, or None."""
    package_name, _, function_name = name.partition(".")
    if package_name not in FUNCTION_PACKAGES:
        return None
    package = import_module(f"workbench.{package_name}")
    if function_name not in package.__all__:
        return None
    function = getattr(package, function_name)
    return function if isinstance(function, FunctionType) else None
