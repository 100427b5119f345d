"""The two input forms of a score metric: ``(y_true, y_score)``, or one array per class."""

import numpy as np
from numpy.typing import ArrayLike

from workbench.errors import WorkbenchError
from workbench.utils.array_checks import (
    check_labels,
    check_same_index,
    check_vector,
    convert_to_array,
    is_binary,
)


def check_labelled_scores(y_true: ArrayLike, y_score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the mask of genuine trials and the scores, both of shape (trials,)."""
    labels = convert_to_array("y_true", y_true)
    scores = convert_to_array("y_score", y_score)
    if scores.ndim == 2 and scores.shape[1] == 2:
        raise WorkbenchError(
            f"y_score must have shape (trials,), got {scores.shape}; "
            "of the output of predict_proba, pass the column [:, 1]"
        )
    if labels.dtype.kind in "fiu" and not is_binary(labels) and len(np.unique(labels)) > 3:
        remedy = (
            "the arguments appear to be swapped"
            if is_binary(scores)
            else "pass two arrays of scores by keyword, as genuine= and impostor="
        )
        raise WorkbenchError(
            f"y_true must contain class labels, got {len(np.unique(labels)):,} distinct values; "
            f"{remedy}"
        )
    is_genuine = check_labels("y_true", labels)
    scores = check_vector("y_score", scores)
    if len(scores) != len(is_genuine):
        raise WorkbenchError(
            f"y_true and y_score must have equal lengths, got {len(is_genuine):,} and "
            f"{len(scores):,}"
        )
    check_same_index({"y_true": y_true, "y_score": y_score})
    # `predict` returns the dtype of the labels, whereas a tree's probabilities are float 0 and 1.
    if is_binary(scores) and (scores.dtype.kind != "f" or labels.dtype.kind == "f"):
        raise WorkbenchError(
            "y_score must contain scores, got only class labels; in make_scorer, pass "
            "response_method=('decision_function', 'predict_proba'); if these are the scores, "
            "pass them as floats, and y_true as booleans"
        )
    return is_genuine, scores


def split_scores_by_class(
    y_true: ArrayLike | None,
    y_score: ArrayLike | None,
    genuine: ArrayLike | None,
    impostor: ArrayLike | None,
) -> tuple[ArrayLike, ArrayLike]:
    """Return the genuine scores and the impostor scores, from exactly one of the two forms."""
    arguments = {"y_true": y_true, "y_score": y_score, "genuine": genuine, "impostor": impostor}
    provided = {name: value for name, value in arguments.items() if value is not None}
    if provided.keys() == {"genuine", "impostor"}:
        return provided["genuine"], provided["impostor"]
    if provided.keys() != {"y_true", "y_score"}:
        raise WorkbenchError(
            "expected either (y_true, y_score) or the keywords genuine and impostor, "
            f"got {', '.join(provided) or 'no argument'}"
        )
    is_genuine, scores = check_labelled_scores(provided["y_true"], provided["y_score"])
    return scores.compress(is_genuine), scores.compress(~is_genuine)
