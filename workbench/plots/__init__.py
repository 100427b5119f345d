"""Plotting functions. Each draws on `ax`; none saves a file or changes rcParams."""

lazy from .curves import change_vs_snr as change_vs_snr
lazy from .curves import det as det
lazy from .curves import eer_vs as eer_vs
lazy from .curves import eer_vs_snr as eer_vs_snr
lazy from .diagnostics import bayes_error as bayes_error
lazy from .diagnostics import cmc as cmc
lazy from .diagnostics import epc as epc
lazy from .diagnostics import error_vs_reject as error_vs_reject
lazy from .diagnostics import histograms as histograms
lazy from .diagnostics import opinions_vs_snr as opinions_vs_snr
lazy from .diagnostics import person_errors as person_errors
lazy from .faces import components as components
lazy from .faces import face_windows as face_windows
lazy from .grouped import det_by_group as det_by_group
lazy from .grouped import groups as groups
lazy from .journal import apply_journal_style as apply_journal_style
lazy from .maps import eer_map as eer_map
lazy from .maps import robustness_map as robustness_map
lazy from .speech import filterbank as filterbank
lazy from .speech import over_time as over_time
lazy from .speech import spectrogram as spectrogram

__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
