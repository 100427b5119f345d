"""The header names that are recognised for each role of a score table's columns."""


def _get_pair_names(*suffixes: str) -> str:
    """Return the names of one side of a pair, such as ``file1``, ``img_a`` and ``img1_path``."""
    stems = ("utt", "file", "filename", "img", "image", "path", "wav", "audio", "sample")
    endings = [f"{suffix}{path_suffix}" for suffix in suffixes for path_suffix in ("", "_path")]
    return " ".join(f"{stem}{ending}" for stem in stems for ending in endings)


# One string per tier. A role comes from its first tier that has a column in the table.
_SPACE_SEPARATED_TIERS = {
    "claimed": [
        "claimed claimed_id claimed_person claimed_identity claimed_speaker claim",
        "bio_ref_subject_id reference_subject_id ref_subject_id enrol_subject_id "
        "enroll_subject_id gallery_subject_id client client_id",
    ],
    "model": [
        "model model_id model_label bio_ref_template_id bio_ref_reference_id",
        "bio_ref_key enrol enroll enrol_id enroll_id enrolment enrollment enrolment_id "
        "enrollment_id enrolled reference reference_id ref ref_id gallery gallery_id template "
        "template_id",
        "enrol_path enroll_path enrol_file enroll_file enrol_wav enroll_wav ref_file p1 "
        + _get_pair_names("1", "_a", "_x"),
        "id1",
    ],
    "probe": [
        "probe probe_id probe_template_id probe_reference_id",
        "probe_key segment_id segment test_id test_label test query query_id",
        "probe_path probe_file test_path test_file test_wav com_file p2 "
        + _get_pair_names("2", "_b", "_y"),
        "utterance utterance_id utt utt_id sample sample_id file file_id filename path file_path",
        "trial trial_id",
        "image_id id2",
    ],
    "model_image": ["model_image image_id"],
    "person": [
        "person probe_subject_id probe_subject probe_person real_id real true_id true_person "
        "true_identity true_speaker actual actual_id",
        "person_id subject subject_id speaker speaker_id",
        "spk spk_id",
    ],
    "attack": [
        "attack probe_attack_type attack_type attack_id attack_name attack_label spoof_type "
        "is_attack spoof is_spoof"
    ],
    "genuine": [
        "genuine is_genuine label labels lab asv_label sasv_label target_type target is_target "
        "ground_truth truth y_true mated is_mated is_match is_same",
        "cm_label class key type y match same decision",
    ],
    "group": ["group", "set partition subset", "split"],
    "system": ["system", "matcher expert algorithm"],
    "side": ["side"],
    "split": ["split"],
    "fold": ["fold"],
    "noise": ["noise"],
    "snr_db": ["snr_db", "snr"],
    "image": ["image"],
    "condition": ["condition"],
    "n_enrol": ["n_enrol"],
    "noise_seed": ["noise_seed"],
}
NAME_TIERS = {
    role: [tier.split() for tier in tiers] for role, tiers in _SPACE_SEPARATED_TIERS.items()
}
NAMES = {role: " ".join(tiers).split() for role, tiers in _SPACE_SEPARATED_TIERS.items()}
GENERIC_SCORE_NAMES = ("score", "scores", "llr", "similarity", "distance")
INTEGER_ROLES = ("split", "fold", "n_enrol", "noise_seed")
