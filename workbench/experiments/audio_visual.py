"""The experiments of Hazen et al., sections 3 and 4, which figures and explorers share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from workbench import experts as builtin_experts
from workbench.corpora.conditions.condition import Condition
from workbench.corpora.corpus import Corpus
from workbench.errors import WorkbenchError
from workbench.experiments.sweep import run
from workbench.experts.base import Expert
from workbench.fusion.formulas import select_central_minimum, weight_grid, weighted_sum
from workbench.fusion.normalisers import fit_normalisers, normalised
from workbench.fusion.rules.linear import fit_linear, is_in_set_trial
from workbench.scores.evaluation.identification import ClosedSet, build_closed_set
from workbench.scores.scores import Scores


def compute_login_scores(
    corpus: Corpus, experts: Mapping[str, Expert] | None = None, *, image: str = "clean"
) -> Scores:
    """Score ``speech``, ``face`` under forced detection, and their linear fusion (section 3).

    The weights of ``fused`` are fitted on development trials between clients. The result has only
    genuine trials and trials of unenrolled impostors. Its column ``face_confidence`` is the face
    detector's confidence. `image` is the degradation applied to the probes.
    """
    experts = experts or {
        "speech": builtin_experts.gmm_ubm(),
        "face": builtin_experts.face_svm(detection="forced"),
    }
    in_set_corpus = corpus.with_protocol(corpus.protocol.with_in_set_claims())
    scores = run(in_set_corpus, experts, conditions=[Condition(image=image)], qualities={})
    scores = scores.with_system("fused", fit_linear(scores.dev))
    return scores.rows(scores.genuine | ~is_in_set_trial(scores))


def conservative(scores: Scores, threshold: float = 0.0) -> tuple[Scores, float]:
    """Apply conservative face detection (section 3.4).

    Return the trials whose ``face_confidence`` exceeds `threshold`, and the fraction of probes
    rejected. Rejecting an image also rejects its utterance. A probe counts once in each fold.
    """

    def count_probes(trials: Scores) -> int:
        table = trials.table[trials["group"] == "test"] if scores.has_dev else trials.table
        key_columns = [column for column in ("fold", "probe") if column in table]
        return len(table.drop_duplicates(key_columns))

    accepted = scores.rows(scores["face_confidence"] > threshold)
    return accepted, 1 - count_probes(accepted) / count_probes(scores)


def compute_identification_scores(
    corpus: Corpus, experts: Mapping[str, Expert] | None = None
) -> Scores:
    """Score all probes against all subjects (section 4), by default with speech and lip experts."""
    experts = experts or {"speech": builtin_experts.gmm_ubm(), "lips": builtin_experts.eigenlips()}
    scores = run(corpus.with_protocol("closed-set"), experts, qualities={})
    return replace(scores, corpus=f"{corpus.label}, {len(corpus.people)} subjects, closed set")


@dataclass(frozen=True, eq=False)
class WeightSweep:
    """Closed-set identification errors of a weighted sum of two standardised systems.

    Attributes
    ----------
    weights : ndarray of shape (weights,)
        The weights of the first system.
    probes : ClosedSet
        The test probes.
    probe_errors : ndarray of shape (weights, probes)
        The error of each test probe at each weight.
    selected_weights : tuple of float
        The best weight on each split's development probes.
    selected_weight_errors : ndarray of shape (probes,)
        The error of each test probe at its split's selected weight: the unbiased result.
    """

    weights: np.ndarray
    probes: ClosedSet
    probe_errors: np.ndarray
    selected_weights: tuple[float, ...]
    selected_weight_errors: np.ndarray

    def compute_error_rates(self) -> np.ndarray:
        """Return the test error and its 95% bounds at each weight, of shape (weights, 3)."""
        summaries = map(self.probes.summarise_error, self.probe_errors)
        return np.array([[row["error"], row["error_low"], row["error_high"]] for row in summaries])


def _fuse_over_grid(normalised_scores: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Return the weighted sum for each row of `grid`, of shape (weights, trials)."""
    return np.stack([weighted_sum(normalised_scores, weights[:, None]) for weights in grid])


def sweep_weights(scores: Scores) -> WeightSweep:
    """Compute Table 3 from closed-set scores of two systems with development and test trials."""
    if len(scores.systems) != 2:
        raise WorkbenchError(f"scores must have exactly two systems, got {list(scores.systems)}")
    grid = weight_grid(2)
    test = scores.test
    fused_scores = np.empty((len(grid), len(test)))
    selected_scores = np.empty(len(test))
    selected_weights = []
    splits = zip(
        scores.dev.group_by("split"), test.get_group_indices("split").values(), strict=True
    )
    for (_, dev), test_rows in splits:
        normalisers = fit_normalisers(dev, scores.systems, "z")
        fused_dev_scores = _fuse_over_grid(normalised(dev, normalisers), grid)
        dev_errors = list(map(build_closed_set(dev).find_misidentified, fused_dev_scores))
        best_index = select_central_minimum(grid, np.mean(dev_errors, axis=1))
        selected_weights.append(float(grid[best_index, 0]))

        normalised_test_scores = normalised(test.rows(test_rows), normalisers)
        fused_scores[:, test_rows] = _fuse_over_grid(normalised_test_scores, grid)
        selected_scores[test_rows] = fused_scores[best_index, test_rows]
    probes = build_closed_set(test)
    return WeightSweep(
        weights=grid[:, 0],
        probes=probes,
        probe_errors=np.array(list(map(probes.find_misidentified, fused_scores))),
        selected_weights=tuple(selected_weights),
        selected_weight_errors=probes.find_misidentified(selected_scores),
    )
