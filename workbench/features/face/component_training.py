"""Train the component detector from enrolment images alone.

Component positions come from the detected eyes and mouth. Negative examples come from the same
images: displaced windows, and faces with synthetic occlusion or yaw.
"""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np
lazy from scipy.optimize import minimize

from workbench.errors import WorkbenchError
from workbench.features._kernels.components import SEARCH_DISPLACEMENTS, extract_patches
from workbench.features.components import (
    COMPONENT_SHAPES,
    ComponentClassifiers,
    ComponentDetector,
    compute_component_positions,
    convert_to_region_pixels,
    extract_region,
)
from workbench.features.face.alignment import align, standardise
from workbench.features.face.head_augmentation import (
    HEAD_WINDOW,
    jitter_eyes,
    make_negative_example,
    mirror_and_stretch,
    simulate_yaw,
)
from workbench.features.lips import find_mouth
from workbench.features.templates import AnnotatedImage, get_template_window, match_globally
from workbench.utils.parallel import parallel_map

_FOLD_COUNT = 3
_STAGE_SIZES = (11, 15, 19)
_NEGATIVES_PER_HEAD = 2
_PATCH_SIZES = COMPONENT_SHAPES.prod(axis=1)
_DISPLACEMENTS = SEARCH_DISPLACEMENTS.reshape(2, -1).T
_NEGATIVE_DISPLACEMENTS = _DISPLACEMENTS[np.hypot(*_DISPLACEMENTS.T) > 2]


class _ComponentExample(NamedTuple):
    """The training data that one head gives to the component classifiers."""

    mouth: np.ndarray
    """The mouth's centre in face coordinates."""
    patches: np.ndarray
    """Rows of 14 concatenated patches: the positive example, then the negative ones."""


def fit_detector(
    subject_images: Sequence[Sequence[AnnotatedImage]], *, seed: int = 0
) -> ComponentDetector:
    """Fit a detector to a few (image, eyes) pairs of each of several subjects.

    The second level is fitted to first-level outputs on held-out subjects, so that its threshold
    generalises to unseen subjects.
    """
    if len(subject_images) < 2 or not all(subject_images):
        raise WorkbenchError(
            "the component detector needs at least 2 subjects, each with a face image, got "
            f"{len(subject_images)} subjects, {sum(map(bool, subject_images))} with a face image"
        )
    rng = np.random.default_rng(seed)
    fold_heads = _make_head_folds(subject_images, rng)
    fold_examples = [[_make_component_example(head, rng) for head in heads] for heads in fold_heads]
    positive_evidence, negative_evidence = _compute_held_out_evidence(
        fold_heads, fold_examples, rng
    )
    geometry, offset = _fit_second_level(positive_evidence, negative_evidence)

    all_heads = list(chain.from_iterable(fold_heads))
    initial_stage = _fit_stage(all_heads, hard_negatives=[], size=_STAGE_SIZES[0], rng=rng)
    hard_negatives = _mine_hard_negatives(subject_images, initial_stage)
    stages = [
        _fit_stage(all_heads, hard_negatives=hard_negatives, size=size, rng=rng)
        for size in _STAGE_SIZES
    ]
    classifiers = _fit_component_classifiers(list(chain.from_iterable(fold_examples)))
    return ComponentDetector(
        stages=stages, classifiers=classifiers, geometry=geometry, offset=offset
    )


def _make_head_folds(
    subject_images: Sequence[Sequence[AnnotatedImage]], rng: np.random.Generator
) -> list[list[np.ndarray]]:
    """Return aligned heads and their mirrored copies, in folds that share no subject."""
    folds = []
    for fold_index in range(min(_FOLD_COUNT, len(subject_images))):
        annotated_images = chain.from_iterable(subject_images[fold_index::_FOLD_COUNT])
        heads = [align(image, eyes, HEAD_WINDOW) for image, eyes in annotated_images]
        folds.append(heads + [mirror_and_stretch(head, rng) for head in heads])
    return folds


def _compute_held_out_evidence(
    fold_heads: list[list[np.ndarray]],
    fold_examples: list[list[_ComponentExample]],
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cross-validated (n, 2, 14) evidence of positive and of negative examples."""
    jitter_initial_eyes = partial(jitter_eyes, rng, shift_std=0.05, eye_std=0.02)
    positive_evidence = []
    negative_evidence = []
    for fold_index, heads in enumerate(fold_heads):
        training_folds = fold_examples[:fold_index] + fold_examples[fold_index + 1 :]
        classifiers = _fit_component_classifiers(list(chain.from_iterable(training_folds)))
        positives = []
        negatives = []
        for head in heads:
            positives.append((simulate_yaw(head, rng.uniform(-15, 15)), jitter_initial_eyes()))
            for _ in range(_NEGATIVES_PER_HEAD):
                negatives.append((make_negative_example(head, rng), jitter_initial_eyes()))
        evidence = parallel_map(partial(_compute_evidence, classifiers), positives + negatives)
        positive_evidence += evidence[: len(positives)]
        negative_evidence += evidence[len(positives) :]
    return np.array(positive_evidence), np.array(negative_evidence)


def _compute_evidence(
    classifiers: ComponentClassifiers, annotated_image: AnnotatedImage
) -> np.ndarray:
    """Return the second level's (2, 14) input, starting from approximate eyes as detection does."""
    image, initial_eyes = annotated_image
    _, evidence = classifiers.search(image, classifiers.refine_eyes(image, initial_eyes))
    return evidence


def _mine_hard_negatives(
    subject_images: Sequence[Sequence[AnnotatedImage]], stage_weights: np.ndarray
) -> list[AnnotatedImage]:
    """Return the false detections of `stage_weights` in each subject's first two images."""
    hard_negatives = []
    for annotated_images in subject_images:
        for image, eyes in annotated_images[:2]:
            eye_distance = np.hypot(*(eyes[1] - eyes[0]))
            for face in match_globally(image, stage_weights, count=12):
                if np.abs(face.eyes - eyes).max() > 0.5 * eye_distance:
                    hard_negatives.append((image, face.eyes))
    return hard_negatives


def _fit_linear_discriminant(
    positives: np.ndarray, negatives: np.ndarray, shrinkage: float
) -> tuple[np.ndarray, float]:
    """Fit Fisher's linear discriminant, with a ridge of `shrinkage` times the mean variance.

    Return its weights and offset. The output, as log odds, is 0 at 1.5 standard deviations below
    the mean output of `positives`.
    """
    centred = negatives - negatives.mean(axis=0)
    covariance = centred.T @ centred / len(centred)
    ridge = shrinkage * np.trace(covariance) / len(covariance) + 1e-9
    covariance += np.eye(len(covariance)) * ridge
    weights = np.linalg.solve(covariance, positives.mean(axis=0) - negatives.mean(axis=0))
    outputs = positives @ weights
    slope = 2 / (outputs.std() + 0.05 * np.abs(outputs.mean()) + 1e-9)
    return (slope * weights).astype(np.float32), float(3 - slope * outputs.mean())


def _fit_stage(
    heads: list[np.ndarray],
    *,
    hard_negatives: list[AnnotatedImage],
    size: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Fit (1, size, size) weights that separate faces from random crops and `hard_negatives`."""
    window = get_template_window(size)
    positives = [
        align(head, jitter_eyes(rng, shift_std=0.04, eye_std=0.03), window)
        for head in heads
        for _ in range(2)
    ]
    negatives = [align(image, eyes, window) for image, eyes in hard_negatives]
    for head in heads:
        for scale in rng.uniform(0.4, 1.3, 3):
            head_size = round(size * HEAD_WINDOW.width / window.width / scale)
            resized_head = cv2.resize(head, (head_size, head_size), interpolation=cv2.INTER_AREA)
            corners = rng.integers(0, head_size - size, (5, 2))
            negatives += [resized_head[y : y + size, x : x + size] for x, y in corners]
    weights, _ = _fit_linear_discriminant(
        standardise(np.stack(positives)), standardise(np.stack(negatives)), shrinkage=0.5
    )
    return weights.reshape(1, size, size)


def _make_component_example(head: np.ndarray, rng: np.random.Generator) -> _ComponentExample:
    """Extract the components of `head`, with six displaced and six random negatives for each."""
    mouth = find_mouth(head, HEAD_WINDOW.eyes)
    positive_centres = convert_to_region_pixels(compute_component_positions(mouth))
    displacements = rng.choice(_NEGATIVE_DISPLACEMENTS, 6, replace=False)
    displaced_centres = positive_centres + displacements[:, None]
    random_points = convert_to_region_pixels(rng.uniform((-0.8, -0.5), (0.8, 1.5), (6, 2))).round()
    random_centres = np.zeros_like(positive_centres) + random_points[:, None]

    centres = np.vstack([positive_centres, *displaced_centres, *random_centres])
    shapes = np.resize(COMPONENT_SHAPES, centres.shape)
    patches = extract_patches(extract_region(head, HEAD_WINDOW.eyes), centres, shapes)
    return _ComponentExample(mouth, patches.reshape(-1, _PATCH_SIZES.sum()))


def _fit_component_classifiers(examples: list[_ComponentExample]) -> ComponentClassifiers:
    def fit_component(patches: np.ndarray) -> tuple[np.ndarray, float]:
        positives = patches[:, 0]
        negatives = patches[:, 1:].reshape(-1, patches.shape[2])
        return _fit_linear_discriminant(positives, negatives, shrinkage=4)

    all_patches = np.stack([example.patches for example in examples])
    component_patches = np.split(all_patches, _PATCH_SIZES.cumsum()[:-1], axis=2)
    flat_weights, offsets = zip(*parallel_map(fit_component, component_patches), strict=True)
    weights = list(map(np.reshape, flat_weights, COMPONENT_SHAPES, strict=True))
    mean_mouth = np.mean([example.mouth for example in examples], axis=0)
    return ComponentClassifiers(compute_component_positions(mean_mouth), weights, np.array(offsets))


def _fit_second_level(positives: np.ndarray, negatives: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit a logistic regression with positive weights, and return its weights and offset.

    Better evidence therefore never lowers the output. The weights are regularised toward their
    mean. To be conservative, the threshold is then raised as far as accepts 98% of `positives`.
    """
    example_count = len(positives) + len(negatives)
    inputs = np.concatenate([positives, negatives]).reshape(example_count, -1)
    inputs = np.column_stack([inputs, np.ones(example_count)])
    signs = np.repeat([1.0, -1.0], [len(positives), len(negatives)])

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights = parameters[:-1]
        losses = np.logaddexp(0, -signs * (inputs @ parameters))
        penalty_gradient = np.append(weights + 20 * (weights - weights.mean()), 0)
        output_gradients = signs * np.expm1(-losses)
        loss = losses.sum() + penalty_gradient @ parameters / 2
        return loss, output_gradients @ inputs + penalty_gradient

    parameter_count = inputs.shape[1]
    bounds = [(0.05, None)] * (parameter_count - 1) + [(None, None)]
    initial_parameters = np.full(parameter_count, 0.5)
    parameters = minimize(compute_loss_and_gradient, initial_parameters, jac=True, bounds=bounds).x
    margin = max(np.quantile(inputs[: len(positives)] @ parameters, 0.02), 0)
    return parameters[:-1].reshape(positives.shape[1:]), float(parameters[-1] - margin)
