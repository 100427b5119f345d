"""Write experts-2.npz and rules-2.npz. It was run once, with release 0.2.0 (b935892).

The files represent what users have stored, so they must never be written again.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

import workbench as wb

DIRECTORY = Path(__file__).parent
TRIAL_STEP = 97  # the fused score of every 97th trial is pinned


def compute_spectrum(signal):
    return np.log(np.abs(np.fft.rfft(signal[4000:12000].reshape(-1, 32))).mean(0) + 1e-6)


def compute_thumbnail(image):
    return image[::8, ::8].ravel()


def compute_frames(sample):
    frames = sample.audio(rate_hz=8000)[:16000].reshape(-1, 16)
    return np.log(np.abs(np.fft.rfft(frames)) + 1e-3)


FUNCTIONS = {f.__name__: f for f in (compute_spectrum, compute_thumbnail, compute_frames)}


def load_samples():
    """Return the enrolment samples of three subjects, and a probe of two of them."""
    subjects = list(wb.load_corpus("demo").people.values())[:3]
    enrolment = [sample for samples in subjects for sample in samples[:5]]
    return enrolment, [subjects[0][8], subjects[1][-1]]


def load_trials():
    """Return score tables with several splits, with one split, and with spoofing attacks."""
    splits = wb.read_scores(DIRECTORY / "trials-1.csv.gz")
    one_split = splits.where(split=0)
    is_attack = ~one_split.genuine & (np.arange(len(one_split)) % 3 == 0)
    attacks = wb.Scores(one_split.table.assign(attack=is_attack), one_split.systems)
    return {"splits": splits, "one split": one_split, "attacks": attacks}


def create_experts(samples):
    experts = wb.experts
    training = [wb.Condition(), wb.Condition("pink", 6)]
    vectors = {
        sample.id: np.random.default_rng(seed).normal(size=5) for seed, sample in enumerate(samples)
    }
    phonetic_gmm = experts.phonetic_gmm()
    phonetic_back_end = replace(
        phonetic_gmm.back_end, mixtures_per_phone=1, overall=experts.UbmBackEnd(n_mixtures=4)
    )
    subband_settings = {"n_mixtures": 2, "frames_per_state": 20}
    return {
        "speech_gmm": experts.speech_gmm(n_mixtures=4),
        "noise_quality": experts.noise_quality(),
        "gmm_ubm": experts.gmm_ubm(n_mixtures=8, training=training),
        "gmm_ubm, mean-subtracted": experts.gmm_ubm(n_mixtures=4, subtract_mean=True),
        "phonetic_gmm": replace(phonetic_gmm, back_end=phonetic_back_end),
        "subband_baseline": experts.SubbandExpert(**subband_settings),
        "multi-condition": experts.SubbandExpert(levels=training, pooled=True, **subband_settings),
        "posterior_union": experts.SubbandExpert(use_union=True, **subband_settings),
        "universal_compensation": experts.SubbandExpert(
            levels=training, use_union=True, **subband_settings
        ),
        "recommended_speech": experts.recommended_speech(n_mixtures=4, training=training),
        "eigenfaces": experts.eigenfaces(components=4),
        "eigenfaces, template": experts.eigenfaces(components=3, locator="template", max_frames=2),
        "concatenation": experts.concatenation(face=experts.eigenfaces(components=2), n_mixtures=2),
        "face_svm": experts.face_svm(detection="forced", max_frames=1),
        "face_svm, whole": experts.face_svm("whole", mirrored=False, max_frames=2),
        "eigenlips": experts.eigenlips(components=4, n_mixtures=2),
        "recommended_face": experts.recommended_face(),
        "face_union": experts.face_union(),
        **experts.blind_qualities(),
        "audio_embedding": experts.audio_embedding(compute_spectrum, rate_hz=8000, centred=True),
        "image_embedding": experts.image_embedding(
            compute_thumbnail, aligned=True, size=32, max_frames=2
        ),
        "precomputed": experts.precomputed(vectors, sense="audio"),
        "GmmExpert": experts.GmmExpert(compute_frames, ("audio",), 2),
        "UbmExpert": experts.UbmExpert(compute_frames, n_mixtures=2),
        "EmbeddingExpert": experts.EmbeddingExpert(compute_frames, ("audio",)),
    }


def write_experts():
    enrolment, probes = load_samples()
    pinned = {}
    for name, expert in create_experts(enrolment + probes).items():
        enrolled = expert.enrol(enrolment)
        pinned[name] = enrolled, enrolled.score(probes), enrolled.qualities(probes)
    wb.save(pinned, DIRECTORY / "experts-2.npz")


def write_rules():
    trials = load_trials()
    one_split = trials["one split"]
    rules = {("splits", name): fit(trials["splits"]) for name, fit in wb.fusion.RULES.items()}
    for normaliser in wb.fusion.NORMALISERS:
        rule = wb.fusion.fit_sum(one_split, normaliser=normaliser)
        rules["one split", f"sum of {normaliser}"] = rule
    rules["one split", "logistic with quality"] = wb.fusion.fit_logistic(one_split, qualities=["q"])
    rules["attacks", "logistic"] = wb.fusion.fit_logistic(trials["attacks"])
    pinned = {key: (rule, rule(trials[key[0]])[::TRIAL_STEP]) for key, rule in rules.items()}
    wb.save(pinned, DIRECTORY / "rules-2.npz")


if __name__ == "__main__":
    write_rules()
    write_experts()
