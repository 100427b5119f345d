"""The page of ``workbench app --login``: the live login under a title."""

import ipywidgets as widgets

from workbench.explore.framework.widgets import add_style, format_html
from workbench.explore.live.controller import LiveLogin
from workbench.verification.classroom import Classroom

_SUBTITLE = (
    "Enrol, and then log in as yourself or as someone else. "
    "Closing or reloading this page deletes all recordings that are not saved."
)


def create_login_page() -> widgets.VBox:
    """Return the app's root widget."""
    explorer = LiveLogin(Classroom())
    explorer.station.capture.in_app = True
    title = widgets.HTML(format_html("Live login", tag="h1") + format_html(_SUBTITLE))
    banner = add_style(widgets.HBox([title]), "banner")
    return add_style(widgets.VBox([banner, explorer.widget]), "app")
