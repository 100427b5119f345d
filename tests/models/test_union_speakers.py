from itertools import chain

import numpy as np
import pytest
from scipy.special import softmax

from workbench.models.hmm import fit_hmm
from workbench.models.union import union_log_likelihoods
from workbench.models.union_speakers import adapt_speaker_models, fit_background_models

NOISY_LEVEL_OFFSET = 8
# The feature offsets of the original recording, then of two corruption levels.
LEVEL_OFFSETS = np.array([0, 0, NOISY_LEVEL_OFFSET])[:, None, None]


def fit_speaker_models(examples, *, n_mixtures, relevance, **options):
    background = fit_background_models(examples, n_mixtures=n_mixtures, **options)
    return adapt_speaker_models(background, examples, relevance=relevance, **options)


def make_utterance(rng, state_means):
    """Return 20 frames around each of the two `state_means`."""
    return np.repeat(state_means, 20, axis=0) + rng.normal(size=(40, 8))


@pytest.fixture(scope="module")
def speaker_means():
    """Each of two speakers' (states, dimensions) means."""
    rng = np.random.default_rng(1)
    population_means = rng.normal(0, 2, (2, 8))
    return {speaker: population_means + rng.normal(0, 0.7, (2, 8)) for speaker in "ab"}


@pytest.fixture(scope="module")
def examples(speaker_means):
    rng = np.random.default_rng(0)
    return {
        speaker: [make_utterance(rng, means) + LEVEL_OFFSETS for _ in range(4)]
        for speaker, means in speaker_means.items()
    }


@pytest.fixture(scope="module")
def single_state_models(examples):
    return fit_speaker_models(examples, n_mixtures=2, relevance=4)


def test_scorer_returns_mean_log_posterior_minus_background(single_state_models):
    frames = np.random.default_rng(2).normal(size=(150, 8))
    log_likelihoods = union_log_likelihoods(single_state_models.gmms, frames)
    posteriors = softmax(log_likelihoods.astype(float), axis=0)
    speaker_posteriors = posteriors.max(axis=1).reshape(3, 2, -1).sum(axis=1)
    mean_log_posteriors = np.log(speaker_posteriors).mean(axis=1)
    expected = mean_log_posteriors[1:] - mean_log_posteriors[0]

    scores = single_state_models.make_scorer(use_union=True)(frames)

    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("use_union", [False, True])
@pytest.mark.parametrize(("pooled", "expected_level_count"), [(False, 2), (True, 1)])
def test_speaker_hmms_align_states_and_discriminate_speakers(
    speaker_means, examples, use_union, pooled, expected_level_count
):
    clean_utterances = [example[0] for example in chain.from_iterable(examples.values())]
    hmm = fit_hmm(clean_utterances, n_states=2)
    probe = make_utterance(np.random.default_rng(3), speaker_means["a"])[10:] + NOISY_LEVEL_OFFSET

    models = fit_speaker_models(examples, hmm=hmm, pooled=pooled, n_mixtures=2, relevance=4)
    genuine_score, impostor_score = models.make_scorer(use_union=use_union)(probe)

    assert models.n_levels == expected_level_count
    assert genuine_score > 0
    assert genuine_score > impostor_score
    assert models.compute_choices("a", probe).states.tolist() == [0] * 10 + [1] * 20


def test_choices_identify_corruption_level_per_frame(speaker_means, single_state_models):
    probe = make_utterance(np.random.default_rng(4), speaker_means["a"])
    probe[20:] += NOISY_LEVEL_OFFSET

    choices = single_state_models.compute_choices("a", probe)

    assert choices.levels.tolist() == [0] * 20 + [1] * 20
    np.testing.assert_allclose(choices.trust.sum(axis=1), choices.orders, atol=1e-3)
