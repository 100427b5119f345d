"""The detection cost function (DCF) of the NIST speaker recognition evaluations."""

from dataclasses import dataclass
from math import inf, log

import numpy as np

from workbench.errors import WorkbenchError
from workbench.utils.type_checks import report_wrong_method_types


@report_wrong_method_types
@dataclass(frozen=True)
class Cost:
    """The terms of the detection cost function (DCF). Call it on FA and FR for the normalised cost.

    Parameters
    ----------
    p_target : float
        The prior probability of a genuine trial.
    c_miss, c_fa : float
        The costs of a false rejection and of a false acceptance.
    """

    p_target: float = 0.01
    c_miss: float = 1.0
    c_fa: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.p_target < 1:
            raise WorkbenchError(f"the prior p_target must be in (0, 1), got {self.p_target}")
        for name, cost in ("c_miss", self.c_miss), ("c_fa", self.c_fa):
            if not 0 < cost < inf:
                raise WorkbenchError(f"{name} must be positive and finite, got {cost}")

    def __str__(self) -> str:
        return f"P(target) = {self.p_target:g}, C(miss) = {self.c_miss:g}, C(FA) = {self.c_fa:g}"

    @property
    def threshold(self) -> float:
        """The Bayes decision threshold on a natural-log likelihood ratio."""
        return log((1 - self.p_target) * self.c_fa / (self.p_target * self.c_miss))

    def __call__(self, fa: np.ndarray, fr: np.ndarray) -> np.ndarray:
        """Return the cost, divided by the lower cost of accepting or rejecting all trials."""
        miss_weight = self.p_target * self.c_miss
        fa_weight = (1 - self.p_target) * self.c_fa
        return (miss_weight * fr + fa_weight * fa) / min(miss_weight, fa_weight)


DEFAULT_COST = Cost()
