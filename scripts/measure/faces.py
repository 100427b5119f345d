"""Measurements of the face and lip experts."""

from collections.abc import Iterator

import workbench as wb
from scripts.measure.data import get_data_path
from scripts.measure.tables import (
    format_differences,
    format_eer_table,
    format_percent,
    format_table,
    split_by_condition,
)


def measure_degradations() -> Iterator[str]:
    """Compare eigenfaces with ablations of the recommended face expert, on degraded ORL images."""
    experts = {
        "eigenfaces(forced=True)": wb.experts.eigenfaces(forced=True),
        "recommended_face(training=(), whitening=0)": wb.experts.recommended_face(
            training=(), whitening=0
        ),
        "recommended_face(training=())": wb.experts.recommended_face(training=()),
        "recommended_face()": wb.experts.recommended_face(),
    }
    degradations = ["blur:12", "dark:4", "resolution:6", "jpeg:5", "shadow:4", "occlusion:35"]
    scores = wb.run(wb.load_corpus(get_data_path("orl")), experts, image=degradations)
    yield format_eer_table("orl", split_by_condition(scores, "image"))


def measure_tilts() -> Iterator[str]:
    """Score rotated ORL images with the recommended face expert, under the closed-set protocol."""
    corpus = wb.load_corpus(get_data_path("orl"), protocol="closed-set")
    tilts = [f"tilt:{degrees}" for degrees in (15, 30, -30, 45, -45, 90, -90)]
    scores = wb.run(corpus, {"recommended_face()": wb.experts.recommended_face()}, image=tilts)
    yield format_eer_table("orl", split_by_condition(scores, "image"))


def measure_face_union() -> Iterator[str]:
    """Compare the union model with the product of all face components, under occlusion."""
    experts = {
        "face_union()": wb.experts.face_union(),
        "face_union(union=False)": wb.experts.face_union(union=False),
        "recommended_face()": wb.experts.recommended_face(),
    }
    occlusions = ["occlusion:20", "occlusion:35", "occlusion:50"]
    for corpus_name in ("vidtimit", "orl"):
        scores = wb.run(wb.load_corpus(get_data_path(corpus_name)), experts, image=occlusions)
        by_occlusion = split_by_condition(scores, "image")
        yield format_eer_table(corpus_name, by_occlusion)
        yield format_differences(by_occlusion, "face_union()", "face_union(union=False)")


def measure_eigenlip_floors() -> Iterator[str]:
    """Compare static eigenlips' identification error with and without `common_floor`."""
    corpus = wb.load_corpus(get_data_path("talking-clips"), protocol="closed-set")
    experts = {
        f"components={component_count}, common_floor={common_floor}": wb.experts.eigenlips(
            "static", components=component_count, common_floor=common_floor
        )
        for common_floor in (False, True)
        for component_count in (48, 192)
    }
    scores = wb.run(corpus, experts)
    rows = [
        [f"`{system}`", format_percent(wb.identification_error(scores, system)["error"])]
        for system in experts
    ]
    yield format_table(["talking-clips", "Identification error (%)"], rows)
