import math

import numpy as np
import pytest

from workbench.verification.decision import Check, Decision


@pytest.mark.parametrize(
    ("score", "phrase_passed", "expected"),
    [
        (1.0, True, True),
        (1.0, None, True),
        (1.0, False, False),
        (-1.0, True, False),
        (math.nan, True, False),
    ],
)
def test_accepted_requires_threshold_score_and_no_failed_check(score, phrase_passed, expected):
    checks = (Check("phrase", phrase_passed, "reason"),)
    decision = Decision("ann", opinions={}, score=score, threshold=0.0, checks=checks)
    assert decision.accepted is expected
    assert bool(decision) is expected


def test_truth_value_supports_numpy_threshold():
    assert Decision("ann", opinions={"expert": 1.0}, score=1.0, threshold=np.float64(0.5))


def test_repr_html_defers_to_plain_repr_without_checks():
    decision = Decision("ann", opinions={"expert": 1.0}, score=1.0, threshold=0.5)
    assert decision._repr_html_() is None
    assert repr(decision) == "ann: accepted, score 1.00, threshold 0.50; expert 1.00"
