"""The latency from a key press on a slider to the new image, in JupyterLab in Chromium."""

import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.harness import ROOT, format_comparison, get_data_path
from tests.browser.servers import CHROMIUM_FLAGS, find_chromium, run_all_cells, serve_workbench

HEADER = "| Slider to pixels | Peer | Its time | Ours | Ratio |"

_KEY_PRESS_COUNT = 20
_MAX_PLOTTED_TRIALS = 1200
_TIME_KEY_PRESS_SCRIPT = """async handle => {
    const rendered = new Promise(resolve => document.addEventListener(
        'load', () => requestAnimationFrame(resolve), {capture: true, once: true}));
    const start = performance.now();
    handle.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowRight', bubbles: true}));
    await rendered;
    return (performance.now() - start) / 1000;
}"""


def display_baseline_explorer(scores: Any) -> None:
    """Display the fusion explorer's four panels with `interact`, scikit-learn and matplotlib."""
    from ipywidgets import FloatSlider, interact
    from matplotlib import pyplot
    from scipy.special import expit, ndtri
    from sklearn.metrics import det_curve

    dev = (scores.dev if scores.has_dev else scores).clean

    def normalise_scores(trials: Any, system: str) -> np.ndarray:
        genuine_scores = dev[system][dev.genuine]
        return expit((trials[system] - genuine_scores.mean()) / (2 * genuine_scores.std()) + 1)

    def compute_eer(values: np.ndarray, labels: np.ndarray) -> float:
        fa, fr, _ = det_curve(labels, values)
        return np.interp(0, fr - fa, fr)

    conditions = [trials for _, trials in scores.test.group_by("snr_db")]
    score_pairs = [
        [normalise_scores(trials, system) for system in scores.systems] for trials in conditions
    ]
    system_eers = [
        [compute_eer(values, trials.genuine) for values in pair]
        for pair, trials in zip(score_pairs, conditions, strict=True)
    ]
    # The DET curves and the scatter plot show the first condition.
    genuine = conditions[0].genuine
    first_scores, second_scores = score_pairs[0]
    system_curves = [det_curve(genuine, values)[:2] for values in score_pairs[0]]
    eers_by_weight = [
        compute_eer(weight * first_scores + (1 - weight) * second_scores, genuine)
        for weight in np.linspace(0, 1, 21)
    ]
    impostor_indices = np.flatnonzero(~genuine)[:: 1 + len(genuine) // _MAX_PLOTTED_TRIALS]

    @interact(weight=FloatSlider(0.5, min=0, max=1, step=0.01))
    def draw_panels(weight: float) -> None:
        fused_scores = [weight * first + (1 - weight) * second for first, second in score_pairs]
        fused_eers = [
            compute_eer(values, trials.genuine)
            for values, trials in zip(fused_scores, conditions, strict=True)
        ]
        _, axes = pyplot.subplots(2, 2, figsize=(9.6, 6.2))
        det_ax, eer_ax, scatter_ax, histogram_ax = axes.ravel()
        for fa, fr in [*system_curves, det_curve(genuine, fused_scores[0])[:2]]:
            det_ax.plot(ndtri(fa), ndtri(fr))
        eer_ax.plot(np.c_[system_eers, fused_eers] if len(conditions) > 1 else eers_by_weight)
        scatter_ax.plot(first_scores[impostor_indices], second_scores[impostor_indices], "x")
        scatter_ax.plot(first_scores[genuine], second_scores[genuine], ".")
        scatter_ax.plot([0, 1], (0.5 - weight * np.array([0, 1])) / (1.0001 - weight))
        if scores.qualities:
            histogram_series = [trials["q"] for trials in conditions]
        else:
            histogram_series = [fused_scores[0][genuine], fused_scores[0][impostor_indices]]
        for values in histogram_series:
            histogram_ax.stairs(*np.histogram(values, 48))
        pyplot.show()
        print(f"{fused_eers[0]:.1%} EER, fused")


def _time_slider(
    code: str, *, browser: Any, server: tuple[str, str], notebook_directory: Path
) -> tuple[float, str]:
    """Run `code`, and return the weight slider's median latency and the final displayed EER."""
    import nbformat

    cell = nbformat.v4.new_code_cell(f"import workbench as wb\n{code}")
    notebook = nbformat.v4.new_notebook(cells=[cell])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
    file_name = f"timed-{len(list(notebook_directory.iterdir()))}.ipynb"
    nbformat.write(notebook, notebook_directory / file_name)
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    run_all_cells(page, *server, file_name)

    handle = page.locator(".widget-slider", has_text="weight").locator(".noUi-handle")
    page.locator(".jp-OutputArea img").first.wait_for()
    latencies_s = []
    for _ in range(_KEY_PRESS_COUNT):
        page.wait_for_timeout(800)
        latencies_s.append(handle.evaluate(_TIME_KEY_PRESS_SCRIPT))
    page.wait_for_timeout(1000)
    output_text = page.locator(".jp-OutputArea").first.inner_text()
    (displayed_eer,) = re.findall(r"(\S+%)\sEER, fused", output_text)
    page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    return float(np.median(latencies_s)), displayed_eer


def _get_score_expressions() -> dict[str, str]:
    """Return the Python expression that loads each available score table, by row name."""
    expressions = {"The VidTIMIT table": "wb.load_scores().where(split=0)"}
    if get_data_path("scores/bssr1").is_dir():
        paths = [inputs.get_bssr1_path(system) for system in inputs.BSSR1_SYSTEMS]
        expressions["BSSR1"] = f"wb.read_scores(*{paths!r})"
    voxceleb_path = get_data_path("scores/voxceleb1-h/scores.parquet")
    if voxceleb_path.exists():
        expressions["VoxCeleb1-H"] = f"wb.read_scores({str(voxceleb_path)!r})"
    return expressions


def iter_rows(name_filter: str) -> Iterator[list[str]]:
    from playwright.sync_api import sync_playwright

    peer_imports = (
        f"import sys; sys.path.append({str(ROOT)!r})\n"
        f"from {__name__} import display_baseline_explorer\n"
    )
    with (
        TemporaryDirectory() as directory,
        serve_workbench(Path(directory), "lab") as server,
        sync_playwright() as playwright,
    ):
        session = {
            "browser": playwright.chromium.launch(
                executable_path=find_chromium(), args=CHROMIUM_FLAGS
            ),
            "server": server,
            "notebook_directory": Path(directory, "workbench-course"),
        }
        for name, expression in _get_score_expressions().items():
            if name_filter not in name:
                continue
            workbench_code = f"wb.explore.fusion({expression}, rule='fixed').set(weight=0.5)"
            peer_code = f"{peer_imports}display_baseline_explorer({expression})"
            workbench_s, workbench_eer = _time_slider(workbench_code, **session)
            peer_s, peer_eer = _time_slider(peer_code, **session)
            assert workbench_eer == peer_eer, (
                f"{name}: expected the peer's EER of {peer_eer}, got {workbench_eer}"
            )
            peer_name = "`interact`, scikit-learn and matplotlib"
            yield [name, peer_name, *format_comparison(peer_s, workbench_s)]
