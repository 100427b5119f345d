"""The per-trial weights of the weighted-sum rules: Sanderson & Paliwal, section 4.2."""

import numpy as np

from workbench.fusion.normalisers import normalised
from workbench.fusion.rules.adaptive import Adaptive
from workbench.fusion.rules.fixed import Fixed
from workbench.fusion.rules.wark import Wark
from workbench.scores.scores import Scores


def compute_trial_weights(rule: Fixed | Adaptive | Wark, scores: Scores) -> np.ndarray:
    """Return the (systems, trials) weights that `rule` gives each system in each trial."""
    if isinstance(rule, Adaptive):
        return rule.compute_weights(scores[rule.quality])
    if isinstance(rule, Wark):
        return rule.compute_weights(normalised(scores, rule.normalisers))
    return np.broadcast_to(np.array(rule.weights)[:, None], (len(rule.weights), len(scores)))
