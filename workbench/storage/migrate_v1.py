"""Migration of files saved in format 1, which stored Python class names, several per expert.

Every name in the tables here is part of that format and must not follow renames in the package.
Front ends are created through the registry at version 1 of their features, so that a later change
to a front end is detected for these files too.
"""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from workbench.storage import registry

# Imported by name, as the registry's classes are, because `experts` loads its defaults from files.
experts = import_module("workbench.experts")

# The top-level packages from which format 1 could store a class.
_V1_PACKAGES = ("condition", "experts", "features", "fusion", "models")

# Classes whose fields are unchanged: the name in format 1, and the name in the registry.
_UNCHANGED_CLASSES = {
    "Condition": "condition",
    # Front ends and features
    "SpeechFeatures": "speech-features/1",
    "WidebandFeatures": "wideband-features/1",
    "SubbandFeatures": "subband-features/1",
    "AudioEmbedding": "audio-embedding/1",
    "ImageEmbedding": "image-embedding/1",
    "Precomputed": "precomputed/1",
    "TemplateLocator": "template-locator/1",
    "ComponentDetector": "component-detector/1",
    "ComponentClassifiers": "component-classifiers",
    "Pca": "pca",
    "Window": "window",
    "Face": "face",
    "Faces": "faces",
    "Track": "track",
    # Models
    "Gmm": "gmm",
    "Hmm": "hmm",
    "Svms": "svms",
    "Streams": "streams",
    "SpeakerModels": "speaker-models",
    "Choices": "choices",
    "PhoneModels": "phone-models",
    # Fusion
    "Sigmoid": "sigmoid",
    "Linear": "linear",
    "Tanh": "tanh",
    "Alone": "alone",
    "Fixed": "fixed",
    "Adaptive": "adaptive",
    "Wark": "wark",
    "Product": "product",
    "Extreme": "extreme",
    "Classifier": "classifier",
    "LogOdds": "log-odds",
    "Quadratic": "quadratic",
    "GmmRatio": "gmm-ratio",
    "Bent": "piecewise-linear",
    "TwoSided": "two-sided",
    "Evidence": "quality-llr",
    "Reliability": "reliability",
}

# Quality measures that were functions in format 1 and are front ends now.
_QUALITY_FRONT_ENDS = {"voicing": "voicing/1", "face_confidence": "face-confidence/1"}


def _create(stored_name: str, *args: Any, **kwargs: Any) -> Any:
    """Instantiate the class that the registry lists under `stored_name`."""
    return registry.get_class(stored_name)(*args, **kwargs)


def _create_enrolled(expert: Any, subjects: tuple[str, ...], **fitted_fields: Any) -> Any:
    """Return `expert` as an enrolled pipeline whose back end has these `fitted_fields`."""
    return _create(
        "enrolled-pipeline",
        people=subjects,
        front_end=expert.front_end,
        back_end=replace(expert.back_end, **fitted_fields),
        normalisation=expert.normalisation,
        senses=expert.senses,
    )


def _create_likeness_measure(system: str, **fitted_fields: Any) -> Any:
    expert: Any = experts.blind_qualities()[f"{system}_likeness"]
    return replace(expert, back_end=replace(expert.back_end, **fitted_fields))


def _migrate_enrolled_gmms(old: SimpleNamespace) -> Any:
    expert = experts.GmmExpert(old.front_end, old.senses)
    expert = replace(expert, normalisation=_create("cohorts", members=old.cohorts))
    return _create_enrolled(expert, old.people, models=old.models)


def _migrate_enrolled_ubm(old: SimpleNamespace) -> Any:
    expert = experts.UbmExpert(old.front_end, old.senses)
    return _create_enrolled(expert, old.people, models=(old.background, *old.models))


def _migrate_multistream_expert(old: SimpleNamespace) -> Any:
    mixture_counts = [old.n_mixtures] * 4 + [4]  # four spectral streams, then pitch
    members = tuple(_create("ubm-back-end", count, old.relevance) for count in mixture_counts)
    back_end = _create("ensemble", members)
    return _create("pipeline", _create("speech-views/1"), back_end, old.training)


def _migrate_enrolled_multistream(old: SimpleNamespace) -> Any:
    members = tuple(
        _create("ubm-back-end", models=(stream.background, *stream.models)) for stream in old.views
    )
    expert = _create("pipeline", _create("speech-views/1"), _create("ensemble", members))
    normalisations = tuple(_create("t-norm", stream.spread) for stream in old.views)
    return _create_enrolled(expert, old.people, normalisations=normalisations)


def _migrate_phonetic_expert(old: SimpleNamespace) -> Any:
    front_end = _create("phone-features/1", old.front_end, old.use_corpus_labels)
    ubm_back_end = _create("ubm-back-end", old.n_mixtures, old.relevance)
    back_end = _create("phonetic-back-end", old.k, old.mixtures_per_phone, ubm_back_end)
    return _create("pipeline", front_end, back_end)


def _migrate_concatenation(old: SimpleNamespace) -> Any:
    front_end = _create("joint-features/1", old.speech, old.face.front_end)
    return _create("pipeline", front_end, _create("gmm-back-end", old.n_mixtures))


def _migrate_enrolled_svms(old: SimpleNamespace) -> Any:
    expert = old.view.settings
    front_end = replace(
        expert.front_end, detector=old.view.detector, trained_locator=old.view.locator
    )
    expert = replace(expert, front_end=front_end)
    return _create_enrolled(expert, old.people, machines=old.machines)


def _migrate_enrolled_hog_faces(old: SimpleNamespace) -> Any:
    front_end = _create("hog-features/1", forced=old.forced)
    expert = _create("pipeline", front_end, "cosine", normalisation=_create("t-norm", 0.15))
    return _create_enrolled(
        expert,
        old.people,
        models=old.models,
        centre=old.centre,
        whitener=old.whitener,
        centred=True,
        unit_length=False,
    )


def _migrate_quality_measure(old: SimpleNamespace) -> Any:
    """Migrate a measure, which is a front end or, if it had been fitted, a complete pipeline."""
    expert = old.measure
    if not hasattr(expert, "back_end"):
        expert = _create("pipeline", expert, _create("value"), senses=old.senses)
    return _create_enrolled(expert, old.people) if old.people else expert


# Classes whose fields have changed: the name in format 1, and a function of the stored fields.
_MIGRATIONS: dict[str, Callable[[SimpleNamespace], Any]] = {
    # Fitted fusion rules
    "PerSplit": lambda old: _create("fitted-rule", old.rules),
    "CrossValidated": lambda old: _create(
        "fitted-rule", {0: old.rule}, old.held_out, old.folds, old.offsets
    ),
    # Experts before enrolment
    "GmmExpert": lambda old: experts.GmmExpert(**vars(old)),
    "UbmExpert": lambda old: experts.UbmExpert(**vars(old)),
    "EmbeddingExpert": lambda old: experts.EmbeddingExpert(**vars(old)),
    "SubbandExpert": lambda old: experts.SubbandExpert(**vars(old)),
    "NoiseQuality": lambda old: experts.noise_quality(**vars(old)),
    "SpeechViews": _migrate_multistream_expert,
    "Eigenfaces": lambda old: experts.eigenfaces(**vars(old)),
    "Eigenlips": lambda old: experts.eigenlips(**vars(old), common_floor=False),
    "FaceSvm": lambda old: experts.face_svm(**vars(old)),
    "GradientFaces": lambda old: experts.recommended_face(**vars(old)),
    "UnionFaces": lambda old: experts.face_union(**vars(old)),
    "PhoneticExpert": _migrate_phonetic_expert,
    "Concatenation": _migrate_concatenation,
    "SpeechLikeness": lambda old: _create_likeness_measure("speech"),
    "FaceLikeness": lambda old: _create_likeness_measure("face"),
    # Fitted components of experts
    "FaceFeatures": lambda old: replace(
        old.settings.front_end, trained_locator=old.locator, pca=old.pca
    ),
    "JointFeatures": lambda old: _create("joint-features/1", old.speech, old.face),
    "LipFeatures": lambda old: _create("lip-features/1", old.kind, len(old.pca.basis), pca=old.pca),
    "SpeechRatio": lambda old: _create_likeness_measure("speech", model=old.model),
    "FaceCosine": lambda old: _create_likeness_measure("face", average=old.average),
    "ViewModels": lambda old: old,  # read by the migration of EnrolledViews
    "_View": lambda old: old,  # read by the migration of EnrolledSvms
    # Enrolled experts
    "EnrolledGmms": _migrate_enrolled_gmms,
    "EnrolledLips": lambda old: replace(old.gmms, normalisation=_create("mean-norm")),
    "EnrolledUbm": _migrate_enrolled_ubm,
    "EnrolledPhones": lambda old: _create_enrolled(
        old.expert, old.overall.people, overall=old.overall.back_end, by_phone=old.by_phone
    ),
    "EnrolledSubbands": lambda old: _create_enrolled(
        old.expert, old.gmms.people, gmms=old.gmms, phrases=old.phrases
    ),
    "EnrolledViews": _migrate_enrolled_multistream,
    "EnrolledSvms": _migrate_enrolled_svms,
    "EnrolledFaces": _migrate_enrolled_hog_faces,
    "EnrolledUnionFaces": lambda old: _create_enrolled(
        old.settings, old.people, whiteners=old.whiteners, models=old.models
    ),
    "EnrolledEmbeddings": lambda old: _create_enrolled(
        old.expert, old.people, models=old.models, centre=old.centre
    ),
    "NoiseModel": lambda old: _create_enrolled(old.measure, old.people, model=old.model),
    "Measured": _migrate_quality_measure,
    "GmmFolds": lambda old: _create("folds", old.folds),
    "EmbeddingFolds": lambda old: _create("folds", old.folds),
}


def create_object(class_path: str, stored_fields: dict[str, Any]) -> Any:
    """Return the current equivalent of an instance of the format 1 class at `class_path`."""
    package = class_path.partition(".")[0]
    class_name = class_path.rpartition(".")[2]
    if package in _V1_PACKAGES:
        if class_name in _MIGRATIONS:
            return _MIGRATIONS[class_name](SimpleNamespace(**stored_fields))
        if class_name in _UNCHANGED_CLASSES:
            return registry.create_object(_UNCHANGED_CLASSES[class_name], stored_fields)
    raise registry.make_unknown_name_error(class_path)


def resolve_function(function_path: str) -> Any:
    """Return the current equivalent of the format 1 function at `function_path`, or None."""
    package = function_path.partition(".")[0]
    function_name = function_path.rpartition(".")[2]
    if function_path.startswith("experts.quality.") and function_name in _QUALITY_FRONT_ENDS:
        return _create(_QUALITY_FRONT_ENDS[function_name])
    return registry.get_function(f"{package}.{function_name}")
