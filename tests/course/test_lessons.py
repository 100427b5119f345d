"""Verify each lesson against its computed results.

Numbers in a lesson's text are compared with computed values through `Lesson.check_numbers` and
`Lesson.check_integers`. Qualitative statements are plain assertions, independent of their wording.
"""

import re

import numpy as np
import pytest

import workbench as wb
from tests.course.lesson import NOTEBOOK_PATHS, Lesson, parse_percentages
from workbench.experts.asr import sphinx
from workbench.scores.evaluation import diagnostics

pytestmark = pytest.mark.slow

NOT_SIGNIFICANT = "too close to tell"  # as `Difference` prints it
TEST_NAME_PATTERN = re.compile(r"test_lesson_(\d\d)_")


@pytest.fixture
def lesson(request, tmp_path, monkeypatch):
    """The executed lesson whose number is in the test's name.

    On teardown, every number in its text must be verified, and every control it names must exist.
    """
    monkeypatch.chdir(tmp_path)
    lesson_number = int(TEST_NAME_PATTERN.match(request.node.name)[1])
    executed_lesson = Lesson(NOTEBOOK_PATHS[lesson_number - 1])
    yield executed_lesson
    assert not executed_lesson.find_unverified_numbers()
    assert not executed_lesson.find_unknown_controls()


def read_eer(explorer, **control_values):
    """Set the controls, and return the first rate in the explorer's readout."""
    return parse_percentages(explorer.set(**control_values))[0]


def test_all_lessons_have_a_test():
    matches = filter(None, map(TEST_NAME_PATTERN.match, globals()))

    assert [int(match[1]) for match in matches] == list(range(1, len(NOTEBOOK_PATHS) + 1))


def test_lesson_01_fusion_beats_each_expert_and_tolerates_noise(lesson):
    (explorer,) = lesson.explorers
    clean_scores = lesson.fused.clean
    adaptive_eer = clean_scores.eer("adaptive")

    speech_eer = read_eer(explorer, weight=1)
    face_eer = read_eer(explorer, weight=0)
    lesson.check_numbers(
        "expert's, 15.3%. At 0 it is the face expert's, 4.7%", speech_eer, face_eer
    )
    assert read_eer(explorer, weight=0.5) < face_eer
    assert round(speech_eer / face_eer) == 3
    lesson.check_numbers("from 4.7% to 3.7%", clean_scores.eer("face"), adaptive_eer)
    weight = lesson.read_parameter(r"A weight of (\d\.\d+) shows")
    lesson.check_numbers("shows 3.1%", read_eer(explorer, weight=weight))
    assert explorer.values["weight"] == pytest.approx(weight)
    assert read_eer(explorer.fit()) == round(adaptive_eer, 3)
    assert "Too close" in explorer.text

    fused_eer, speech_eer, face_eer = parse_percentages(explorer.set(example="helps"))[:3]
    lesson.check_numbers("8.3% and the recommended speech expert 9.0%", face_eer, speech_eer)
    lesson.check_numbers("together they have 4.1%", fused_eer)
    assert "Significantly better than" in explorer.text

    fused_eer, speech_eer = parse_percentages(explorer.reset().set(snr_db=-8))[:2]
    lesson.check_numbers("has 46.4%", speech_eer)
    lesson.check_numbers("still has 4.5%", fused_eer)

    verdicts = dict(re.findall(r"^At (-?\d+) dB: .*\n(.*)", lesson.run_solution(1), re.M))
    catastrophic_snrs = [int(snr_db) for snr_db, text in verdicts.items() if "Catastrophic" in text]
    assert list(verdicts) == ["4", "0", "-4", "-8"]
    lesson.check_integers("At -4 and -8 dB", *catastrophic_snrs)
    assert parse_percentages(lesson.run_solution(2))[1] > 2 * adaptive_eer


def test_lesson_02_threshold_trades_fa_for_fr_and_paired_test_is_significant(lesson):
    (explorer,) = lesson.explorers
    clean_scores = lesson.clean_scores

    lenient_fa, lenient_fr = parse_percentages(explorer.set(threshold=-0.3))[:2]
    strict_fa, strict_fr = parse_percentages(explorer.set(threshold=0.3))[:2]
    assert strict_fa < lenient_fa
    assert strict_fr > lenient_fr

    recording_count, subject_count = clean_scores.count_genuine_trials_and_subjects()
    genuine_count = clean_scores.det("speech").n_genuine
    lesson.check_integers("288 genuine trials are 96 recordings", genuine_count, recording_count)
    lesson.check_integers("only 24 subjects", subject_count)
    subject_frs = diagnostics.compute_subject_errors(clean_scores, "speech")["fr"]
    assert sum(subject_frs == 1) == 1
    assert subject_frs.median() == 0

    lesson.check_numbers("up to 9.3%", clean_scores.eer_interval("face")[1])
    lesson.check_numbers("down to 6.7%", clean_scores.eer_interval("speech")[0])
    difference = clean_scores.difference("face", "speech")
    lesson.check_numbers("6.37 points lower", -100 * difference.value)
    assert difference.high < 0
    for system in clean_scores.systems:
        assert abs(clean_scores.hter(system) - clean_scores.eer(system)) < 0.005

    lesson.check_numbers(
        "52.1% of the genuine trials, and the face expert 11.5%",
        *parse_percentages(lesson.run_solution(1)),
    )
    clean_fa, clean_fr, noisy_fa, noisy_fr = parse_percentages(lesson.run_solution(2))
    lesson.check_numbers("11.1% to 79.9%", clean_fr, noisy_fr)
    lesson.check_numbers("11.0% to 14.4%", clean_fa, noisy_fa)


def test_lesson_03_macv_is_worst_in_clean_speech_and_best_in_noise(lesson):
    (explorer,) = lesson.explorers

    def read_correlation(**control_values):
        return float(explorer.set(**control_values).text.split(" of ")[1].split(". ")[0])

    def compute_eers(scores, snr_db):
        return {system: scores.where(snr_db=snr_db).eer(system) for system in scores.systems}

    assert read_correlation(snr_db=24) > read_correlation(snr_db=12) > read_correlation(snr_db=0)
    mfcc_correlation = read_correlation(snr_db=12)
    lesson.check_numbers("from 0.79 to 0.86", mfcc_correlation, read_correlation(feature="macv"))
    assert read_correlation(feature="mfcc", noise="siren") < 0.9

    clean_eers = compute_eers(lesson.scores, np.inf)
    noisy_eers = compute_eers(lesson.scores, 0)
    assert max(clean_eers, key=clean_eers.get) == "macv"
    assert min(noisy_eers, key=noisy_eers.get) == "macv"
    lesson.check_numbers("16.7% against the MFCCs' 10.8%", clean_eers["macv"], clean_eers["mfcc"])
    lesson.check_numbers("25.4% against 33.8%", noisy_eers["macv"], noisy_eers["mfcc"])
    real_eers = compute_eers(lesson.real_scores, 8)
    lesson.check_numbers("MFCCs have 30.2%", real_eers["mfcc"])
    lesson.check_numbers("features 13.9%", real_eers["cms+delta+macv"])
    assert min(compute_eers(lesson.scores, -8).values()) > 0.43

    assert "\nlower" in lesson.run_solution(1)
    mfcc_eers, cms_eers = np.reshape(parse_percentages(lesson.run_solution(2)), (2, 2))
    lesson.check_numbers("from 10.4% to 10.0%", *cms_eers)
    lesson.check_numbers("from 10.8% to 14.3%", *mfcc_eers)


def test_lesson_04_large_gmms_overfit_and_cohorts_lower_eer(lesson):
    (explorer,) = lesson.explorers

    mixture_counts = explorer.controls["mixtures"].options
    best_counts = []
    for subject in explorer.controls["person"].options:
        readouts = [
            explorer.set(person=subject, steps=30, mixtures=count).text.split()
            for count in mixture_counts
        ]
        training_likelihoods = [float(tokens[3]) for tokens in readouts]
        held_out_likelihoods = [float(tokens[8]) for tokens in readouts]
        assert (np.diff(training_likelihoods) >= 0).all()
        best_counts.append(mixture_counts[np.argmax(held_out_likelihoods)])
    min_count = lesson.read_parameter(r"(\d+) to \d+ mixtures")
    max_count = lesson.read_parameter(r"\d+ to (\d+) mixtures")
    assert np.mean([min_count <= count <= max_count for count in best_counts]) > 0.5
    assert lesson.read_parameter(r"never (\d+)") not in best_counts

    expert = lesson.enrolled
    subject_frames = [
        np.vstack(
            [
                expert.front_end(sample)
                for sample in lesson.fold.enrolment
                if sample.person == subject
            ]
        )
        for subject in expert.people
    ]
    likelihoods = wb.models.mean_log_likelihoods(expert.back_end.models, subject_frames)
    distances = likelihoods[0, 0] - likelihoods[0] + np.diag(likelihoods) - likelihoods[:, 0]
    subjects_by_distance = [expert.people[index] for index in distances.argsort()]
    cohort_ranks = [subjects_by_distance.index(subject) for subject in lesson.cohort]
    assert max(cohort_ranks[:5]) <= 7
    assert min(cohort_ranks[5:]) > 7
    eers = [float(line.split()[-1].rstrip("%")) / 100 for line in lesson.stdout.splitlines()[-4:]]
    lesson.check_numbers("from 18% to 11%", *eers[:2])
    lesson.check_numbers("from 37% to 21%", *eers[2:])

    eer_with_1, _, eer_with_16, eer_with_max = parse_percentages(lesson.run_solution(1))[::3]
    lesson.check_numbers("15.0%, and the paper's 16 have 11.1%", eer_with_1, eer_with_16)
    assert 0 < eer_with_16 - eer_with_max < 0.025
    assert NOT_SIGNIFICANT in lesson.run_solution(2)


def test_lesson_05_more_eigenfaces_svms_and_conservative_detection_lower_eer(lesson):
    eigenface_explorer, detection_explorer = lesson.explorers
    scores = lesson.scores

    eer_with_2 = read_eer(eigenface_explorer, components=2)
    variance_percent = int(eigenface_explorer.text.split("%")[0][-2:])
    assert 40 < variance_percent < 50
    assert eer_with_2 > 1 / 3
    assert read_eer(eigenface_explorer, components=40) < eer_with_2 / 2

    eigenface_system, *svm_systems = scores.systems
    for system in svm_systems:
        assert scores.eer(system) < scores.eer(eigenface_system)
        assert scores.eer_interval(system)[1] > scores.eer_interval(eigenface_system)[0]

    forced_rejection_rate, _, forced_eer = parse_percentages(detection_explorer.set(threshold=-99))[
        :3
    ]
    rejection_rate, _, conservative_eer = parse_percentages(detection_explorer.set(threshold=0))[:3]
    assert forced_rejection_rate == 0
    assert conservative_eer < forced_eer / 2
    assert rejection_rate > 0.2

    assert lesson.run_solution(1).split()[2::3] == ["accepted", "rejected"]
    assert NOT_SIGNIFICANT in lesson.run_solution(2)


def test_lesson_06_fixed_fusion_helps_in_clean_speech_and_fails_in_noise(lesson):
    (explorer,) = lesson.explorers
    fused_scores = lesson.fused
    face_eer = fused_scores.eer("face")

    weight = lesson.read_parameter(r"\*\*Weight of speech\*\* to (\d\.\d+)")
    clean_eer = read_eer(explorer, weight=weight)
    assert explorer.values["weight"] == pytest.approx(weight)
    lesson.check_numbers("is 2.5%", clean_eer)
    assert 0.45 < clean_eer / face_eer < 0.6
    noisy_eer = read_eer(explorer, snr_db=-8)
    lesson.check_numbers("gives 15.9%", noisy_eer)
    assert noisy_eer > 3 * face_eer

    assert lesson.dev["face"].std() / lesson.dev["speech"].std() > 100
    lesson.check_numbers("0.24 and 0.49", *lesson.rule.parameters["weight of speech"])

    differences = {
        condition["snr_db"]: trials.difference("fixed", "face")
        for condition, trials in fused_scores.group_by("snr_db")
    }
    assert round(100 * differences[np.inf].value) == -1
    breakdown_snr_db = lesson.read_parameter(r"From (\d+) dB down")
    for snr_db, difference in differences.items():
        assert (difference.low > 0) == (snr_db <= breakdown_snr_db)
    fixed_eer = fused_scores.where(snr_db=-8).eer("fixed")
    lesson.check_numbers("12.3% against its 4.7%", fixed_eer, face_eer)

    output = lesson.run_solution(1)
    low_weight, _, high_weight, _ = map(float, re.findall(r"^Weight (\d\.\d+),", output, re.M))
    low_weight_clean_eer, low_weight_noisy_eer, high_weight_clean_eer, _ = parse_percentages(
        output
    )[::5]
    lesson.check_numbers("weight of 0.1", low_weight)
    lesson.check_numbers("5.3% at -8 dB", low_weight_noisy_eer)
    lesson.check_numbers(
        "3.8% where 0.5 has 2.5%", low_weight_clean_eer, high_weight, high_weight_clean_eer
    )
    assert NOT_SIGNIFICANT in lesson.run_solution(2)


def test_lesson_07_adaptive_fusion_matches_face_in_noise(lesson):
    (explorer,) = lesson.explorers

    adaptive_eer, fixed_eer = parse_percentages(explorer)[:2]
    lesson.check_numbers("12.3%. Adaptive fusion has 4.6%", fixed_eer, adaptive_eer)
    lesson.check_numbers("rises to 8.8%", read_eer(explorer, b=-999))
    assert "worse than face" in explorer.text
    assert read_eer(explorer.fit()) == adaptive_eer

    noisy_scores = lesson.fused.where(snr_db=-8)
    lesson.check_numbers(
        "4.7%, fixed fusion 12.3%, Wark's rule 26.4% and the adaptive rule 4.6%",
        *map(noisy_scores.eer, ("face", "fixed", "wark", "adaptive")),
    )
    ubm_stds = diagnostics.compute_score_statistics(lesson.scores, "speech")["impostor_std"]
    paper_expert_stds = diagnostics.compute_score_statistics(wb.load_scores(), "speech")[
        "impostor_std"
    ]
    lesson.check_numbers("from 0.29 to 0.63", *ubm_stds.iloc[[0, -1]])
    lesson.check_numbers("from 1.58 to 0.54", *paper_expert_stds.iloc[[0, -1]])

    median_qualities = lesson.scores.dev.table.groupby("snr_db")["q"].median()
    assert median_qualities.is_monotonic_increasing
    saturation_snr_db = lesson.read_parameter(r"above (\d+) dB")
    quality_increase = median_qualities[np.inf] - median_qualities[saturation_snr_db]
    assert quality_increase < np.ptp(median_qualities) / 20

    rejection_rates = parse_percentages(lesson.run_solution(1))[4::5]
    lesson.check_numbers(
        "32.6% of the genuine trials, and the adaptive rule 6.9%", *rejection_rates
    )
    lesson.check_numbers(
        "it has the face expert's 4.7%", parse_percentages(lesson.run_solution(2))[-1]
    )


def test_lesson_08_pum_handles_band_limited_noise_and_uc_also_wideband_noise(lesson):
    (explorer,) = lesson.explorers

    def read_least_reliable_band(**control_values):
        tokens = explorer.set(det=False, **control_values).text.split("selects ")[1].split()
        return int(tokens[0]), int(tokens[2])

    def read_training_snr(snr_db):
        level_name = explorer.set(band_hz=(0, 8000), snr_db=snr_db).text.split("level: ")[1]
        return np.inf if level_name == "clean" else int(level_name.split()[0])

    clean_eer, siren_eer = (
        trials.eer("baseline-clean") for _, trials in lesson.scores.group_by("snr_db")
    )
    assert 1.6 < siren_eer / clean_eer < 2.1

    low_hz, high_hz = read_least_reliable_band()
    siren_low_hz, siren_high_hz = wb.noise.NATIVE_BANDS_HZ["siren"]
    assert low_hz < siren_high_hz
    assert high_hz > siren_low_hz
    low_hz, high_hz = read_least_reliable_band(noise="white", band_hz=(2000, 3000))
    is_adjacent_to_noise = 3000 < low_hz < 3300 or 1700 < high_hz < 2000
    assert is_adjacent_to_noise
    assert read_training_snr(30) > read_training_snr(10) > read_training_snr(0)

    eers = lesson.robust_scores.error_rates().pivot(index="noise", columns="system", values="eer")
    beats_baseline = eers.lt(0.7 * eers["baseline-clean"], axis=0).loc[["siren", "pink"]]
    assert list(beats_baseline["pum"]) == [True, False]
    assert list(beats_baseline["baseline-multi"]) == [False, True]
    assert list(beats_baseline["uc"]) == [True, True]

    assert NOT_SIGNIFICANT in lesson.run_solution(1)
    assert f"{NOT_SIGNIFICANT}: -" in lesson.run_solution(2)


def test_lesson_09_lips_complement_speech_and_login_rejects_attacks(lesson):
    lip_explorer, weight_explorer, login_explorer = lesson.explorers

    error_with_3, error_with_48, error_with_192 = (
        read_eer(lip_explorer, components=count) for count in (3, 48, 192)
    )
    assert error_with_3 > 0.5
    assert error_with_48 < 0.2
    assert -0.02 < error_with_48 - error_with_192 < 0.07
    errors = [wb.identification_error(lesson.scores, system)["error"] for system in lesson.experts]
    assert 120 * np.ptp(errors) < 8  # of 120 probes
    assert max(errors) < 0.25
    fused_error, *expert_errors = parse_percentages(weight_explorer)
    assert fused_error < min(expert_errors) / 2

    assert login_explorer.text.startswith("Accepted")
    client_clip, *_, impostor_clip = login_explorer.controls["clip"].options
    impostor_readout = login_explorer.set(clip=impostor_clip).text
    assert "fused FAILED" in impostor_readout
    assert impostor_readout.count("FAILED") == 1
    if sphinx.has_recogniser():
        replay_readout = login_explorer.set(clip=client_clip, replay=True).text
        assert "phrase FAILED" in replay_readout
        assert replay_readout.count("FAILED") == 1
    occluded_readout = login_explorer.set(clip=client_clip, replay=False, image="occlusion:45").text
    assert "face FAILED" in occluded_readout
    assert not occluded_readout.startswith("Accepted")

    assert parse_percentages(lesson.run_solution(1))[0] < 0.05
    clean_weight, noisy_weight = map(
        float, re.findall(r"weight is (\d\.\d+)", lesson.run_solution(2))
    )
    assert clean_weight > 0.5
    assert noisy_weight < 1 / 3


def test_lesson_10_two_sided_rule_avoids_catastrophic_fusion(lesson):
    map_explorer, image_explorer = lesson.explorers
    mean_rates = lesson.grid.summary()
    cell_rates = lesson.grid.table

    lesson.check_numbers("rule has 9.0%", read_eer(map_explorer))
    adaptive_eer = read_eer(map_explorer, system="adaptive")
    lesson.check_numbers("has 22.9%", adaptive_eer)
    assert adaptive_eer > 2 * read_eer(map_explorer, system="speech")
    assert "none found" in image_explorer.set(severity=1).text

    adaptive_cells = cell_rates[cell_rates["system"] == "adaptive"]
    catastrophic_cells = adaptive_cells[adaptive_cells["catastrophic"]]
    lesson.check_integers("9 of the 54 cells", len(catastrophic_cells), len(adaptive_cells))
    assert set(catastrophic_cells["best_expert"]) == {"speech"}
    assert mean_rates.loc["two-sided", "n_catastrophic"] == 0
    assert np.allclose(mean_rates.loc["adaptive"], mean_rates.loc["fixed"], atol=5e-4)
    for rule in wb.fusion.fit_adaptive(lesson.scores).rules.values():
        assert np.mean(lesson.scores["q"] < rule.b) < 0.01
    mean_eers = mean_rates["eer"]
    mean_hters = mean_rates["hter"]
    lesson.check_numbers("6.9% against 7.1%", mean_eers["noise-resistant"], mean_eers["two-sided"])
    lesson.check_numbers(
        "7.5% against 8.5%", mean_hters["two-sided"], mean_hters["noise-resistant"]
    )
    assert cell_rates.query("image == 'blur:30' and snr_db == -16")["eer"].min() > 1 / 4

    summary_fields = lesson.run_solution(1).splitlines()[-2].split()
    lesson.check_integers("4 cells are catastrophic", int(summary_fields[-1]))
    assert summary_fields[1] == "10.1%"
    output = lesson.run_solution(2)
    unoccluded_eers, occluded_eers = np.reshape(parse_percentages(output), (2, 2)).T
    assert NOT_SIGNIFICANT in output
    assert min(occluded_eers) > 2 * max(unoccluded_eers)


def test_lesson_11_fusion_of_score_files_lowers_eer(lesson):
    (explorer,) = lesson.explorers
    table = lesson.comparison.table.set_index("system")

    lesson.check_numbers("8.6% and 9.4%", *table.loc[["face", "voice"], "eer"])
    assert (table["change"][2:] < 0).all()
    assert list(table.index[table["change_high"] < 0]) == ["sum"]
    assert list(table.index[table["cllr"] < 1.5 * table["min_cllr"]]) == ["logistic"]
    assert len(list(lesson.OUTPUT_DIRECTORY.iterdir())) == 3

    # Development tables are paired by name, so they are passed here in reverse order.
    dev_tables = {}
    for system in ("voice", "face"):
        trials = lesson.scores.only(system).table
        dev_tables[system] = trials.assign(probe=trials["probe"].astype(str) + "-dev")
    paired_scores = wb.read_scores(lesson.scores, dev=dev_tables)
    assert np.array_equal(paired_scores.dev["face"], paired_scores.test["face"])

    assert read_eer(explorer) == round(table.loc["fixed", "eer"], 3)
    assert read_eer(explorer, weight=0) > 0.07
    assert read_eer(explorer, weight=1) > 0.07

    face_eer, fused_eer = parse_percentages(lesson.run_solution(1))[::6]
    lesson.check_numbers("to 22.9%", face_eer)
    lesson.check_numbers("has 6.2%", fused_eer)
    assert f"\n{NOT_SIGNIFICANT}: " in lesson.run_solution(2)


def test_lesson_12_custom_experts_fuse_and_verify_claims(lesson):
    (explorer,) = lesson.explorers

    def find_best_weight(snr_db):
        weights = (0.3, 0.4, 0.5, 0.6)
        return min(weights, key=lambda weight: read_eer(explorer, snr_db=snr_db, weight=weight))

    fused_eer, speech_eer, face_eer = parse_percentages(explorer)[:3]
    lesson.check_numbers("19.9% and the face expert 23.1%", speech_eer, face_eer)
    lesson.check_numbers("they have 13.6%", fused_eer)
    assert find_best_weight(np.inf) > find_best_weight(0)
    assert "bravo: accepted" in lesson.stdout
    assert "rejected" in lesson.stdout

    baseline_speech_eer, baseline_face_eer = parse_percentages(lesson.run_solution(1))[::4][:2]
    assert baseline_speech_eer > speech_eer
    assert baseline_face_eer > face_eer
    clean_fa, clean_fr, noisy_fa, noisy_fr = parse_percentages(lesson.run_solution(2))
    lesson.check_numbers("from 13.9% to 36.1%", clean_fr, noisy_fr)
    assert noisy_fa < clean_fa


def test_lesson_13_verdicts_depend_on_subject_count_and_bounds(lesson):
    (explorer,) = lesson.explorers

    subject_count = int(re.search(r"(\d+) subjects", explorer.text)[1])
    lesson.check_integers("all 24 subjects", subject_count)
    assert "is lower" in explorer.text
    assert NOT_SIGNIFICANT in explorer.set(people=8).text

    ax = explorer.canvas.figure.axes[0]
    (band,) = ax.collections
    x, y = band.get_paths()[0].vertices.T
    band_widths = [np.ptp(y[x == count]) for count in (8, 16, 24)]
    assert band_widths == sorted(band_widths, reverse=True)
    differences = ax.lines[0].get_ydata()
    assert 2 < np.ptp(differences) < 6
    assert (differences < 0).all()

    verdicts = lesson.claims.query("corpus == 'vidtimit'").set_index("claim")["verdict"]
    verdict_fractions = verdicts.value_counts(normalize=True)
    assert verdict_fractions["holds"] > 3 * verdict_fractions["fails"]
    assert 0.4 < verdict_fractions["too few trials to tell"] < 0.62
    decided_claims = lesson.claims.query("verdict != 'too few trials to tell'")
    is_below_bound = decided_claims["difference"] < decided_claims["bound"]
    assert (is_below_bound == (decided_claims["verdict"] == "holds")).all()
    bounds_in_points = 100 * lesson.claims.groupby("claim")["bound"].first()
    lesson.check_integers(
        '"about constant" allows 2', *set(bounds_in_points.filter(like="about constant"))
    )
    lesson.check_integers(
        '"never worse" allows 1', *set(bounds_in_points.filter(like="never worse"))
    )
    assert list(verdicts.filter(like="Fixed fusion is worse") == "holds") == [False, True, True]

    paper_expert_result, other_expert_result = lesson.run_solution(1).splitlines()[1::2]
    assert NOT_SIGNIFICANT in paper_expert_result
    assert other_expert_result.startswith("lower")
    mfcc_eer, cms_eer, macv_eer = parse_percentages(lesson.run_solution(2))
    lesson.check_numbers("24.1%, the MFCCs 32.9% and CMS 39.9%", macv_eer, mfcc_eer, cms_eer)


def test_lesson_14_manual_pipeline_reproduces_presets(lesson):
    (explorer,) = lesson.explorers

    manual_eers, preset_eers = np.reshape(parse_percentages(lesson.stdout)[:6], (3, 2)).T
    assert list(manual_eers) == list(preset_eers)
    assert read_eer(explorer, weight=1) == preset_eers[0]
    assert read_eer(explorer, weight=0) == preset_eers[1]

    back_end_eers = parse_percentages(lesson.run_solution(1))[::3]
    assert np.argmax(back_end_eers) == 3  # the cosine back end
    assert NOT_SIGNIFICANT in lesson.run_solution(2)


def test_lesson_15_deployed_rule_approximates_target_fa_and_writes_report(lesson):
    (explorer,) = lesson.explorers

    assert lesson.scores.eer("voice") < 0.3
    assert lesson.scores.eer("face") < 0.3
    lesson.check_numbers("at most 5%", lesson.deployed_rule.rates["fa"])
    output_lines = (lesson.OUTPUT_DIRECTORY / "fused.txt").read_text().splitlines()
    trial_ids = lesson.new_trials[["model", "probe"]].to_numpy().tolist()
    assert [line.split()[:2] for line in output_lines] == trial_ids
    test_fa = np.mean(lesson.applied["accepted"][~lesson.new_trials["genuine"].to_numpy()])
    assert 0.03 < test_fa < 0.07
    assert test_fa != 0.05

    female_fr, male_fr = lesson.real_scores.summary("speech", by="sex")["false_rejection"][1:]
    lesson.check_numbers("21.2% of the women's genuine trials, and 9.0%", female_fr, male_fr)
    group_rows = lesson.real_scores.summary(by="sex").dropna(subset="sex")
    assert (group_rows["gap_low"] * group_rows["gap_high"] < 0).all()
    overall_eer = parse_percentages(explorer.set(who=None))[1]
    same_sex_eer = parse_percentages(explorer.set(who=("sex", None)))[1]
    lesson.check_numbers("from 15.3% to 20.9%", overall_eer, same_sex_eer)
    assert "In lesson-15: face.npz" in lesson.stdout
    assert "<h2" in (lesson.OUTPUT_DIRECTORY / "report.html").read_text("utf-8")

    initial_fr, filtered_fr = parse_percentages(lesson.run_solution(1))
    assert filtered_fr < initial_fr / 2
    identification_error, verification_error = parse_percentages(lesson.run_solution(2))
    assert identification_error > verification_error + 0.15


def test_lesson_16_channel_mismatch_raises_eer_and_cms_compensates(lesson):
    (explorer,) = lesson.explorers
    eers = lesson.scores.error_rates().pivot(index="system", columns="condition", values="eer")
    ubm_eers = eers.loc["gmm_ubm"]
    cms_eers = eers.loc["gmm_ubm, CMS"]

    def read_correlation_and_shift(**control_values):
        correlation, shift = re.findall(r"\d\.\d+", explorer.set(**control_values).text)[:2]
        return float(correlation), float(shift)

    mfcc_correlation, mfcc_shift = read_correlation_and_shift()
    _, cms_shift = read_correlation_and_shift(feature="cms")
    reverberant_correlation, _ = read_correlation_and_shift(channel="room:0.8")
    _, codec_shift = read_correlation_and_shift(channel="g711", feature="mfcc")
    assert set(explorer.controls["channel"].options) == set(eers.columns)
    assert mfcc_correlation > 0.9
    assert mfcc_shift > 1.5
    assert cms_shift <= 0.1
    assert reverberant_correlation < 0.7
    assert codec_shift > 2

    lesson.check_numbers("11.1% on `direct` speech, and 49.3%", *ubm_eers[["direct", "telephone"]])
    lesson.check_numbers("has 43.6%", ubm_eers["g711"])
    lesson.check_numbers("from 40.3% to 8.9%", ubm_eers["slope:6"], cms_eers["slope:6"])
    lesson.check_numbers("has 27.1%", cms_eers["telephone"])
    gmm_eers = eers.loc["speech_gmm"]
    lesson.check_numbers("between 14.2% and 20.4%", gmm_eers.min(), gmm_eers.max())
    lesson.check_numbers("exceeds 12.3%", eers.loc["recommended_speech"].max())
    assert eers["direct"].idxmin() == "resemblyzer"
    lesson.check_numbers("5.2%, and has 23.1%", *eers.loc["resemblyzer", ["direct", "telephone"]])

    tilted_scores = lesson.tilt_scores.where(image="tilt:30")
    *paper_eers, recommended_eer = map(tilted_scores.eer, tilted_scores.systems)
    assert min(paper_eers) > 0.45
    lesson.check_numbers("has 0.3%", recommended_eer)

    direct_eer, hum_eer, room_eer = parse_percentages(lesson.run_solution(1))
    assert room_eer - direct_eer > 2 * max(hum_eer - direct_eer, 0.01)
    eer_with_1, _, eer_with_8 = parse_percentages(lesson.run_solution(2))
    assert eer_with_1 > 1.3 * eer_with_8


def test_lesson_17_noise_reverses_ranking_and_scores_are_independent(lesson):
    clean_eers = list(map(lesson.scores.clean.eer, lesson.experts))
    noisy_eers = list(map(lesson.scores.where(snr_db=0).eer, lesson.experts))

    lesson.check_numbers("EER of 11.7%, and `speech_gmm` has 20.3%", *clean_eers)
    lesson.check_numbers("has 44.7%, and `speech_gmm` has 35.7%", *noisy_eers)
    lesson.check_integers(
        "600 trials but only 10 subjects", len(lesson.scores.clean), len(lesson.benchmark.people)
    )
    assert NOT_SIGNIFICANT in str(lesson.scores.clean.difference(*lesson.experts))
    assert lesson.run_solution(1).count("0.000") == 2
    assert "share no subject" in lesson.run_solution(2)


def test_lesson_18_face_carries_decision_in_noise(lesson):
    (explorer,) = lesson.explorers
    defaults = explorer.values

    def read_speech_score(**control_values):
        return float(re.search(r"speech: score ([\d.]+)", explorer.set(**control_values).text)[1])

    lesson.check_numbers("from 0.53 to 0.08", read_speech_score(), read_speech_score(snr_db=-20))
    assert explorer.text.startswith("Accepted")
    assert re.search(r"speech: .* weight 0\.0[0-3]", explorer.text)
    assert explorer.set(b=0, weight=1).text.startswith("Rejected")
    assert explorer.set(**defaults | {"image": "dark:6"}).text.startswith("Rejected")
    assert explorer.set(weight=1).text.startswith("Accepted")
    assert re.findall(r"(\S+) Rejected", lesson.run_solution(1)) == ["-10", "-20"]
    in_class_scores, alone_scores = lesson.run_solution(2).splitlines()
    assert in_class_scores == alone_scores
