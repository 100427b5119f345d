"""Interactive explorers of results, for notebooks."""

lazy from .conditions import degradation as degradation
lazy from .conditions import robustness as robustness
lazy from .eigenimages import eigenfaces as eigenfaces
lazy from .eigenimages import eigenlips as eigenlips
lazy from .framework.explorer import Explorer as Explorer
lazy from .fusion_explorer.codegen import kept as kept
lazy from .fusion_explorer.controller import fusion as fusion
lazy from .live.controller import live_login as live_login
lazy from .live.recording import recorder as recorder
lazy from .login_demo import login as login
lazy from .sample_size import evidence as evidence
lazy from .speech import gmm as gmm
lazy from .speech import speech_features as speech_features
lazy from .thresholds import threshold as threshold
lazy from .union import missing_features as missing_features
lazy from .vision import audio_weight as audio_weight
lazy from .vision import detection as detection

__all__ = [name for name in dir() if name[0] != "_"]
__dir__ = __all__.copy
