"""GMMs, cohorts, PLDA, SVMs, HMMs and the union model, as functions on NumPy arrays."""

lazy from . import adaptation as adaptation
lazy from . import cohorts as cohorts
lazy from . import cosine as cosine
lazy from . import gmm as gmm
lazy from . import hmm as hmm
lazy from . import plda as plda
lazy from . import svm as svm
lazy from . import union as union
lazy from . import union_speakers as union_speakers
lazy from .adaptation import adapt as adapt
lazy from .adaptation import fit_background as fit_background
lazy from .adaptation import mean_log_ratios as mean_log_ratios
lazy from .adaptation import supervectors as supervectors
lazy from .cohorts import opinions as opinions
lazy from .cohorts import select_cohorts as select_cohorts
lazy from .cohorts import t_norm as t_norm
lazy from .cosine import adaptive_s_norm as adaptive_s_norm
lazy from .cosine import cosine_scores as cosine_scores
lazy from .cosine import within_whitener as within_whitener
lazy from .gmm import Gmm as Gmm
lazy from .gmm import fit_gmm as fit_gmm
lazy from .gmm import frame_log_likelihoods as frame_log_likelihoods
lazy from .gmm import mean_log_likelihoods as mean_log_likelihoods
lazy from .hmm import Hmm as Hmm
lazy from .hmm import fit_hmm as fit_hmm
lazy from .hmm import viterbi as viterbi
lazy from .plda import Plda as Plda
lazy from .plda import fit_plda as fit_plda
lazy from .svm import Svms as Svms
lazy from .svm import fit_svms as fit_svms
lazy from .union import compensated as compensated
lazy from .union import log_posteriors as log_posteriors
lazy from .union import stream_trust as stream_trust
lazy from .union import union_log_likelihoods as union_log_likelihoods

__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
