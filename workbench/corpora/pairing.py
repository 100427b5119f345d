"""Pair audio samples with image samples, within one corpus or across two."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from workbench.corpora.corpus import Corpus
from workbench.corpora.grouping import group_by_session, group_by_subject
from workbench.corpora.sample import Sample
from workbench.errors import WorkbenchError
from workbench.utils.arrays import select_evenly_spaced_indices
from workbench.utils.type_checks import report_wrong_types


def _iter_pairs(
    audio_samples: Sequence[Sample], image_samples: Sequence[Sample]
) -> Iterator[tuple[Sample, Sample, str]]:
    """Yield (audio sample, image sample, session).

    If both modalities have several sessions, these are matched in order. Otherwise the single
    session is distributed over the sessions of the other modality.
    """
    audio_sessions = group_by_session(audio_samples)
    image_sessions = group_by_session(image_samples)
    use_image_session = len(audio_sessions) == 1
    if len(audio_sessions) == 1 or len(image_sessions) == 1:
        audio_sessions = [list(chain.from_iterable(audio_sessions))]
        image_sessions = [list(chain.from_iterable(image_sessions))]
    for audio_session, image_session in zip(audio_sessions, image_sessions, strict=False):
        pair_count = min(len(audio_session), len(image_session))
        audio_indices = select_evenly_spaced_indices(len(audio_session), pair_count)
        image_indices = select_evenly_spaced_indices(len(image_session), pair_count)
        for audio_index, image_index in zip(audio_indices, image_indices, strict=True):
            audio_sample = audio_session[audio_index]
            image_sample = image_session[image_index]
            session = image_sample.session if use_image_session else audio_sample.session
            yield audio_sample, image_sample, session


def _filter_by_modality(samples: Sequence[Sample], modality: str) -> list[Sample]:
    return [sample for sample in samples if modality in sample.senses]


def _match_within_sessions(corpus: Corpus) -> dict[Sample, Sample]:
    """Map audio samples to image samples of the same subject and session, in order."""
    image_by_audio = {}
    for subject_samples in corpus.people.values():
        for session_samples in group_by_session(subject_samples):
            audio_samples = _filter_by_modality(session_samples, "audio")
            image_samples = _filter_by_modality(session_samples, "image")
            if audio_samples and image_samples:
                for audio_sample, image_sample, _ in _iter_pairs(audio_samples, image_samples):
                    image_by_audio[audio_sample] = image_sample
    return image_by_audio


def pair_modalities(corpus: Corpus) -> Corpus:
    """Merge audio and image samples within each session, if no sample has both modalities."""
    if len(corpus.senses) < 2 or any(len(sample.senses) == 2 for sample in corpus.samples):
        return corpus
    image_by_audio = _match_within_sessions(corpus)
    if not image_by_audio:
        problem = "no audio file matches an image by name or session, so no sample has both"
        return replace(corpus, problems=(*corpus.problems, problem))
    merged_images = set(image_by_audio.values())
    samples = []
    for sample in corpus.samples:
        if sample in image_by_audio:
            samples.append(replace(sample, frame_paths=image_by_audio[sample].frame_paths))
        elif sample not in merged_images:
            samples.append(sample)
    audio_example, image_example = next(iter(image_by_audio.items()))
    problem = (
        f"no audio file matches an image by name, so {len(image_by_audio)} were paired in order "
        f"within each session, such as {audio_example.id} with {image_example.id}"
    )
    return replace(corpus, samples=tuple(samples), problems=(*corpus.problems, problem))


def _shuffle_subjects(
    corpus: Corpus, modality: str, rng: np.random.Generator
) -> list[tuple[Sample, ...]]:
    """Return each subject's samples of `modality`, with the subjects in random order."""
    groups = list(group_by_subject(_filter_by_modality(corpus.samples, modality)).values())
    if not groups:
        raise WorkbenchError(f"corpus {corpus.name} has no {modality} samples to pair")
    return [groups[index] for index in rng.permutation(len(groups))]


@report_wrong_types
def pair_corpora(*, speech: Corpus, faces: Corpus, seed: int = 0) -> Corpus:
    """Assign each speaker a random face subject. No subject, recording or image is used twice.

    Voice and face are then statistically independent, which need not hold for real subjects, so
    every figure made from the result is labelled ``virtual people``.

    Parameters
    ----------
    speech, faces : Corpus
        The sources of the audio and of the images.
    seed : int
        Seeds the assignment.

    Returns
    -------
    Corpus
    """
    rng = np.random.default_rng(seed)
    audio_groups = _shuffle_subjects(speech, "audio", rng)
    image_groups = _shuffle_subjects(faces, "image", rng)
    groups_by_speaker = {
        audio_samples[0].person: (audio_samples, image_samples)
        for audio_samples, image_samples in zip(audio_groups, image_groups, strict=False)
    }
    samples = tuple(
        replace(
            audio_sample,
            id=f"{audio_sample.id}+{image_sample.id}",
            person=f"{audio_sample.person}+{image_sample.person}",
            session=session,
            frame_paths=image_sample.frame_paths,
        )
        for speaker in sorted(groups_by_speaker)
        for audio_sample, image_sample, session in _iter_pairs(*groups_by_speaker[speaker])
    )
    caveats = dict.fromkeys(filter(None, ["virtual people", speech.caveat, faces.caveat]))
    problems = tuple(
        f"{corpus.name}: {problem}" for corpus in (speech, faces) for problem in corpus.problems
    )
    name = f"{speech.name}+{faces.name}"
    return Corpus(name, samples, caveat=", ".join(caveats), problems=problems)
