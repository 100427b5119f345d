"""The page of ``workbench app``: the fusion explorer under a title and a drop zone."""

import ipywidgets as widgets

from workbench.experiments.loading import load_corpus
from workbench.explore.framework.widgets import add_style, format_html
from workbench.explore.fusion_explorer.controller import FusionExplorer
from workbench.explore.fusion_explorer.examples import ScoreSource
from workbench.scores.scores import Scores

_SUBTITLE = "Choose an example on the left and move its sliders, or open your own score files."


def create_app_page(scores: Scores, code: str, corpus: str | None = None) -> widgets.VBox:
    """Return the app's root widget.

    `code` is a Python expression that evaluates to `scores`. `corpus` is the name or path of the
    corpus that was scored.
    """
    source = ScoreSource(scores, code, load_corpus(corpus) if corpus else None)
    explorer = FusionExplorer(source, {})
    transfer = explorer.cards.upload_form.transfer
    transfer.in_app = True
    title = widgets.HTML(format_html("Fusion explorer", tag="h1") + format_html(_SUBTITLE))
    banner = add_style(widgets.HBox([title, transfer]), "banner")
    return add_style(widgets.VBox([banner, explorer.widget]), "app")
