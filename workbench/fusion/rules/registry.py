"""`RULES`: the fit functions that `compare`, the explorer and ``workbench fuse`` offer."""

from collections.abc import Callable

from workbench.fusion.fitting import FitFunction
from workbench.fusion.rules.adaptive import fit_adaptive
from workbench.fusion.rules.classifiers import fit_gmm_ratio, fit_svm
from workbench.fusion.rules.fixed import fit_fixed
from workbench.fusion.rules.gradient import fit_gradient
from workbench.fusion.rules.isotonic import fit_pav
from workbench.fusion.rules.linear import fit_linear
from workbench.fusion.rules.logistic import fit_logistic
from workbench.fusion.rules.piecewise import fit_noise_resistant
from workbench.fusion.rules.simple import fit_max, fit_min, fit_product, fit_sum
from workbench.fusion.rules.two_sided import fit_two_sided
from workbench.fusion.rules.wark import fit_wark
from workbench.utils.type_checks import check_types

RULES: dict[str, FitFunction] = {
    "adaptive": fit_adaptive,
    "fixed": fit_fixed,
    "gmm": fit_gmm_ratio,
    "gradient": fit_gradient,
    "linear": fit_linear,
    "logistic": fit_logistic,
    "max": fit_max,
    "min": fit_min,
    "noise-resistant": fit_noise_resistant,
    "pav": fit_pav,
    "product": fit_product,
    "sum": fit_sum,
    "svm": fit_svm,
    "two-sided": fit_two_sided,
    "wark": fit_wark,
}
LLR_RULES = ("gmm", "logistic", "noise-resistant", "pav", "two-sided")  # log-likelihood ratios
# The package's own rules, which have few parameters. The papers' rules use every trial.
SUBSAMPLED_FITS = frozenset(
    fit for name, fit in RULES.items() if name not in ("adaptive", "fixed", "linear", "wark")
)


@check_types
def register[AnyFit: FitFunction](name: str) -> Callable[[AnyFit], AnyFit]:
    """Add a user-defined fit function to `RULES`, and so to `compare` and the explorer.

    Parameters
    ----------
    name : str
        The rule's name.

    Returns
    -------
    callable
        A decorator for the fit function.
    """

    def add_rule(fit: AnyFit) -> AnyFit:
        RULES[name] = fit
        return fit

    return add_rule
