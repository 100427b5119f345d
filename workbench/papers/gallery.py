"""An HTML contact sheet of the figures in a directory, each beside the papers' claims about it."""

from html import escape
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.papers.catalogue import RECIPES
from workbench.papers.claims import CLAIMS
from workbench.utils.files import PathLike, atomic_write
from workbench.utils.type_checks import report_wrong_types

_PAGE_HEADER = """\
<!doctype html><html lang="en"><meta charset="utf-8"><title>Figure gallery</title><style>
body {font: 15px/1.45 system-ui, sans-serif; max-width: 76em; margin: 2em auto; padding: 0 1em}
section {display: grid; grid-template-columns: 3fr 2fr; gap: 2em; padding: 1.5em 0;
  border-top: 1px solid #ccc; break-inside: avoid}
img {max-width: 100%; max-height: 34em} h2 {margin: 0; font-size: 1.1em} li {margin: .3em 0}
small {color: #555} .holds {color: #0072B2} .fails {color: #D55E00}
</style><h1>The papers' figures, beside their claims</h1>
<p>The claims are paraphrased. A verdict is from a paired 95% interval, in points of error.</p>
"""


def _render_verdict(row: pd.Series | pd.DataFrame) -> str:
    """Return the HTML for the verdict and interval in one row of ``claims.csv``."""
    value, low, high = (f"{100 * row[column]:+.1f}" for column in ("difference", "low", "high"))
    verdict = escape(str(row["verdict"]))
    return f': <b class="{verdict}">{verdict}</b> <small>{value} ({low} to {high})</small>'


def _render_claims(figure_name: str, directory: Path) -> str:
    """Return an HTML list of a figure's claims, with verdicts if `directory` has ``claims.csv``."""
    path = directory / "claims.csv"
    verdicts = pd.read_csv(path).set_index("claim") if path.is_file() else pd.DataFrame()
    items = []
    for claim in CLAIMS:
        if claim.figure != figure_name:
            continue
        verdict = _render_verdict(verdicts.loc[claim.text]) if claim.text in verdicts.index else ""
        items.append(f"<li>{escape(claim.text)}{verdict}</li>")
    return f"<ul>{''.join(items)}</ul>" if items else ""


def _render_section(figure_name: str, image_path: Path, root: Path) -> str:
    """Return the HTML for one image, its claims and its caption, with links relative to `root`."""
    relative_path = image_path.relative_to(root).as_posix()
    url = quote(relative_path)
    caption_path = image_path.with_suffix(".txt")
    caption = escape(caption_path.read_text("utf-8")) if caption_path.is_file() else ""
    claims = _render_claims(figure_name, image_path.parent)
    return (
        f'<section><a href="{url}"><img src="{url}" alt="{figure_name}"></a>'
        f"<div><h2>{escape(relative_path.removesuffix('.png'))}</h2>"
        f"{claims}<small>{caption}</small></div></section>\n"
    )


@report_wrong_types
def contact_sheet(folder: PathLike) -> Path:
    """Write ``contact-sheet.html``: every figure beside its caption and the papers' claims.

    Parameters
    ----------
    folder : str or Path
        The output directory of `Result.save` or ``workbench figures``, or the parent of several.

    Returns
    -------
    Path
    """
    root = Path(folder).expanduser()
    sections = [
        _render_section(name, image_path, root)
        for name in RECIPES
        for image_path in [*root.glob(f"{name}.png"), *sorted(root.glob(f"*/{name}.png"))]
    ]
    if not sections:
        raise WorkbenchError(
            f"{folder}: directory contains no figures; expected the PNG files that "
            "`workbench figures` writes"
        )
    output_path = root / "contact-sheet.html"
    with atomic_write(output_path) as temporary_path:
        temporary_path.write_text("".join([_PAGE_HEADER, *sections, "</html>\n"]), "utf-8")
    return output_path
