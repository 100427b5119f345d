"""Explorers of eigenfaces and eigenlips: a reconstruction and the error, by component count."""

from collections.abc import Callable, Sequence

import ipywidgets as widgets
import numpy as np
from matplotlib.axes import Axes

from workbench.corpora.corpus import Corpus
from workbench.experiments import precomputed
from workbench.explore import vision_results
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.cursor import Cursor
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.readout import Metric, Readout
from workbench.plots import style
from workbench.utils.type_checks import report_wrong_types


@report_wrong_types
def eigenfaces(corpus: Corpus, *, sizes: Sequence[int] = (1, 2, 5, 10, 20, 40, 80)) -> Explorer:
    """Explore a face's PCA reconstruction, and the EER, against the number of eigenfaces.

    Parameters
    ----------
    corpus : Corpus
        The subjects and their recordings.
    sizes : sequence of int
        The numbers of components on the slider.

    Returns
    -------
    Explorer
    """
    return _create_explorer(
        corpus,
        tuple(sizes),
        fit_images=vision_results.fit_eigenfaces,
        measure_errors=vision_results.measure_eigenface_errors,
        metric_name="EER",
    )


@report_wrong_types
def eigenlips(corpus: Corpus, *, sizes: Sequence[int] = (3, 6, 12, 24, 48, 96, 192)) -> Explorer:
    """Explore a mouth's PCA reconstruction, and the static error, against the number of eigenlips.

    Parameters
    ----------
    corpus : Corpus
        The subjects and their recordings.
    sizes : sequence of int
        The numbers of components on the slider.

    Returns
    -------
    Explorer
    """
    return _create_explorer(
        corpus,
        tuple(sizes),
        fit_images=vision_results.fit_eigenlips,
        measure_errors=vision_results.measure_eigenlip_errors,
        metric_name="Identification error",
    )


def _format_error_axes(ax: Axes, sizes: Sequence[int], metric_name: str) -> None:
    ax.set(xscale="log", xlabel="Components", ylabel=f"{metric_name} (%)")
    ax.set_xlim(sizes[0] / 1.2, sizes[-1] * 1.2)
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()


def _plot_errors(ax: Axes, errors: vision_results.ComponentErrors) -> None:
    sizes = sorted(errors["rates"])
    rates, lower_bounds, upper_bounds = 100 * np.transpose(
        [errors["rates"][size] for size in sizes]
    )
    ax.plot(sizes, rates, "o-", color="black")
    ax.fill_between(sizes, lower_bounds, upper_bounds, color="#E4E4E4")
    ax.set_ylim(bottom=0)
    style.set_caption(ax, f"{errors['caption']}; 95% interval", width=90)


def _create_explorer(
    corpus: Corpus,
    sizes: tuple[int, ...],
    *,
    fit_images: Callable[..., vision_results.Eigenimages],
    measure_errors: Callable[..., vision_results.ComponentErrors],
    metric_name: str,
) -> Explorer:
    """Return an explorer of PCA reconstructions. It displays them before it measures the errors."""
    corpus.require_modalities("image")
    sizes = tuple(sorted(set(sizes)))
    eigenimages = precomputed.load_or_compute(fit_images, corpus, size=sizes[-1])
    pca = eigenimages["pca"]
    canvas = Canvas(style.create_figure((7.0, 4.8)))
    axes = canvas.figure.subplot_mosaic("abc;ddd", height_ratios=(1, 1.1))
    mean_image = pca.mean.reshape(eigenimages["shape"])
    images = []
    for key, title in zip("abc", ("probe", "reconstruction", "last component used"), strict=True):
        axes[key].set_axis_off()
        axes[key].set_title(title, fontsize=10)
        images.append(canvas.add_animated(axes[key].imshow(mean_image, cmap="gray")))
    error_ax = style.prepare_axes(axes["d"])
    _format_error_axes(error_ax, sizes, metric_name)
    style.set_caption(error_ax, f"{corpus.label}: scoring...")
    cursor = Cursor(canvas, error_ax)
    rates_by_size: dict[int, list[float]] = {}

    def add_errors() -> None:
        errors = precomputed.load_or_compute(measure_errors, corpus, sizes=sizes)
        rates_by_size.update(errors["rates"])
        _plot_errors(error_ax, errors)
        canvas.invalidate()

    def draw_figure(values: ControlValues) -> Readout:
        size = values["components"]
        probe_vector = eigenimages["probes"][values["person"]]
        component_count = min(size, len(pca.basis))
        reconstruction = pca.reconstruct(pca.project(probe_vector)[:component_count])
        plotted_vectors = probe_vector, reconstruction, pca.basis[component_count - 1]
        for image, vector in zip(images, plotted_vectors, strict=True):
            image.set_data(vector.reshape(mean_image.shape))
            image.autoscale()
        cursor.set_position(size)
        explained_variance = pca.variances[:component_count].sum() / pca.total_variance
        error_text = f"{rates_by_size[size][0]:.1%}" if rates_by_size else "scoring..."
        return Readout(
            f"{component_count} components explain {explained_variance:.0%} of the variance. "
            f"{metric_name}: {error_text}",
            metrics=[
                Metric(error_text, metric_name),
                Metric(f"{explained_variance:.0%}", "explained variance"),
            ],
        )

    controls = {
        "components": widgets.SelectionSlider(
            options=sizes, value=sizes[len(sizes) // 2], description="Components"
        ),
        "person": widgets.Dropdown(options=list(eigenimages["probes"]), description="Subject"),
    }
    if not precomputed.get_path(measure_errors, corpus, sizes=sizes).is_file():
        return Explorer(canvas, controls, draw_figure, on_first_idle=add_errors)
    add_errors()
    return Explorer(canvas, controls, draw_figure)
