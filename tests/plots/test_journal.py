import pickle
import shutil
import subprocess
from io import BytesIO
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

import workbench as wb
from workbench.plots import style

LONG_NAME = "a system with a very long name, trained on $1M of augmented data and then tuned"
requires_poppler = pytest.mark.skipif(not shutil.which("pdffonts"), reason="requires poppler")


def draw_own_plot():
    """Return a figure drawn with matplotlib's defaults alone, and so without a layout engine."""
    ax = Figure().add_subplot(xlabel="Step", ylabel=r"Loss $\ell$", title=LONG_NAME[:40] * 2)
    ax.plot([0, 200_000], [1, 0])
    return ax.figure


def has_blank_border(figure):
    """Return whether no ink touches the edge of the saved image, as cut-off text would."""
    buffer = BytesIO()
    figure.savefig(buffer, format="png", dpi=150)
    pixels = np.asarray(Image.open(buffer).convert("L"))
    return pixels[[0, -1]].min() == 255 and pixels[:, [0, -1]].min() == 255


@pytest.fixture(scope="module")
def det_figure(make_scores):
    scores = make_scores(gaps={"face": 2.5, LONG_NAME: 1.0})
    ax = wb.plots.det(scores, ax=Figure((3.5, 3.5)).add_subplot())
    ax.set_title("A title of the user's own")
    return wb.plots.apply_journal_style(ax)


@pytest.fixture(scope="module")
def own_figure():
    return wb.plots.apply_journal_style(draw_own_plot())


@pytest.mark.parametrize("fixture_name", ["det_figure", "own_figure"])
def test_apply_journal_style_fits_all_text_within_column(request, fixture_name):
    figure = request.getfixturevalue(fixture_name)

    assert figure.get_figwidth() == 3.5
    assert has_blank_border(figure)
    assert min(text.get_fontsize() for text in figure.findobj(Text)) >= 6


def test_apply_journal_style_makes_det_axes_square_and_fills_width(det_figure):
    width, height = det_figure.axes[0].bbox.size / det_figure.dpi

    assert width == pytest.approx(height)
    assert width > 2.9


def test_apply_journal_style_leaves_no_overlap_between_det_texts(det_figure):
    det_figure.draw_without_rendering()
    ax = det_figure.axes[0]
    texts = [*ax.get_xticklabels(), *ax.get_yticklabels(), ax.xaxis.label, ax.yaxis.label]
    texts += [*ax.get_legend().texts, style.find_caption_artist(ax), ax.title]

    extents = [text.get_window_extent() for text in texts]

    assert not any(first.overlaps(second) for first, second in combinations(extents, 2))


def test_apply_journal_style_wraps_legend_between_words(det_figure):
    label = det_figure.axes[0].get_legend().texts[1].get_text()

    assert "\n" in label
    assert label.replace("\n", " ").startswith(style.escape_label(LONG_NAME))


@pytest.mark.integration
def test_apply_journal_style_with_fixed_height_thins_ticks_of_both_equal_axes():
    rng = np.random.default_rng(0)
    impostor = rng.normal(size=200_000)
    curves = {
        gap: wb.metrics.det_curve(genuine=impostor + gap, impostor=impostor) for gap in (1, 8)
    }
    ax = wb.plots.det(curves, ax=style.create_figure().add_subplot())
    tick_count = len(ax.get_xticks())

    figure = wb.plots.apply_journal_style(ax, 3.5, height_inches=2.2, captions=False)

    assert tuple(figure.get_size_inches()) == (3.5, 2.2)
    assert ax.bbox.width == pytest.approx(ax.bbox.height)
    assert list(ax.get_xticks()) == list(ax.get_yticks())
    assert 3 <= len(ax.get_xticks()) < tick_count
    assert ax.get_title("left") == ""


@pytest.mark.parametrize("file_format", ["pdf", "eps"])
def test_savefig_after_journal_style_embeds_no_type_3_font(own_figure, tmp_path, file_format):
    path = tmp_path / f"figure.{file_format}"

    own_figure.savefig(path)

    type_3, truetype = {
        "pdf": (b"/Type3", b"/CIDFontType2"),
        "eps": (b"/FontType 3", b"/FontType 42"),
    }[file_format]
    assert type_3 not in path.read_bytes()
    assert truetype in path.read_bytes()


@pytest.mark.integration
@requires_poppler
def test_pyplot_savefig_after_journal_style_embeds_truetype_and_keeps_rcparams(tmp_path):
    pyplot.plot([0, 1])
    settings = dict(mpl.rcParams)

    wb.plots.apply_journal_style(pyplot.gca())
    pyplot.savefig(tmp_path / "figure.pdf")
    pyplot.close()

    fonts = subprocess.check_output(["pdffonts", tmp_path / "figure.pdf"], text=True)
    assert "TrueType" in fonts
    assert "Type 3" not in fonts
    assert dict(mpl.rcParams) == settings


@requires_poppler
def test_pdf_pages_of_journal_figure_has_readable_text(own_figure, tmp_path):
    with PdfPages(tmp_path / "pages.pdf") as pages:
        pages.savefig(own_figure)

    assert "Step" in subprocess.check_output(["pdftotext", tmp_path / "pages.pdf", "-"], text=True)


def test_savefig_as_eps_outlines_bands_and_then_restores_them(det_figure, caplog):
    band = det_figure.axes[0].patches[0]
    colours = band.get_facecolor(), band.get_edgecolor()
    drawn_alphas = []
    callback_id = det_figure.canvas.mpl_connect(
        "draw_event", lambda _: drawn_alphas.append(band.get_facecolor()[3])
    )

    det_figure.savefig(BytesIO(), format="eps")
    det_figure.canvas.mpl_disconnect(callback_id)

    assert set(drawn_alphas) == {0}
    assert "transparency" not in caplog.text
    assert (band.get_facecolor(), band.get_edgecolor()) == colours


@pytest.mark.integration
def test_apply_journal_style_to_unpickled_journal_figure_scales_fonts_once(own_figure):
    figure = pickle.loads(pickle.dumps(own_figure))

    wb.plots.apply_journal_style(figure)

    assert figure.axes[0].xaxis.label.get_fontsize() == 7.5
    assert figure.get_figheight() == pytest.approx(own_figure.get_figheight())


@pytest.mark.integration
def test_apply_journal_style_keeps_title_that_replaced_caption():
    ax = style.create_figure().add_subplot()
    style.set_caption(ax, "12 genuine trials")
    ax.set_title("(a) Mine", loc="left")

    wb.plots.apply_journal_style(ax, captions=False)

    assert ax.get_title("left") == "(a) Mine"


@pytest.mark.integration
def test_apply_journal_style_rotates_colliding_category_labels():
    ax = style.create_figure().add_subplot()
    ax.bar([f"category {index}" for index in range(10)], range(10))

    wb.plots.apply_journal_style(ax)

    assert {label.get_rotation() for label in ax.get_xticklabels()} == {90}


@pytest.mark.integration
def test_apply_journal_style_warns_if_text_cannot_fit():
    ax = style.create_figure().add_subplot()
    for x in np.linspace(0, 0.9, 20):
        ax.text(x, 0.5, "49.3")

    with pytest.warns(wb.WorkbenchWarning, match="annotations overlap at 3.5"):
        wb.plots.apply_journal_style(ax)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"plot": "det.pdf"}, "Axes or Figure, got str"),
        ({"plot": Figure()}, "at least one Axes"),
        ({"width_inches": 89}, r"width_inches must be in \[2, 12\].*got 89"),
        ({"width_inches": "3.5"}, "width_inches.*got '3.5'"),
        ({"height_inches": np.nan}, "height_inches.*got nan"),
        ({"font_size": 2}, "font_size.*got 2"),
    ],
)
def test_apply_journal_style_rejects_invalid_argument(own_figure, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.plots.apply_journal_style(**({"plot": own_figure} | options))
