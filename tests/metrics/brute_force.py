"""The official metrics, computed from their definitions by trying every threshold."""

import numpy as np


def list_thresholds(scores):
    return [*np.unique(scores[~np.isnan(scores)]), np.inf]


def compute_acceptance(scores, threshold):
    return np.mean(scores[~np.isnan(scores)] >= threshold)


def compute_min_a_dcf(scores, genuine, attack):
    costs = [
        0.9405 * (1 - compute_acceptance(scores[genuine], threshold))
        + 0.0095 * 10 * compute_acceptance(scores[~genuine & ~attack], threshold)
        + 0.05 * 10 * compute_acceptance(scores[attack], threshold)
        for threshold in list_thresholds(scores)
    ]
    return min(costs) / min(0.9405, 0.095 + 0.5)


def compute_min_t_dcf(scores, attack, asv_rates):
    """Add up the errors of a cascade, and divide by the cost of the better constant decision."""
    asv_fa, asv_fr, asv_attack_acceptance = asv_rates

    def compute_cost(bona_fide_acceptance, attack_acceptance):
        return (
            0.9405 * (1 - bona_fide_acceptance * (1 - asv_fr))
            + 0.0095 * 10 * bona_fide_acceptance * asv_fa
            + 0.05 * 10 * attack_acceptance * asv_attack_acceptance
        )

    costs = [
        compute_cost(*(compute_acceptance(scores[mask], threshold) for mask in (~attack, attack)))
        for threshold in list_thresholds(scores)
    ]
    return min(costs) / min(compute_cost(0, 0), compute_cost(1, 1))


def compute_primary_cost(scores, genuine, partitions, *, minimum, priors=(0.01, 0.005)):
    def average_acceptance(mask, threshold):
        mask = mask & ~np.isnan(scores)
        return np.mean(
            [
                compute_acceptance(scores[mask & (partitions == partition)], threshold)
                for partition in set(partitions[mask])
            ]
        )

    costs = []
    for beta in ((1 - prior) / prior for prior in priors):
        thresholds = list_thresholds(scores) if minimum else [np.log(beta)]
        costs.append(
            min(
                1 - average_acceptance(genuine, value) + beta * average_acceptance(~genuine, value)
                for value in thresholds
            )
        )
    return np.mean(costs)


def compute_fold_accuracies(scores, genuine, folds):
    def compute_accuracy(mask, threshold):
        return np.mean((scores[mask] >= threshold) == genuine[mask])

    accuracies = []
    for fold in np.unique(folds):
        is_training = (folds != fold) & ~np.isnan(scores)
        values = np.unique(scores[is_training])
        midpoints = [np.inf, *(values[1:] + values[:-1])[::-1] / 2, -np.inf]
        best = midpoints[np.argmax([compute_accuracy(is_training, value) for value in midpoints])]
        accuracies.append(compute_accuracy((folds == fold) & ~np.isnan(scores), best))
    return np.array(accuracies)


def compute_tar(scores, genuine, far):
    return max(
        compute_acceptance(scores[genuine], threshold)
        for threshold in list_thresholds(scores)
        if compute_acceptance(scores[~genuine], threshold) <= far
    )


def simulate_trials(seed):
    """Return tied and missing scores, in ten folds of 15 genuine and 15 other trials."""
    rng = np.random.default_rng(seed)
    genuine = np.tile(np.repeat([True, False], 15), 10)
    attack = ~genuine & (rng.random(300) < 0.4)
    scores = np.round(2 * rng.normal(2.5 * genuine + attack), seed % 2)
    scores[rng.random(300) < 0.05] = np.nan
    partitions = rng.choice(["a", "b", "c"], 300, p=[0.7, 0.2, 0.1])
    partitions[:5] = "only genuine"
    return scores, genuine, attack, partitions
