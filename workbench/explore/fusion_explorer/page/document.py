"""The page as one HTML document, with its scripts, styles and data inline."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from string import Template

from bokeh.resources import Resources

from workbench.errors import WorkbenchError
from workbench.explore.fusion_explorer.page.content import create_content
from workbench.explore.fusion_explorer.settings import FusionSettings
from workbench.utils.files import PathLike, atomic_write

MAX_PAGE_BYTES = 5_000_000
_RESERVED_BYTES = 250_000  # for the markup, styles, labels, weight map and table of rates
_SCRIPT_NAMES = ("tables.js", "plots.js", "page.js")


def _read_asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _read_scripts() -> list[str]:
    """Return BokehJS from the installed package, with its licence notice, and then our code."""
    resources = Resources(mode="inline", components=["bokeh", "bokeh-api"])
    return [*resources.js_raw, "\n".join(map(_read_asset, _SCRIPT_NAMES))]


def _format_security_policy(scripts: list[str]) -> str:
    """Return a Content-Security-Policy that allows no request, and no script but `scripts`."""
    digests = [b64encode(sha256(script.encode()).digest()).decode() for script in scripts]
    sources = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {sources}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


def render_page(settings: FusionSettings) -> bytes:
    """Return the page for `settings`, in at most `MAX_PAGE_BYTES`."""
    scripts = _read_scripts()
    script_elements = "\n".join(f"<script>{script}</script>" for script in scripts)
    max_base64_bytes = MAX_PAGE_BYTES - _RESERVED_BYTES - len(script_elements.encode())
    content = create_content(settings, max_table_bytes=max_base64_bytes * 3 // 4)
    content_json = json.dumps(content, separators=(",", ":"), allow_nan=False)
    page = Template(_read_asset("page.html")).substitute(
        security_policy=_format_security_policy(scripts),
        styles=_read_asset("page.css"),
        content=content_json.replace("<", r"\u003c"),  # so that no label can end its element
        scripts=script_elements,
    )
    encoded_page = page.encode()
    if len(encoded_page) > MAX_PAGE_BYTES:
        raise WorkbenchError(
            f"the page needs {len(encoded_page):,} bytes; expected at most {MAX_PAGE_BYTES:,}. "
            "Shorten the names of the corpus, systems and conditions, or select fewer levels"
        )
    return encoded_page


def write_page(settings: FusionSettings, path: PathLike) -> None:
    """Write the page for `settings` to `path`, atomically."""
    with atomic_write(path) as temporary_path:
        temporary_path.write_bytes(render_page(settings))
