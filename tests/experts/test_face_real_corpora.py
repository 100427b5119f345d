"""The measured results in docs/results. Run with ``-s`` to print them."""

import cv2
import numpy as np
import pytest

import workbench as wb
from workbench.features.face.alignment import make_face_to_image_matrix, transform_points
from workbench.features.face.detection import locate

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    ("corpus_name", "max_eers"),
    [("vidtimit", (0.082, 0.082, 0.025, 0.015)), ("orl", (0.15, 0.15, 0.1, 0.1))],
)
def test_face_experts_meet_eer_limits(shared, corpus_name, max_eers):
    experts = {
        "eigenfaces": wb.experts.eigenfaces(),
        "template": wb.experts.eigenfaces(locator="template", forced=True),
        "whole": wb.experts.face_svm("whole", detection="forced"),
        "components": wb.experts.face_svm(detection="forced"),
    }
    error_rates = wb.run(wb.load_corpus(shared / corpus_name), experts).error_rates()
    print(corpus_name, error_rates.to_string(), sep="\n")
    assert (error_rates["eer"] <= np.array(max_eers)).all()


def test_fused_eer_does_not_exceed_best_expert_on_vidtimit(shared):
    table = wb.papers.figure("hazen-table-1", shared / "vidtimit").table
    eers = table[table["detection"] == "forced"].set_index("system")["eer"]
    assert eers["fused"] <= min(eers["face"], eers["speech"])


@pytest.fixture(scope="module")
def orl_scores(shared):
    experts = {
        "eigenfaces": wb.experts.eigenfaces(forced=True),
        "recommended": wb.experts.recommended_face(),
        "union": wb.experts.face_union(),
        "product": wb.experts.face_union(union=False),
    }
    return wb.run(wb.load_corpus(shared / "orl"), experts, image="occlusion:50")


def test_recommended_face_halves_eigenface_eer_on_orl(orl_scores):
    assert orl_scores.clean.eer("recommended") < orl_scores.clean.eer("eigenfaces") / 2


def test_face_union_lowers_eer_under_occlusion_on_orl(orl_scores):
    occluded_scores = orl_scores.where(image="occlusion:50")
    assert occluded_scores.difference("union", "product").verdict == "lower"


def make_negative_images(image, eyes, rng):
    """Return occluded, rotated and random images, unlike those in the detector's training data."""

    def occlude_region(corners, source=None):
        (left, top), (right, bottom) = transform_points(
            np.array(corners), make_face_to_image_matrix(eyes)
        ).astype(int)
        occluded = image.copy()
        region = occluded[top:bottom, left:right]
        region[:] = rng.integers(256) if source is None else source[-len(region) :, left:right]
        return occluded

    rows, columns = np.mgrid[: image.shape[0], : image.shape[1]].astype(np.float32)
    signed_eye_distance = np.ptp(eyes[:, 0]) * rng.choice([-1, 1])
    centre_column = eyes[:, 0].mean()
    # A piecewise linear warp simulates yaw. Positions are in units of the distance between eyes.
    yawed_positions = [-9, -1.1, 0.25, 0.75, 1, 1.1, 9]
    frontal_positions = [-9, -1.1, -0.5, 0, 0.5, 1.1, 9]
    positions = (columns - centre_column) / signed_eye_distance
    source_positions = np.interp(positions, yawed_positions, frontal_positions)
    source_columns = source_positions * signed_eye_distance + centre_column
    noise = rng.integers(256, size=(24, 32), dtype=np.uint8)
    return {
        "eyes occluded": occlude_region([[-1, -0.3], [1, 0.3]]),
        "mouth occluded": occlude_region([[-1, 0.55], [1, 1.7]]),
        "one side occluded": occlude_region([[0, -0.6], [1.2, 1.6]]),
        "mouth occluded by collar": occlude_region([[-1, 0.55], [1, 1.7]], image),
        "yawed": cv2.remap(image, source_columns.astype(np.float32), rows, cv2.INTER_LINEAR),
        "upside down": image[::-1].copy(),
        "smooth noise": cv2.resize(noise, image.shape[::-1], interpolation=cv2.INTER_CUBIC),
    }


def test_component_detector_generalises_to_unenrolled_subjects(shared):
    rng = np.random.default_rng(0)
    is_detected = []
    is_rejected = []
    for fold in wb.load_corpus(shared / "vidtimit").protocol.folds:
        detector = wb.experts.train_detector(fold.enrolment)
        unenrolled_probes = [probe for probe in fold.probes if probe.person not in fold.clients]
        for probe in unenrolled_probes:
            for image in probe.frames().images:
                face = detector(image)
                reference_eyes = locate(image).eyes
                tolerance = 0.25 * np.ptp(reference_eyes[:, 0])
                is_accurate = np.abs(face.eyes - reference_eyes).max() < tolerance
                is_detected.append(is_accurate and face.confidence > 0)
            negatives = make_negative_images(image, reference_eyes, rng)  # from the last frame
            is_rejected.append(
                [detector(negative).confidence <= 0 for negative in negatives.values()]
            )
    mean_rejections = np.mean(is_rejected, axis=0).round(3).tolist()
    rejection_rates = dict(zip(negatives, mean_rejections, strict=True))
    print(f"detected {sum(is_detected)} of {len(is_detected)} faces")
    print(f"rejection rates over {len(is_rejected)} images each: {rejection_rates}")

    assert np.mean(is_detected) >= 0.98
    assert rejection_rates.pop("mouth occluded by collar") > 0.5
    assert min(rejection_rates.values()) >= 0.9
