"""Back ends: they fit a model to each subject's examples, and score the features of probes.

Each is a frozen dataclass of settings, whose `fit` returns a copy that also holds the models.
"""
