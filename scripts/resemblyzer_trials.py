"""Write the inputs of `workbench score` from a pretrained encoder and a corpus such as AN4.

pip install resemblyzer "setuptools<81"
python scripts/resemblyzer_trials.py path/to/an4

Every third speaker is assigned to the cohort. The others are clients, enrolled on three recordings
each. Their remaining recordings are probes, each of which is tested against all clients.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from resemblyzer import VoiceEncoder, preprocess_wav

import workbench as wb

ENROLMENT_COUNT = 3

SamplesBySpeaker = Mapping[str, Sequence[wb.Sample]]


def write_embeddings(path: str, speakers: SamplesBySpeaker, encoder: VoiceEncoder) -> None:
    embeddings = {
        sample.id: encoder.embed_utterance(preprocess_wav(sample.audio(rate_hz=16000)))
        for speaker in sorted(speakers)
        for sample in speakers[speaker]
    }
    np.savez(path, **embeddings)


def write_enrolment_list(path: str, clients: SamplesBySpeaker) -> None:
    lines = [
        " ".join([client, *(sample.id for sample in samples[:ENROLMENT_COUNT])])
        for client, samples in clients.items()
    ]
    Path(path).write_text("\n".join(lines))


def write_trial_list(path: str, clients: SamplesBySpeaker) -> None:
    probes = [sample for samples in clients.values() for sample in samples[ENROLMENT_COUNT:]]
    lines = []
    for probe in probes:
        for client in clients:
            label = "target" if client == probe.person else "nontarget"
            lines.append(f"{client} {probe.id} {label}")
    Path(path).write_text("\n".join(lines))


def main() -> None:
    encoder = VoiceEncoder("cpu", verbose=False)
    speakers = wb.load_corpus(sys.argv[1]).people
    cohort = {speaker: speakers[speaker] for speaker in list(speakers)[::3]}
    clients = {speaker: samples for speaker, samples in speakers.items() if speaker not in cohort}
    write_embeddings("voices.npz", clients, encoder)
    write_embeddings("cohort.npz", cohort, encoder)
    write_enrolment_list("spk2utt", clients)
    write_trial_list("trials", clients)


if __name__ == "__main__":
    main()
