"""Speech and face features, as functions on NumPy arrays."""

lazy from . import components as components
lazy from . import lips as lips
lazy from . import multistream as multistream
lazy from . import pca as pca
lazy from . import speech as speech
lazy from . import speech_presence as speech_presence
lazy from . import subband as subband
lazy from . import templates as templates
lazy from . import voice_activity as voice_activity
lazy from .face import alignment as alignment
lazy from .face import detection as detection
lazy from .face import hog as hog
lazy from .face import tracking as tracking
lazy from .face.alignment import Window as Window
lazy from .face.alignment import align as align
lazy from .face.alignment import equalise as equalise
lazy from .face.alignment import standardise as standardise
lazy from .face.detection import Face as Face
lazy from .face.detection import locate as locate
lazy from .face.tracking import Track as Track
lazy from .face.tracking import follow as follow
lazy from .face.tracking import track as track
lazy from .kaldi import compute_kaldi_fbank as compute_kaldi_fbank
lazy from .pca import Pca as Pca
lazy from .pca import fit_pca as fit_pca
lazy from .speech import autocorrelation as autocorrelation
lazy from .speech import cms as cms
lazy from .speech import deltas as deltas
lazy from .speech import filterbank as filterbank
lazy from .speech import log_energies as log_energies
lazy from .speech import macv as macv
lazy from .speech import mfcc as mfcc
lazy from .speech_presence import has_voice as has_voice
lazy from .subband import subband_features as subband_features
lazy from .subband import wideband_mfcc as wideband_mfcc
lazy from .voice_activity import frame_power as frame_power
lazy from .voice_activity import vad as vad

__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
