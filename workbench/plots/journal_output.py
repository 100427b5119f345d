"""A replacement for `Figure.savefig` whose files meet journals' requirements."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import FancyBboxPatch, Patch
lazy from matplotlib.backends.backend_pdf import PdfPages

from workbench.plots import style

_DEFAULT_DPI = 300
_OUTLINE_POINTS = 0.5
_MIN_OUTLINE_ALPHA = 0.45
_PALE_ZORDER = 1.5  # below the opaque lines


def _blend_with_white(colours: Any, alpha: float) -> np.ndarray:
    return alpha * to_rgba_array(colours)[:, :3] + (1 - alpha)


def _is_translucent(artist: Artist) -> bool:
    alpha = artist.get_alpha()
    return isinstance(alpha, float) and 0 < alpha < 1


def _make_opaque(artist: Artist) -> None:
    """Turn a translucent line into a pale one, and a translucent area into its outline."""
    alpha = float(artist.get_alpha() or 0)
    properties: dict[str, Any] = {"alpha": None}
    if isinstance(artist, Line2D | LineCollection):
        colours = _blend_with_white(artist.get_color(), alpha)
        properties["color"] = tuple(colours[0]) if len(colours) == 1 else colours
        properties["zorder"] = min(artist.get_zorder(), _PALE_ZORDER)
    elif isinstance(artist, Patch | PolyCollection) and not isinstance(artist, FancyBboxPatch):
        colours = _blend_with_white(artist.get_facecolor(), max(alpha, _MIN_OUTLINE_ALPHA))
        properties["edgecolor"] = tuple(colours[0]) if len(colours) == 1 else colours
        properties |= {"facecolor": "none", "linewidth": _OUTLINE_POINTS}
    artist.set(**properties)


@contextmanager
def _suspend_transparency(figure: Figure) -> Iterator[None]:
    """Replace transparency, which PostScript lacks, so that no band hides a curve."""
    originals = {artist: copy(artist) for artist in figure.findobj(_is_translucent)}
    try:
        for artist in originals:
            _make_opaque(artist)
        yield
    finally:
        for artist, original in originals.items():
            artist.update_from(original)
            artist.set_zorder(original.get_zorder())


def save_for_journal(figure: Figure, fname: Any, **options: Any) -> None:
    """Call `Figure.savefig` with TrueType fonts and, by default, `_DEFAULT_DPI`."""
    options.setdefault("dpi", _DEFAULT_DPI)
    file_format = options.get("format") or Path(str(fname)).suffix.removeprefix(".")
    is_postscript = file_format.lower() in ("eps", "ps")
    # PdfPages embeds its fonts when it is closed, and they must be of the type used on each page.
    settings = {} if isinstance(fname, PdfPages) else style.TRUETYPE_SETTINGS
    with rc_context(settings), _suspend_transparency(figure) if is_postscript else nullcontext():
        type(figure).savefig(figure, fname, **options)
