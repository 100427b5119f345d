"""The script that wrote the format 1 files in this directory, at commit 35921ab.

The files represent users' stored models. The script uses the API of that commit.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

import workbench as wb

OUTPUT_DIRECTORY = Path(__file__).parent
TRIAL_STRIDE = 97  # the fused scores are subsampled, to keep the file small


def compute_onset_spectrum(signal):
    return np.log(np.abs(np.fft.rfft(signal[4000:12000].reshape(-1, 32))).mean(0) + 1e-6)


def compute_thumbnail(image):
    return image[::8, ::8].ravel()


def compute_spectrogram(sample):
    return np.log(np.abs(np.fft.rfft(sample.audio(rate_hz=8000)[:16000].reshape(-1, 16))) + 1e-3)


# The user-defined functions, by the names under which experts-1.npz stores them.
USER_FUNCTIONS = {
    "start": compute_onset_spectrum,
    "thumbnail": compute_thumbnail,
    "frames": compute_spectrogram,
}


def create_experts(samples):
    presets = wb.experts
    training = [wb.Condition(), wb.Condition("pink", 6)]
    vectors = {
        sample.id: np.random.default_rng(seed).normal(size=5) for seed, sample in enumerate(samples)
    }
    return {
        "speech_gmm": presets.speech_gmm(n_mixtures=4),
        "gmm_ubm": presets.gmm_ubm(n_mixtures=8, training=training),
        "gmm_ubm, less the mean": presets.gmm_ubm(n_mixtures=4, subtract_mean=True, rate_hz=8000),
        "phonetic_gmm": replace(presets.phonetic_gmm(), n_mixtures=4, mixtures_per_phone=1),
        **{
            name: replace(expert, n_mixtures=2, frames_per_state=20, levels=expert.levels[::9])
            for name, expert in presets.robust_systems().items()
        },
        "recommended_speech": presets.recommended_speech(n_mixtures=4, training=training),
        "eigenfaces": presets.eigenfaces(components=4),
        "eigenfaces, template": presets.eigenfaces(components=3, locator="template", max_frames=2),
        "concatenation": presets.concatenation(face=presets.eigenfaces(components=2), n_mixtures=2),
        "face_svm": presets.face_svm(detection="forced", max_frames=1),
        "face_svm, whole": presets.face_svm("whole", mirrored=False, max_frames=2),
        "eigenlips": presets.eigenlips(components=4, n_mixtures=2),
        "recommended_face": presets.recommended_face(),
        "face_union": presets.face_union(),
        **presets.blind_qualities(),
        "audio_embedding": presets.audio_embedding(
            compute_onset_spectrum, rate_hz=8000, centred=True
        ),
        "image_embedding": presets.image_embedding(
            compute_thumbnail, aligned=True, size=32, max_frames=2
        ),
        "precomputed": presets.precomputed(vectors, sense="audio"),
        "GmmExpert": presets.GmmExpert(compute_spectrogram, ("audio",), 2),
        "UbmExpert": presets.UbmExpert(compute_spectrogram, n_mixtures=2),
        "EmbeddingExpert": presets.EmbeddingExpert(compute_spectrogram, ("audio",)),
    }


def load_samples_by_subject():
    return list(wb.load_corpus("demo").people.values())[:3]


def load_enrolment():
    """Return five samples of each of three subjects."""
    return [sample for samples in load_samples_by_subject() for sample in samples[:5]]


def load_probes():
    """Return one probe of each of the first two subjects."""
    first_samples, second_samples, _ = load_samples_by_subject()
    return [first_samples[8], second_samples[-1]]


def load_trial_tables():
    """Return trials with several splits, with one, with subject ids only, and without any ids."""
    scores = wb.read_scores(OUTPUT_DIRECTORY / "trials-1.csv.gz")
    # Restore the original row labels, which assigned trials without ids to folds.
    scores.table.index += 8 * len(scores)
    without_splits = scores.where(split=0).test.without("group").without("split")
    without_ids = without_splits.without("claimed").without("person").without("probe")
    return {
        "splits": scores,
        "one split": scores.where(split=0),
        "people": without_splits,
        "rows": without_ids,
    }


def write_experts():
    for stored_name, function in USER_FUNCTIONS.items():
        function.__name__ = stored_name
    enrolment = load_enrolment()
    probes = load_probes()
    unenrolled = create_experts(enrolment + probes)
    enrolled = {name: expert.enrol(enrolment) for name, expert in unenrolled.items()}
    contents = {
        "unenrolled": unenrolled,
        "enrolled": enrolled,
        "scores": {name: expert.score(probes) for name, expert in enrolled.items()},
        "qualities": {
            name: expert.qualities(probes)
            for name, expert in enrolled.items()
            if hasattr(expert, "qualities")
        },
    }
    wb.save(contents, OUTPUT_DIRECTORY / "experts-1.npz")


def write_rules():
    wb.load_scores().where(snr_db=0).save(OUTPUT_DIRECTORY / "trials-1.csv.gz")
    rules = {}
    for table_name, scores in load_trial_tables().items():
        rule_names = wb.fusion.RULES if table_name == "splits" else ["fixed", "logistic"]
        for rule_name in rule_names:
            rule = wb.fusion.RULES[rule_name](scores)
            rules[table_name, rule_name] = rule, rule(scores)[::TRIAL_STRIDE]
    for normaliser in wb.fusion.NORMALISERS:
        scores = load_trial_tables()["one split"]
        rule = wb.fusion.fit_sum(scores, normaliser=normaliser)
        rules["one split", f"sum of {normaliser}"] = rule, rule(scores)[::TRIAL_STRIDE]
    wb.save(rules, OUTPUT_DIRECTORY / "rules-1.npz")


if __name__ == "__main__":
    write_experts()
    write_rules()
