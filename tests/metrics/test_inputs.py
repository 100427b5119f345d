import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, make_scorer

import workbench as wb

LABELS = np.array([1, 0, 1, 0, 1, 0, 1, 0])
SCORES = np.array([2.0, 0, 4, 1, 5, 1, 6, 3])


@pytest.mark.parametrize(
    "labels",
    [
        LABELS.tolist(),
        LABELS == 1,
        2 * LABELS - 1,
        LABELS.astype(float),
        LABELS[:, None],
        pd.Series(LABELS, dtype="category"),
        pd.Series(LABELS == 1, dtype="boolean"),
        pd.Series(LABELS == 1, dtype=object),
    ],
)
def test_eer_accepts_each_label_encoding(labels):
    assert wb.metrics.eer(labels, SCORES) == 0.25


@pytest.mark.parametrize(
    "scores",
    [
        [None, *SCORES[1:]],
        pd.Series([pd.NA, *SCORES[1:]], dtype="Float64"),
        np.ma.masked_equal(SCORES, 2),
    ],
)
def test_det_curve_counts_each_missing_value_encoding(scores):
    curve = wb.metrics.det_curve(LABELS, scores)
    assert curve.n_missing == 1
    assert curve.eer == 0


@pytest.mark.parametrize(
    ("y_true", "y_score", "message"),
    [
        (SCORES, LABELS, "swapped"),
        (SCORES[:4] + 0.5, SCORES[3:], "genuine= and impostor="),
        (LABELS + 1, SCORES, "got 2, 1"),
        ([1, 0, -1], [1.0, 2, 3], "got 1, 0, -1"),
        ([1, 0, np.nan], [1.0, 2, 3], "nan"),
        (["target", "nontarget"], [1.0, 0], "got target, nontarget"),
        (LABELS, np.column_stack([SCORES, SCORES]), r"\[:, 1\]"),
        (LABELS, SCORES[1:], "got 8 and 7"),
        (LABELS, SCORES.astype(str), "y_score must contain real"),
        (LABELS, "scores.txt", "y_score must be an array or a list, got str"),
        (LABELS, None, "got y_true$"),
        ([], [], "y_true is empty"),
        (pd.Series(LABELS), pd.Series(SCORES).sort_values(), "different orders"),
    ],
)
def test_eer_raises_for_invalid_arguments(y_true, y_score, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.metrics.eer(y_true, y_score)


def test_eer_raises_for_both_input_forms():
    with pytest.raises(wb.WorkbenchError, match="got y_true, y_score, genuine"):
        wb.metrics.eer(LABELS, SCORES, genuine=SCORES)


def test_eer_scorer_evaluates_the_decision_function():
    model = LogisticRegression().fit(SCORES[:, None], LABELS)
    scorer = make_scorer(
        wb.metrics.eer, greater_is_better=False, response_method="decision_function"
    )
    assert scorer(model, SCORES[:, None], LABELS) == -0.25


@pytest.mark.parametrize("dtype", [bool, int, float])
def test_eer_scorer_rejects_predicted_labels(dtype):
    labels = np.asarray(LABELS, dtype)
    model = LogisticRegression().fit(SCORES[:, None], labels)
    with pytest.raises(wb.WorkbenchError, match="response_method"):
        make_scorer(wb.metrics.eer)(model, SCORES[:, None], labels)


def test_eer_accepts_probabilities_of_zero_and_one():
    assert wb.metrics.eer([1, 1, 0, 0], [1.0, 0.0, 1.0, 0.0]) == 0.5


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("rocch_eer", {}, 0.125),
        ("fr_at", {"fa": 0.25}, 0),
        ("min_dcf", {"cost": wb.metrics.Cost(0.5)}, 0.25),
        ("actual_dcf", {}, 0.5),
        ("cllr", {}, log_loss(LABELS, expit(SCORES)) / np.log(2)),
        ("min_cllr", {}, 0.25),
    ],
)
def test_metric_function_matches_closed_form(name, options, expected):
    assert getattr(wb.metrics, name)(LABELS, SCORES, **options) == pytest.approx(expected)
