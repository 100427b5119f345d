"""Regenerate data/explorers: the results on which the lessons' explorers open."""

from collections.abc import Callable, Iterator
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb
from workbench.experiments import precomputed
from workbench.explore import vision_results
from workbench.explore.conditions import summarise_robustness
from workbench.verification.login import fit_login


class Recipe(NamedTuple):
    """The call ``compute(source, **options)``."""

    compute: Callable[..., Any]
    source: wb.Corpus | wb.Scores
    options: dict[str, Any]

    @property
    def path(self) -> Path:
        return precomputed.get_path(self.compute, self.source, **self.options)

    def compute_result(self) -> Any:
        return self.compute(self.source, **self.options)


def iter_recipes() -> Iterator[Recipe]:
    """Yield each explorer's default call, and the calls that the lessons make."""
    demo = wb.load_corpus("demo")
    fixed_demo = demo.with_protocol("fixed")
    face_sizes = signature(wb.explore.eigenfaces).parameters["sizes"].default
    lip_sizes = signature(wb.explore.eigenlips).parameters["sizes"].default
    for corpus in (demo, fixed_demo):
        yield Recipe(vision_results.fit_eigenfaces, corpus, {"size": max(face_sizes)})
        yield Recipe(vision_results.measure_eigenface_errors, corpus, {"sizes": face_sizes})
    yield Recipe(vision_results.fit_eigenlips, demo, {"size": max(lip_sizes)})
    yield Recipe(vision_results.measure_eigenlip_errors, demo, {"sizes": lip_sizes})
    yield Recipe(vision_results.sweep_audio_weight, demo, {})
    yield Recipe(vision_results.sweep_detection_threshold, demo, {"image": "clean"})
    yield Recipe(vision_results.sweep_detection_threshold, fixed_demo, {"image": "handheld:15"})
    yield Recipe(fit_login, demo, {"false_acceptance": 0.01})
    yield Recipe(summarise_robustness, wb.load_degraded_scores(), {})


def main() -> None:
    paths = set()
    for recipe in iter_recipes():
        wb.save(recipe.compute_result(), recipe.path)
        recipe.path.chmod(0o644)
        paths.add(recipe.path)
    for stale_path in set(precomputed.get_directory().glob("*.npz")) - paths:
        stale_path.unlink()


if __name__ == "__main__":
    main()
