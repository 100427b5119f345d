"""The registry of figures, and `figure`, which builds one by name."""

from collections.abc import Callable, Sequence

import pandas as pd

from workbench.cache.disk import enable_disk_cache
from workbench.corpora.corpus import Corpus
from workbench.errors import WorkbenchError
from workbench.experiments.loading import load_corpus
from workbench.papers import (
    claims,
    extensions,
    hazen_speech,
    hazen_vision,
    regimes,
    sanderson,
    sanderson_methods,
)
from workbench.papers.recipes import Result, Study
from workbench.utils.files import PathLike, get_resource_path
from workbench.utils.type_checks import report_wrong_types

RECIPES: dict[str, Callable[[Study], Result]] = {
    "sanderson-1": sanderson_methods.plot_filterbank,
    "sanderson-2": sanderson_methods.plot_macv_extraction,
    "sanderson-4": sanderson.plot_baseline_features,
    "sanderson-5": sanderson.plot_mfcc_features,
    "sanderson-6": sanderson.plot_cms_features,
    "sanderson-8": sanderson_methods.plot_face_window,
    "sanderson-9": sanderson.plot_modalities,
    "sanderson-10": sanderson.plot_non_adaptive_fusion,
    "sanderson-11": sanderson.plot_adaptive_fusion,
    "fusion-regimes": regimes.plot_fusion_regimes,
    "hazen-1": hazen_vision.plot_face_components,
    "hazen-3": hazen_vision.plot_login_det_curves,
    "hazen-4": hazen_speech.plot_robust_det_curves,
    "hazen-table-1": hazen_vision.build_verification_table,
    "hazen-table-1-handheld": hazen_vision.build_handheld_table,
    "hazen-table-2": hazen_vision.build_lip_table,
    "hazen-table-3": hazen_vision.build_audio_visual_table,
    "recommended": extensions.plot_recommended_systems,
    "robustness-map": extensions.plot_robustness_map,
    "channels": extensions.plot_channel_mismatch,
    "claims": claims.plot_claim_verdicts,
}


def names() -> list[str]:
    """Return all figure names: the first paper's, the second paper's, then the extensions."""
    return list(RECIPES)


def check_names(requested_names: Sequence[str]) -> None:
    """Raise `WorkbenchError` for the first name that is not in `RECIPES`, ignoring case."""
    for name in requested_names:
        if name.lower() not in RECIPES:
            raise WorkbenchError(f"unknown figure {name!r}; expected one of {', '.join(RECIPES)}")


@report_wrong_types
def figure(
    name: str,
    corpus: Corpus | PathLike = "demo",
    *,
    noise: PathLike | None = None,
    snr_db: float | Sequence[float] | None = None,
) -> Result:
    """Build one of the papers' figures or tables, or one of the extensions.

    Parameters
    ----------
    name : str
        One of `names`, such as ``sanderson-4`` or ``hazen-table-1``.
    corpus : Corpus, str or Path
        The corpus to evaluate on.
    noise : str or Path, optional
        Overrides the default noise of a figure that adds noise.
    snr_db : float or sequence of float, optional
        Overrides the default SNRs of a figure that adds noise.

    Returns
    -------
    Result
    """
    check_names([name])
    snr_levels = [snr_db] if isinstance(snr_db, int | float) else snr_db
    study = Study(
        corpus=corpus if isinstance(corpus, Corpus) else load_corpus(corpus),
        noise=None if noise is None else str(noise),
        snr_db=None if snr_levels is None else tuple(map(float, snr_levels)),
    )
    with enable_disk_cache():
        return RECIPES[name.lower()](study)


def measured_claims() -> pd.DataFrame:
    """Load the bundled tables of the ``claims`` figure, one per real corpus, concatenated."""
    paths = sorted(get_resource_path("figures").glob("*/claims.csv"))
    return pd.concat(map(pd.read_csv, paths), ignore_index=True)
