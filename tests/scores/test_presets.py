"""``metrics=`` adds an evaluation's official metrics to summaries, commands and reports."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_curve

import workbench as wb
from tests.metrics import brute_force
from workbench.cli import main
from workbench.metrics.challenges import ASVSPOOF5_ASV_RATES

ASVSPOOF_LABELS = {1: "genuine", 2: "impostor", 0: "attack"}
SCORES, GENUINE, ATTACK, PARTITIONS = brute_force.simulate_trials(seed=0)


def create_scores(**columns):
    return wb.Scores(pd.DataFrame({"genuine": GENUINE, "a": SCORES} | columns), ("a",))


def run_json_command(command, capsys):
    assert main([*command.split(), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_asvspoof5_matches_brute_force():
    row = create_scores(attack=ATTACK).summary(metrics="asvspoof5").iloc[0]

    curve = wb.metrics.det_curve(~ATTACK, SCORES)
    cost = wb.metrics.Cost(0.95, 1, 10)
    expected = {
        "min_a_dcf": brute_force.compute_min_a_dcf(SCORES, GENUINE, ATTACK),
        "min_t_dcf": brute_force.compute_min_t_dcf(SCORES, ATTACK, ASVSPOOF5_ASV_RATES),
        "cm_min_dcf": curve.min_dcf(cost),
        "cm_actual_dcf": curve.actual_dcf(cost),
        "cm_cllr": curve.cllr,
        "cm_eer": curve.eer,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)


def test_asvspoof5_fills_standard_columns_for_countermeasure():
    row = create_scores(attack=~GENUINE).summary(metrics="asvspoof5").iloc[0]

    curve = wb.metrics.det_curve(GENUINE, SCORES)
    cost = wb.metrics.Cost(0.95, 1, 10)
    expected = [curve.min_dcf(cost), curve.actual_dcf(cost), curve.cllr, 0.95, 10]
    columns = ["min_dcf", "actual_dcf", "cllr", "p_target", "c_fa"]
    assert row[columns].tolist() == pytest.approx(expected)


def test_asvspoof5_by_attack_uses_all_bona_fide_trials():
    names = np.where(ATTACK, np.resize(["A01", "A02"], 300), None)

    table = create_scores(attack=ATTACK, attack_name=names).summary(
        metrics="asvspoof5", by="attack"
    )

    rows = names != "A01"
    expected = brute_force.compute_min_a_dcf(SCORES[rows], GENUINE[rows], ATTACK[rows])
    assert table.set_index("attack")["min_a_dcf"]["A02"] == pytest.approx(expected)


def test_voxsrc_sets_prior_of_dcf():
    row = create_scores().summary(metrics="voxsrc").iloc[0]

    expected = brute_force.compute_primary_cost(
        SCORES, GENUINE, np.zeros(300), minimum=True, priors=[0.05]
    )
    assert row["min_dcf"] == pytest.approx(expected)
    assert row["p_target"] == 0.05


def test_sre_reads_partitions_and_exclusions_from_nist_key(working_directory, capsys):
    rng = np.random.default_rng(0)
    trials = pd.DataFrame({"modelid": np.arange(300) % 7 + 1001, "side": "a"})
    trials.insert(1, "segmentid", [f"s{index}.sph" for index in range(300)])
    key = trials.assign(
        targettype=np.where(GENUINE, "target", "nontarget"),
        num_enroll_segs=rng.choice([1, 3], 300, p=[0.8, 0.2]),
        phone_num_match=rng.choice(["Y", "N"], 300),
        gender=rng.choice(["male", "female"], 300),
        source_type=rng.choice(["pstn", "voip"], 300),
        data_source=rng.choice(["cmn2", "vast"], 300, p=[0.9, 0.1]),
    )
    key.to_csv("key.tsv", sep="\t", index=False)
    trials.assign(LLR=SCORES).to_csv("output.tsv", sep="\t", index=False)

    [row] = run_json_command("evaluate output.tsv --trials key.tsv --metrics sre", capsys)

    partitions = key.groupby(list(key.columns[4:8])).ngroup().to_numpy()
    is_included = (key["data_source"] == "cmn2") & (GENUINE | (key["phone_num_match"] == "N"))
    scores = np.where(is_included, SCORES, np.nan)
    expected = [
        brute_force.compute_primary_cost(scores, GENUINE, partitions, minimum=minimum)
        for minimum in (False, True)
    ]
    assert [row["primary_cost"], row["min_primary_cost"]] == pytest.approx(expected)


def test_sre_uses_named_partitions():
    row = create_scores(site=PARTITIONS).summary(metrics="sre", partitions="Site").iloc[0]

    expected = brute_force.compute_primary_cost(SCORES, GENUINE, PARTITIONS, minimum=True)
    assert row["min_primary_cost"] == pytest.approx(expected)


def test_lfw_takes_folds_from_order_of_pairs_file(working_directory, capsys):
    lines = ["10\t15"]
    rows = []
    for index, is_genuine in enumerate(GENUINE):
        name = f"Subject_{index}"
        other = name if is_genuine else f"Other_{index}"
        lines.append(f"{name}\t1\t2" if is_genuine else f"{name}\t1\t{other}\t2")
        rows.append([f"{name}/{name}_0001.jpg", f"{other}/{other}_0002.jpg", SCORES[index]])
    Path("pairs.txt").write_text("\n".join(lines))
    shuffled = pd.DataFrame(rows, columns=["file1", "file2", "score"]).sample(
        frac=1, random_state=0
    )
    shuffled.to_csv("face.csv", index=False)

    [row] = run_json_command("evaluate face.csv --trials pairs.txt --metrics lfw", capsys)

    accuracies = brute_force.compute_fold_accuracies(SCORES, GENUINE, np.arange(300) // 30)
    assert row["accuracy"] == pytest.approx(accuracies.mean())
    assert row["accuracy_se"] == pytest.approx(accuracies.std(ddof=1) / np.sqrt(10))


def test_lfw_prefers_fold_column():
    folds = np.arange(300) % 4

    accuracy = create_scores(fold=folds).summary(metrics="lfw")["accuracy"][0]

    assert accuracy == pytest.approx(
        brute_force.compute_fold_accuracies(SCORES, GENUINE, folds).mean()
    )


def test_lfw_keeps_folds_within_groups():
    table = create_scores(site=PARTITIONS).summary(metrics="lfw", by="site")

    rows = PARTITIONS == "a"
    folds = np.arange(300) // 30
    expected = brute_force.compute_fold_accuracies(SCORES[rows], GENUINE[rows], folds[rows])
    assert table.set_index("site")["accuracy"]["a"] == pytest.approx(expected.mean())


def test_lfw_rejects_shuffled_trials():
    shuffled = create_scores().rows(np.random.default_rng(0).permutation(300))

    with pytest.raises(wb.WorkbenchError, match="ten consecutive folds"):
        shuffled.summary(metrics="lfw")


def test_ijb_has_tar_only_at_resolved_fars():
    row = create_scores().summary(metrics="ijb", fa=0.05).iloc[0]

    expected = {
        "tar_at_far_1e-1": brute_force.compute_tar(SCORES, GENUINE, 0.1),
        "tar_at_far_5e-2": brute_force.compute_tar(SCORES, GENUINE, 0.05),
    } | {f"tar_at_far_1e-{exponent}": np.nan for exponent in range(2, 7)}
    assert row.filter(regex=r"^tar.*\d$").to_dict() == pytest.approx(expected, nan_ok=True)


def test_repeated_fa_adds_tars_and_first_value_sets_fr(working_directory, capsys):
    create_scores().save("scores.csv")

    [row] = run_json_command("evaluate scores.csv --fa 0.2 --fa 0.05", capsys)

    assert row["tar_at_far_5e-2"] == pytest.approx(brute_force.compute_tar(SCORES, GENUINE, 0.05))
    assert row["fr_at_fa"] == pytest.approx(1 - row["tar_at_far_2e-1"])


@pytest.mark.parametrize("name", ["asvspoof5", "ijb", "lfw", "sre"])
def test_preset_keeps_standard_columns_and_has_intervals(name):
    scores = create_scores(attack=ATTACK, fold=np.arange(300) // 30)
    standard = scores.summary()

    table = scores.summary(metrics=name)

    pd.testing.assert_frame_equal(table[standard.columns], standard)
    row = table.iloc[0].drop(standard.columns).dropna()
    names = [column.removesuffix("_low") for column in row.filter(like="_low").index]
    assert names
    assert all(row[f"{name}_low"] < row[name] <= row[f"{name}_high"] for name in names)


def test_preset_averages_splits_in_each_condition_on_test_trials():
    scores = wb.load_scores().only("speech")
    scores = scores.rows(np.isin(scores["snr_db"], [0, np.inf]))

    table = scores.summary(metrics="voxsrc", by_condition=True)

    expected = scores.summary(cost=wb.metrics.Cost(0.05), by_condition=True)
    assert table["min_dcf"].tolist() == pytest.approx(expected["min_dcf"].tolist())


def test_preset_interval_ignores_copies_of_a_subjects_trials(make_scores):
    scores = make_scores(30, 10)

    rows = [
        trials.summary("voice", fa=[0.1, 0.05]).iloc[0]
        for trials in (scores, scores.rows(np.tile(np.arange(len(scores)), 4)))
    ]

    widths = [row["tar_at_far_1e-1_high"] - row["tar_at_far_1e-1_low"] for row in rows]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_compare_counts_missing_score_as_rejection():
    rng = np.random.default_rng(0)
    scores = create_scores(attack=ATTACK).with_system("b", rng.normal(2.0 * GENUINE))

    row = wb.fusion.compare(scores, ["sum"], metrics="asvspoof5").table.iloc[0]

    expected = brute_force.compute_min_a_dcf(np.nan_to_num(SCORES, nan=-99), GENUINE, ATTACK)
    assert row["min_a_dcf"] == pytest.approx(expected)
    assert row["cm_cllr"] == pytest.approx(
        wb.metrics.det_curve(~ATTACK, np.nan_to_num(SCORES)).cllr
    )


def test_compare_has_official_metrics_of_fused_countermeasures():
    rng = np.random.default_rng(0)
    scores = create_scores(attack=~GENUINE).with_system("b", rng.normal(2.0 * GENUINE))

    comparison = wb.fusion.compare(scores, ["logistic"], metrics="asvspoof5")

    curve = wb.metrics.det_curve(GENUINE, comparison.scores["logistic"])
    expected = curve.min_dcf(wb.metrics.Cost(0.95, 1, 10))
    assert comparison.table["min_dcf"].iloc[-1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("asvspoof5", "Min a-DCF"),
        ("ijb", "TAR % at FAR 1e-6"),
        ("lfw", "Standard error %"),
        ("sre", "Min primary cost"),
    ],
)
def test_export_has_readable_heading(name, heading):
    table = create_scores(attack=ATTACK, fold=np.arange(300) // 30).summary(metrics=name)

    assert heading in wb.to_markdown(table)


@pytest.mark.integration
def test_report_has_official_metrics_of_fusion(make_scores, tmp_path):
    page = wb.report(make_scores(10, 2), tmp_path / "report.html", metrics="sre").read_text()

    section = page.partition('<h2 id="official_metrics">')[2].partition("<h2")[0]
    assert "<td>primary cost</td>" in section
    assert "<th>logistic</th>" in section


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "nist"}, "one of asvspoof5, ijb, lfw, sre, voxsrc, got 'nist'"),
        ({"metrics": ["lfw"]}, "metrics must be one of"),
        ({"metrics": "asvspoof5"}, "requires attack trials"),
        ({"metrics": "voxsrc", "cost": wb.metrics.Cost(0.01)}, "fixes the DCF"),
        ({"metrics": "sre", "partitions": "site"}, "no column 'site'"),
        ({"partitions": "site"}, "requires metrics='sre'"),
        ({"fa": []}, "fa must be a number"),
        ({"fa": "0.1"}, "fa must be a number"),
        ({"fa": [0.1, 2]}, r"must be in \[0, 1\]"),
    ],
)
def test_summary_rejects_invalid_metric_option(options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        create_scores().summary(**options)


@pytest.mark.real
def test_asvspoof5_matches_official_scorer(shared):
    path = shared / "scores/asvspoof5/dev_scores_label.csv"

    table = wb.read_scores(path, labels=ASVSPOOF_LABELS).summary(metrics="asvspoof5")

    assert table["min_a_dcf"].tolist() == pytest.approx([0.333637, 0.156125], abs=5e-7)
    countermeasure = table.iloc[1][["cm_min_dcf", "cm_actual_dcf", "cm_cllr"]]
    assert countermeasure.tolist() == pytest.approx([0.016320, 0.018024, 0.028191], abs=5e-7)


@pytest.mark.real
def test_asvspoof5_countermeasure_alone_matches_official_scorer(shared):
    table = pd.read_csv(shared / "scores/asvspoof5/dev_scores_label.csv")
    labels = np.where(table["sasv_label"] == 0, "spoof", "bonafide")
    scores = wb.read_scores(pd.DataFrame({"cm-score": table["cm_score"], "cm-label": labels}))

    row = scores.summary(metrics="asvspoof5").iloc[0]

    expected = [0.016320, 0.018024, 0.028191]
    assert row[["min_dcf", "actual_dcf", "cllr"]].tolist() == pytest.approx(expected, abs=5e-7)


@pytest.mark.real
def test_ijb_matches_scikit_learn_on_voxceleb(shared):
    scores = wb.read_scores(shared / "scores/voxceleb1-h/scores.parquet", systems="resnet34v2")

    row = scores.summary(metrics="ijb").iloc[0]

    far, tar, _ = roc_curve(scores.genuine, scores["resnet34v2"], drop_intermediate=False)
    expected = [tar[far <= 10.0**-exponent].max() for exponent in range(1, 5)]
    assert row.filter(regex=r"^tar.*\d$").dropna().tolist() == pytest.approx(expected)


def test_comparison_with_preset_prints_every_column_within_120_characters():
    scores = create_scores(attack=ATTACK).with_system("b", SCORES + GENUINE)

    text = repr(wb.fusion.compare(scores, ["sum"], metrics="asvspoof5"))

    assert max(map(len, text.splitlines())) <= 120
    assert "min t-DCF" in text
    assert "EER against both %" in text


def test_to_latex_exports_voxsrc_cost_with_its_interval():
    table = create_scores().summary(metrics="voxsrc")

    expected = wb.metrics.min_dcf(GENUINE, SCORES, cost=wb.metrics.Cost(0.05))
    assert f"{expected:.3f} ({table['min_dcf_low'][0]:.3f} to " in wb.to_latex(table)


def test_summary_rejects_threshold_at_several_fa_values():
    with pytest.raises(wb.WorkbenchError, match="takes one fa"):
        create_scores().summary(fa=[0.1, 0.05], threshold="fa")


def test_evaluate_takes_comma_separated_fa_values(tmp_path, capsys):
    create_scores().save(tmp_path / "scores.csv")

    rows = run_json_command(f"evaluate --fa 0.1,0.05 {tmp_path}/scores.csv", capsys)

    assert rows == run_json_command(f"evaluate {tmp_path}/scores.csv --fa 0.1 --fa 0.05", capsys)
    assert "tar_at_far_5e-2" in rows[0]
