"""The workbench's implementation of each job in `peer_comparison`."""

import time
from typing import Any

import numpy as np

import workbench as wb
from benchmarks import inputs
from benchmarks.harness import Timing, get_data_path, time_function


def _compute_mean_test_eer(scores: wb.Scores, system: str) -> float:
    return np.mean([trials.eer(system) for _, trials in scores.test.group_by("snr_db")])


def time_sanderson_experiment() -> dict[str, Any]:
    """Return the total time, the time of the speech experiments, and each system's mean EER."""
    start = time.perf_counter()
    snrs_db = range(28, -9, -4)
    corpus = wb.load_corpus(get_data_path("vidtimit"))
    speech_experts = {name: wb.experts.speech_gmm(name) for name in inputs.FEATURE_SETS}
    scores = wb.run(corpus, speech_experts, snr_db=snrs_db)
    eers = [_compute_mean_test_eer(scores, name) for name in inputs.FEATURE_SETS]
    speech_s = time.perf_counter() - start

    experts = {"speech": speech_experts[inputs.FEATURE_SETS[-1]], "face": wb.experts.eigenfaces()}
    scores = wb.run(corpus, experts, snr_db=snrs_db)
    eers.append(_compute_mean_test_eer(scores, "face"))
    for fit_rule in (wb.fusion.fit_fixed, wb.fusion.fit_adaptive):
        fused = scores.test.with_system("fused", fit_rule(scores.dev))
        eers.append(_compute_mean_test_eer(fused, "fused"))
    return {"total_s": time.perf_counter() - start, "speech_s": speech_s, "eers": eers}


def time_mfcc() -> Timing:
    from workbench.features.speech import mfcc

    signals = inputs.generate_utterances()
    return time_function(
        lambda: [mfcc(signal, rate_hz=8000) for signal in signals][::100], repeat_count=5
    )


def time_gmm_fitting() -> Timing:
    from workbench.models.gmm import fit_gmm

    frame_sets = inputs.generate_frames(inputs.MODEL_COUNT, 1500)
    duration_s, models = time_function(
        lambda: [fit_gmm(frames, n_mixtures=inputs.MIXTURE_COUNT) for frames in frame_sets],
        repeat_count=5,
    )
    log_likelihoods = [
        model.compute_log_likelihoods(frames).mean()
        for model, frames in zip(models, frame_sets, strict=True)
    ]
    return Timing(duration_s, np.mean(log_likelihoods))


def time_gmm_scoring() -> Timing:
    from workbench.models.gmm import Gmm, mean_log_likelihoods

    models = [Gmm(*parameters) for parameters in inputs.generate_gmm_parameters()]
    utterances = list(inputs.generate_frames(672, 250))
    return time_function(lambda: mean_log_likelihoods(models, utterances), repeat_count=5)


def time_eer() -> Timing:
    genuine, impostor = inputs.generate_scores()
    return time_function(lambda: wb.metrics.eer(genuine=genuine, impostor=impostor), repeat_count=9)


def time_weight_search() -> Timing:
    from workbench.fusion.formulas import eer_by_weight

    scores = np.array([inputs.load_bssr1_scores(system).ravel() for system in inputs.BSSR1_SYSTEMS])
    genuine = np.eye(inputs.BSSR1_SUBJECT_COUNT, dtype=bool).ravel()
    weight_grid = inputs.make_weight_grid()
    return time_function(lambda: eer_by_weight(scores, genuine, weight_grid), repeat_count=9)


def time_bootstrap() -> Timing:
    scores = inputs.load_bssr1_scores("face-C").ravel()
    subject_count = inputs.BSSR1_SUBJECT_COUNT
    claimed, person = np.mgrid[:subject_count, :subject_count].reshape(2, -1)

    def estimate_interval() -> np.ndarray:
        eers = wb.metrics.resample_eer(
            scores,
            genuine=claimed == person,
            claimed=claimed,
            person=person,
            n_people=subject_count,
        )
        return np.quantile(eers, inputs.INTERVAL_QUANTILES)

    return time_function(estimate_interval, repeat_count=5)
