"""Fusion rules, each fitted on development `Scores`. Their equations are in `formulas`."""

lazy from .cohort_normalisation import cohort_normalise as cohort_normalise
lazy from .comparison import Comparison as Comparison
lazy from .comparison import compare as compare
lazy from .condition_evaluation import Robustness as Robustness
lazy from .condition_evaluation import robustness as robustness
lazy from .deployment import Deployed as Deployed
lazy from .deployment import deploy as deploy
lazy from .estimator import FusionClassifier as FusionClassifier
lazy from .fitted_rule import FittedRule as FittedRule
lazy from .fitted_rule import Rule as Rule
lazy from .fitting import per_split as per_split
lazy from .folds import divide as divide
lazy from .formulas import Sigmoid as Sigmoid
lazy from .formulas import adaptive_weight as adaptive_weight
lazy from .formulas import eer_by_weight as eer_by_weight
lazy from .formulas import logistic_regression as logistic_regression
lazy from .formulas import weight_grid as weight_grid
lazy from .formulas import weighted_sum as weighted_sum
lazy from .normalisers import NORMALISERS as NORMALISERS
lazy from .normalisers import Linear as Linear
lazy from .normalisers import Tanh as Tanh
lazy from .normalisers import fit_normalisers as fit_normalisers
lazy from .normalisers import normalised as normalised
lazy from .resolution import fuse as fuse
lazy from .rules.adaptive import Adaptive as Adaptive
lazy from .rules.adaptive import fit_adaptive as fit_adaptive
lazy from .rules.classifiers import Classifier as Classifier
lazy from .rules.classifiers import fit_gmm_ratio as fit_gmm_ratio
lazy from .rules.classifiers import fit_svm as fit_svm
lazy from .rules.fixed import Fixed as Fixed
lazy from .rules.fixed import fit_fixed as fit_fixed
lazy from .rules.gradient import fit_gradient as fit_gradient
lazy from .rules.isotonic import fit_pav as fit_pav
lazy from .rules.linear import fit_linear as fit_linear
lazy from .rules.logistic import fit_logistic as fit_logistic
lazy from .rules.piecewise import fit_noise_resistant as fit_noise_resistant
lazy from .rules.registry import RULES as RULES
lazy from .rules.registry import register as register
lazy from .rules.scikit_learn import fit_classifier as fit_classifier
lazy from .rules.simple import fit_max as fit_max
lazy from .rules.simple import fit_min as fit_min
lazy from .rules.simple import fit_product as fit_product
lazy from .rules.simple import fit_sum as fit_sum
lazy from .rules.two_sided import TwoSided as TwoSided
lazy from .rules.two_sided import fit_two_sided as fit_two_sided
lazy from .rules.wark import Wark as Wark
lazy from .rules.wark import fit_wark as fit_wark

__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
