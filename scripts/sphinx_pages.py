"""A Sphinx extension that writes the API reference, the galleries, the sidebar and the demo."""

import base64
import inspect
import json
import re
import shutil
import sys
from pathlib import Path
from types import ModuleType

from sphinx.application import Sphinx

import workbench as wb

ROOT = Path(__file__).parents[1]
OUTPUT_DIRECTORY = ROOT / "docs/generated"
NAMESPACES = (
    *("features", "models", "metrics", "fusion", "experts", "plots", "explore", "papers"),
    *("protocol", "noise", "channels", "degrade"),
)
# The section of docs/index.md whose links fill each part of the sidebar.
INDEX_SECTIONS = ("Guides", "Concepts", "Reference")
EXPLORER_PAGE = "fusion-explorer.html"
EXPLORER_HTML = f"""
<iframe class="explorer" src="{EXPLORER_PAGE}" title="Fusion explorer"></iframe>
<p>An example on VidTIMIT: as noise rises, fixed weights (pinned) fail and adaptive weights hold.
Lower b until they fail too. <a href="{EXPLORER_PAGE}">Open it at full size</a>, or
<a href="guides/explore.html#share-a-page-with-sliders">save such a page for your scores</a>.</p>
"""


def format_heading(text: str) -> str:
    return f"{text}\n{'=' * len(text)}\n\n"


def format_toctree(documents: list[str], caption: str = "") -> str:
    """Return a hidden MyST toctree."""
    options = f":hidden:\n:caption: {caption}" if caption else ":hidden:"
    return f"\n```{{toctree}}\n{options}\n\n" + "\n".join(documents) + "\n```\n"


def get_summary(value: object) -> str:
    """Return the first line of the docstring of `value`, or the keys if it is a dict."""
    if isinstance(value, dict):
        return f"A dict with the keys {', '.join(f'``{key}``' for key in value)}."
    return inspect.getdoc(value).splitlines()[0]


def write_object_page(module_name: str, name: str, value: object) -> str:
    """Write the page of one public name, and return its document name."""
    if inspect.isclass(value):
        is_exception = issubclass(value, BaseException)
        options = "" if is_exception else "   :members:\n   :inherited-members: tuple\n"
        directive = f".. autoclass:: {name}\n{options}"
        if module_name != "workbench" and name in wb.__all__:  # such as `DetCurve`
            directive = f".. py:class:: {name}\n\n   The same class as `workbench.{name}`.\n"
    elif callable(value):
        directive = f".. autofunction:: {name}\n"
    else:
        directive = f".. py:data:: {name}\n\n   {get_summary(value)}\n"
    # Names such as `Face` and `face` must not collide on a case-insensitive file system.
    document = f"{module_name}.{name}" + ("-class" if inspect.isclass(value) else "")
    page = f"{format_heading(name)}.. currentmodule:: {module_name}\n\n{directive}"
    (OUTPUT_DIRECTORY / f"{document}.rst").write_text(page, "utf-8")
    return document


def write_namespace_page(module_name: str, module: ModuleType) -> None:
    """Write a table of the public names of `module`, and a page for each."""
    page = format_heading(module_name.replace("workbench", "wb"))
    page += f"{get_summary(module)}\n\n.. py:module:: {module_name}\n\n.. list-table::\n\n"
    documents = []
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, dict):
            documents.append(write_object_page(module_name, name, value))
            page += f"   * - `{name}`\n     - {get_summary(value)}\n"
    page += "\n.. toctree::\n   :hidden:\n\n"
    page += "".join(f"   {document}\n" for document in documents)
    (OUTPUT_DIRECTORY / f"{module_name}.rst").write_text(page, "utf-8")


def format_gallery(cards: list[str]) -> str:
    body = "".join(f"```{{container}}\n{card}\n```\n" for card in cards)
    return f"````{{container}} gallery\n{body}````\n"


def write_lesson_gallery() -> None:
    """Write a card for each lesson, with its last stored figure as the thumbnail."""
    cards = []
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        cells = json.loads(path.read_text("utf-8"))["cells"]
        title = cells[0]["source"][0].strip("# \n")
        outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
        images = [output["image/png"] for output in outputs if "image/png" in output]
        card = f"[{title}](../../notebooks/{path.name})"
        if images:
            (OUTPUT_DIRECTORY / f"{path.stem}.png").write_bytes(base64.b64decode(images[-1]))
            card = f"[![]({path.stem}.png)](../../notebooks/{path.name})\n\n{card}"
        cards.append(card)
    introduction = "The stored outputs of each lesson. To use the sliders, run `make lab`."
    page = f"# Lessons\n\n{introduction}\n\n{format_gallery(cards)}"
    (OUTPUT_DIRECTORY / "lessons.md").write_text(page, "utf-8")


def write_figure_gallery() -> None:
    """Write a card for each committed figure, linked to a page with its caption and numbers."""
    cards = []
    for name in wb.papers.names():
        for path in sorted(ROOT.glob(f"figures/*/{name}.png")):
            title = f"{name} on {path.parent.name}"
            stem = f"../../figures/{path.parent.name}/{name}"
            document = f"{path.parent.name}-{name}.md"
            caption = path.with_suffix(".txt").read_text("utf-8")
            page = f"---\norphan: true\n---\n# {title}\n\n![{title}]({stem}.png)\n\n{caption}\n\n"
            (OUTPUT_DIRECTORY / document).write_text(f"{page}[CSV]({stem}.csv)\n", "utf-8")
            cards.append(f"[![]({stem}.png)]({document})\n\n[{title}]({document})")
    introduction = "Our results for each of the [figures](../reference/figures.md)."
    page = f"# Figures\n\n{introduction}\n\n{format_gallery(cards)}"
    (OUTPUT_DIRECTORY / "figures.md").write_text(page, "utf-8")


def write_generated_pages(app: Sphinx) -> None:
    shutil.rmtree(OUTPUT_DIRECTORY, ignore_errors=True)
    OUTPUT_DIRECTORY.mkdir()
    write_namespace_page("workbench", wb)
    for name in NAMESPACES:
        # Some namespaces are aliases of deeper modules, which autodoc must import by this name.
        sys.modules.setdefault(f"workbench.{name}", getattr(wb, name))
        write_namespace_page(f"workbench.{name}", getattr(wb, name))
    write_lesson_gallery()
    write_figure_gallery()


def format_sidebar(index: str) -> str:
    """Return the toctrees of the root page, in the order of the links in its source `index`."""
    sidebar = format_toctree(["getting-started"])
    for section in INDEX_SECTIONS:
        text = index.partition(f"\n## {section}\n")[2].partition("\n## ")[0]
        sidebar += format_toctree(re.findall(rf"\(({section.lower()}/[\w-]+)\.md\)", text), section)
    sidebar += format_toctree(re.findall(r"\((results/[\w-]+)\.md\)", index), "Measured results")
    gallery = ["generated/lessons", "generated/figures", "/notebooks/README"]
    project = [
        "examples/README",
        "/data/README",
        "/CHANGELOG",
        "/CONTRIBUTING",
        "/benchmarks/README",
    ]
    return sidebar + format_toctree(gallery, "Gallery") + format_toctree(project, "Project")


def insert_explorer(index: str) -> str:
    """Return the root page's source `index`, with the explorer before its first section."""
    return index.replace("\n## ", f"\n```{{raw}} html{EXPLORER_HTML}```\n\n## ", 1)


def write_explorer_page(app: Sphinx, error: Exception | None) -> None:
    """Export the fusion explorer that the root page embeds."""
    if error is None:
        explorer = wb.explore.fusion().set(example="adapts")
        explorer.save(Path(app.outdir, "docs", EXPLORER_PAGE))


def add_navigation(app: Sphinx, document: str, source: list[str]) -> None:
    """Append toctrees as pages are read, so that the Markdown files need no directives."""
    if document == "docs/index":
        source[0] = insert_explorer(source[0]) + format_sidebar(source[0])
    elif document == "docs/reference/api":
        modules = ["workbench", *(f"workbench.{name}" for name in NAMESPACES)]
        for module in modules:
            label = f"`{module.replace('workbench', 'wb')}`"
            source[0] = source[0].replace(label, f"[{label}](../generated/{module}.rst)")
        source[0] += format_toctree([f"../generated/{module}" for module in modules])
    elif document == "notebooks/README":
        source[0] += format_toctree(sorted(path.stem for path in ROOT.glob("notebooks/*.ipynb")))


def skip_scikit_learn_member(
    app: Sphinx, kind: str, name: str, member: object, *arguments: object
) -> bool | None:
    """Skip inherited scikit-learn methods, whose docstrings refer to that project's manual."""
    module_name = getattr(member, "__module__", None) or ""
    return True if module_name.startswith("sklearn.") else None


def write_redirect(app: Sphinx, error: Exception | None) -> None:
    """Write an index.html at the site's root that opens the manual."""
    redirect = '<!doctype html><meta http-equiv="refresh" content="0; url=docs/index.html">\n'
    Path(app.outdir, "index.html").write_text(redirect, "utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_generated_pages)
    app.connect("source-read", add_navigation)
    app.connect("autodoc-skip-member", skip_scikit_learn_member)
    app.connect("build-finished", write_redirect)
    app.connect("build-finished", write_explorer_page)
    return {"parallel_read_safe": True}
