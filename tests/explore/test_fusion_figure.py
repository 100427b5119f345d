"""Rendering and export of the fusion explorer's figure."""

import re

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image

from workbench.plots import style

pytestmark = pytest.mark.integration


def render_without_cache(explorer):
    explorer.canvas.invalidate()
    explorer.refresh()
    return explorer.canvas.widget.value


def test_blitted_image_equals_full_redraw(fusion_explorer):
    blitted_image = fusion_explorer.set(weight=0.9, snr_db=4).canvas.widget.value

    assert render_without_cache(fusion_explorer) == blitted_image


@pytest.mark.parametrize(
    "values", [{}, {"view": "quality"}, {"view": "threshold"}, {"example": "simulated"}], ids=str
)
def test_saved_figure_has_results_and_no_pointer_instructions(
    fusion_explorer, values, tmp_path, monkeypatch
):
    explorer = fusion_explorer.set(**values)
    screen_image = explorer.canvas.widget.value
    saved_texts = []
    original_save = style.save_figure

    def record_texts(figure, *arguments, **options):
        saved_texts.extend(text.get_text() for text in figure.findobj(Text))
        original_save(figure, *arguments, **options)

    monkeypatch.setattr(style, "save_figure", record_texts)
    path = explorer.save(tmp_path / "figure.png")

    saved_text = " ".join(" ".join(saved_texts).split())
    assert not re.search("Drag|Click", saved_text)
    assert " ".join(explorer.text.split()) in saved_text
    assert Image.open(path).height > 250 * explorer.canvas.figure.get_figheight()
    assert render_without_cache(explorer) == screen_image


def test_save_numbers_files_and_captions_current_rule(fusion_explorer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fusion_explorer.controls["weight"].value = 0.3

    file_names = [fusion_explorer.save().name for _ in range(2)]

    trial_caption, rule_caption = fusion_explorer.canvas.figure.artists
    assert file_names == ["fusion-1.png", "fusion-2.png"]
    assert trial_caption.get_text().startswith("vidtimit")
    assert rule_caption.get_text().startswith("adaptive rule, 0.30 speech + 0.70")


def test_long_caption_fits_figure_after_resize(fusion_explorer):
    canvas = fusion_explorer.set(example="adapts").canvas
    original_size = canvas.figure.bbox.size

    canvas.resize(620, 460, 1)
    canvas.refresh()
    right_edge = max(caption.get_window_extent().x1 for caption in canvas.figure.artists)
    canvas.resize(*original_size, 1)  # the explorer is shared between tests

    assert right_edge <= 620


def test_mime_bundle_includes_png(fusion_explorer):
    assert fusion_explorer._repr_mimebundle_()["image/png"].startswith(b"\x89PNG")


def test_weight_map_colours_contrast_with_black_line(fusion_explorer):
    """The dark theme inverts lightness: a colour far from black is then far from white."""
    mesh = fusion_explorer.canvas.figure.axes[1].collections[0]

    luminance = mesh.cmap(np.linspace(0, 1, 50))[:, :3] ** 2.2 @ [0.2126, 0.7152, 0.0722]

    assert (luminance.min() + 0.05) / 0.05 > 4.5  # WCAG's contrast ratio against black
