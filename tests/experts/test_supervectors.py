import numpy as np

import workbench as wb


def test_supervectors_equal_scaled_mean_shift_of_adapted_model():
    rng = np.random.default_rng(0)
    background = wb.models.fit_gmm(rng.normal(size=(500, 3)), n_mixtures=4)
    utterances = [rng.normal(0.5, size=(frame_count, 3)) for frame_count in (1, 40)]

    vectors = wb.models.supervectors(background, utterances, relevance=5)

    for vector, frames in zip(vectors, utterances, strict=True):
        mean_shift = wb.models.adapt(background, frames, relevance=5).means - background.means
        expected = mean_shift * np.sqrt(background.weights[:, None] / background.variances)
        np.testing.assert_allclose(vector, expected.ravel(), atol=1e-5)


def test_nuisance_projection_improves_accuracy_under_session_variability():
    rng = np.random.default_rng(0)
    speaker_means = rng.normal(0, 0.25, (8, 12))

    def simulate_utterance(speaker_mean):
        session_offset = np.r_[rng.normal(0, 1.5, 2), np.zeros(10)]
        return rng.normal(speaker_mean + session_offset, size=(200, 12))

    examples = {
        str(index): [simulate_utterance(mean) for _ in range(12)]
        for index, mean in enumerate(speaker_means)
    }
    probes = [simulate_utterance(mean) for mean in speaker_means.repeat(10, 0)]
    speaker_indices = np.arange(8).repeat(10)

    def compute_accuracy(back_end):
        return np.mean(back_end.fit(examples).score(probes).argmax(1) == speaker_indices)

    assert compute_accuracy(wb.experts.SupervectorBackEnd(n_mixtures=1)) > 0.9
    assert compute_accuracy(wb.experts.SupervectorBackEnd(n_mixtures=1, n_nuisance=0)) < 0.75
    assert compute_accuracy(wb.experts.UbmBackEnd(n_mixtures=1)) < 0.75
