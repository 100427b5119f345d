"""Digests of an experiment's inputs, for its cache keys and its provenance record."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from workbench import __version__
from workbench.cache import disk, keys
from workbench.corpora.conditions.condition import Condition
from workbench.corpora.corpus import Corpus
from workbench.corpora.sample import Sample
from workbench.experiments.preparation import ExpertSet, get_modalities
from workbench.experiments.scheduling import Job
from workbench.experts.base import Expert


def _list_samples_by_role(corpus: Corpus) -> list[Sequence[Sample]]:
    """Return the enrolment samples of each fold or listed model, followed by the probes."""
    if trial_list := corpus.trial_list:
        id_lists = [*trial_list.enrolments.values(), trial_list.probes.categories]
        return [[corpus[sample_id] for sample_id in sample_ids] for sample_ids in id_lists]
    return [*(fold.enrolment for fold in corpus.protocol.folds), corpus.protocol.probes]


def list_trial_samples(corpus: Corpus) -> list[Sample]:
    """Return the distinct enrolment samples and probes."""
    sample_lists = _list_samples_by_role(corpus)
    return list({sample.id: sample for samples in sample_lists for sample in samples}.values())


def _hash_modality(samples: Sequence[Sample], modality: str) -> str:
    return keys.compute_digest([sample.only(modality) for sample in samples])


def hash_run_data(
    corpus: Corpus, background: Sequence[Sample], modalities: Sequence[str]
) -> dict[str, str]:
    """Return the digest of the enrolment and probe lists, and of the files of each modality."""
    id_lists: list[object] = [
        [(sample.id, sample.person) for sample in samples]
        for samples in _list_samples_by_role(corpus)
    ]
    if corpus.trial_list:
        id_lists += [corpus.trial_list.models.codes, corpus.trial_list.probes.codes]
    samples = list_trial_samples(corpus)
    digests = {"protocol": keys.compute_digest(id_lists, [sample.only() for sample in samples])}
    for modality in modalities:
        digests[modality] = _hash_modality(samples, modality)
        if background:
            digests[f"background {modality}"] = _hash_modality(background, modality)
    return digests


def make_expert_keys(expert_set: ExpertSet, data_digests: Mapping[str, str]) -> dict[str, str]:
    """Return a cache key for each expert that has no user-defined code. It covers the data too."""
    expert_keys = {}
    for name, expert in expert_set.experts.items():
        digest_names = ["protocol", *get_modalities(expert)]
        if name in expert_set.background_names:
            digest_names += [f"background {modality}" for modality in get_modalities(expert)]
        input_digests = [data_digests.get(digest_name) for digest_name in digest_names]
        with suppress(keys.UncacheableError):
            expert_keys[name] = keys.make_disk_key(input_digests, expert)
    return expert_keys


def _format_parameters(expert: Expert) -> str:
    """Return the `repr` of `expert` on one line, without memory addresses."""
    return re.sub(r" at 0x\w+", "", " ".join(repr(expert).split()))


def build_provenance(
    experts: Mapping[str, Expert],
    conditions: Sequence[Condition],
    *,
    data_digests: Mapping[str, str],
    results: Mapping[Job, disk.Entry],
) -> dict[str, str]:
    """Return the version, seeds, data digests and expert parameters that a score table records."""
    seeds = sorted({condition.seed for condition in conditions})
    provenance = {"workbench": __version__, "seeds": ", ".join(map(str, seeds))}
    provenance |= {f"sha256 of {name}": digest for name, digest in data_digests.items()}
    for name, expert in experts.items():
        provenance[f"parameters of {name}"] = _format_parameters(expert)
        mixture_counts = next(
            entry["mixtures"] for job, entry in results.items() if job.expert_name == name
        )
        if mixture_counts.size:
            bounds = sorted({mixture_counts.min(), mixture_counts.max()})
            provenance[f"mixtures of {name}"] = " to ".join(map(str, bounds))
    return provenance
