"""A JupyterLab workbench for verifying people by voice and face under noise."""

lazy from . import experts as experts
lazy from . import explore as explore
lazy from . import features as features
lazy from . import fusion as fusion
lazy from . import metrics as metrics
lazy from . import models as models
lazy from . import papers as papers
lazy from . import plots as plots
lazy from .cache import memory as memory
lazy from .corpora import protocol as protocol
lazy from .corpora.conditions import channels as channels
lazy from .corpora.conditions import degrade as degrade
lazy from .corpora.conditions import noise as noise
lazy from .corpora.conditions.condition import Condition as Condition
lazy from .corpora.corpus import Corpus as Corpus
lazy from .corpora.download import fetch as fetch
lazy from .corpora.pairing import pair_corpora as pair_corpora
lazy from .corpora.protocol import Protocol as Protocol
lazy from .corpora.sample import Sample as Sample
lazy from .errors import NotPossible as NotPossible
lazy from .errors import Unusable as Unusable
lazy from .errors import WorkbenchError as WorkbenchError
lazy from .errors import WorkbenchWarning as WorkbenchWarning
lazy from .errors import if_possible as if_possible
lazy from .experiments.bundled_scores import load_channel_scores as load_channel_scores
lazy from .experiments.bundled_scores import load_degraded_scores as load_degraded_scores
lazy from .experiments.bundled_scores import load_scores as load_scores
lazy from .experiments.loading import load_corpus as load_corpus
lazy from .experiments.pair_lists.generation import make_trials as make_trials
lazy from .experiments.sweep import run as run
lazy from .html_report import report as report
lazy from .metrics.det import DetCurve as DetCurve
lazy from .scores.evaluation.exports import to_latex as to_latex
lazy from .scores.evaluation.exports import to_markdown as to_markdown
lazy from .scores.evaluation.identification import identification_error as identification_error
lazy from .scores.evaluation.identification import open_set_error as open_set_error
lazy from .scores.io.formats.embeddings import read_embeddings as read_embeddings
lazy from .scores.io.reading import read_scores as read_scores
lazy from .scores.scores import Scores as Scores
lazy from .scores.simulation import simulate_scores as simulate_scores
lazy from .scores.trial_scoring import score_trials as score_trials
lazy from .storage.archive import load as load
lazy from .storage.archive import save as save
lazy from .verification.classroom import Classroom as Classroom
lazy from .verification.login import login as login
lazy from .verification.verify import verify as verify

__version__ = "0.3.0"
__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
