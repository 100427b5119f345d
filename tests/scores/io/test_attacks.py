"""Attacks are a third class of trial, beside genuine and impostor trials."""

import json

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.helpers import assert_has_scores, compute_reference_eer, write_trials
from workbench.cli import main

SASV_LABELS = {1: "genuine", 2: "impostor", 0: "attack"}


@pytest.fixture
def all_trials(trials):
    """Return `trials` and 40 attacks on the face system, with a countermeasure score per probe."""
    rng = np.random.default_rng(1)
    attacks = trials[trials["genuine"]].sample(40, replace=True, random_state=0)
    attacks = attacks.assign(
        probe=[f"fake{index}" for index in range(40)],
        face=rng.normal(2, size=40),
        text_label="spoof",
        attack_id="A01",
        real_id="attack/print",
        sasv_label=0,
        genuine=False,
    )
    bona_fide = trials.assign(
        attack_id="bonafide", real_id=trials["person"], sasv_label=2 - trials["binary_label"]
    )
    combined = pd.concat([bona_fide, attacks], ignore_index=True)
    is_attack = combined["text_label"] == "spoof"
    probe_noise = rng.normal(size=56)[pd.factorize(combined["probe"])[0]]
    return combined.assign(
        attack_type=np.where(is_attack, "replay", ""),
        cm=probe_noise + 5 * ~is_attack,
        cm_label=np.where(is_attack, "spoof", "bonafide"),
    )


def assert_attacks_evaluated_separately(scores, all_trials):
    """Assert that the system ``s`` has the face scores, with the attacks as a separate class."""
    is_attack = all_trials["text_label"] == "spoof"
    attack_scores = all_trials["face"][is_attack]
    genuine_scores = all_trials["face"][all_trials["genuine"]]
    assert_has_scores(scores.only("s"), all_trials[~is_attack], s="face")
    (row,) = scores.summary("s").to_dict("records")
    assert (row["n_genuine"], row["n_impostor"], row["n_attack"]) == (16, 112, 40)
    assert row["attack_acceptance"] == np.mean(attack_scores >= row["eer_threshold"])
    assert row["attack_acceptance"] > 0.5
    assert row["attack_eer"] == wb.metrics.eer(genuine=genuine_scores, impostor=attack_scores)


def write_two_systems(trials):
    return write_trials(
        "s", trials, "claimed probe text_label face voice", header="claimed probe label face voice"
    )


@pytest.mark.parametrize(
    ("columns", "header", "separator"),
    [
        (
            "claimed person attack_type face",
            "bio_ref_subject_id probe_subject_id probe_attack_type score",
            ",",
        ),
        ("claimed real_id probe face", False, " "),
        ("claimed probe attack_id text_label face", False, " "),
        ("claimed probe face text_label", False, " "),
        ("attack_id text_label face", False, " "),
        ("claimed probe cm_label text_label face", "spk filename cm-label asv-label score", "\t"),
        ("binary_label cm_label face", "label Echtheit score", ";"),
    ],
)
def test_read_scores_reads_attacks_in_bob_asvspoof_and_sasv_formats(
    all_trials, columns, header, separator
):
    path = write_trials("s", all_trials, columns, header=header, sep=separator)

    assert_attacks_evaluated_separately(wb.read_scores(path), all_trials)


def test_read_scores_requires_label_map_for_numeric_attack_labels(all_trials):
    write_trials("s", all_trials, "face sasv_label", header="score sasv_label", sep=",")

    with pytest.raises(wb.WorkbenchError, match=r"'2' in sasv_label .*--label"):
        wb.read_scores("s")
    assert_attacks_evaluated_separately(wb.read_scores("s", labels=SASV_LABELS), all_trials)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("columns", ["probe cm", "person probe cm", "probe attack_id cm_label cm"])
def test_read_scores_joins_countermeasure_by_probe(all_trials, columns):
    write_trials("key", all_trials, "claimed probe attack_id text_label")
    write_trials("s", all_trials, "claimed probe face")
    write_trials("cm", all_trials.drop_duplicates("probe"), columns)

    scores = wb.read_scores("s", "cm", trials="key")

    assert_attacks_evaluated_separately(scores, all_trials)
    expected = dict(zip(all_trials["probe"], all_trials["cm"], strict=True))
    assert dict(zip(scores["probe"], scores["cm"], strict=True)) == expected
    assert not np.isnan(scores["cm"]).any()


def test_summary_of_countermeasure_has_only_attack_eer(all_trials):
    probes = all_trials.drop_duplicates("probe")
    write_trials("key", probes, "probe cm_label", header="filename cm-label", sep="\t")
    write_trials("cm", probes, "probe cm", header="filename cm-score", sep="\t")

    (row,) = wb.read_scores("cm", trials="key").summary().to_dict("records")

    assert np.isnan(row["eer"])
    assert row["attack_eer"] < 0.05
    assert (row["n_genuine"], row["n_impostor"], row["n_attack"]) == (16, 0, 40)


def test_compare_reports_attacks_without_changing_eer(trials, all_trials):
    rules = ["fixed", "logistic"]

    baseline = wb.fusion.compare(wb.read_scores(write_two_systems(trials)), rules)
    comparison = wb.fusion.compare(wb.read_scores(write_two_systems(all_trials)), rules)

    assert comparison.table["eer"].tolist() == baseline.table["eer"].tolist()
    assert "attacks accepted" in repr(comparison)
    assert "attacks" not in repr(baseline)
    assert (comparison.table["n_attack"] == 40).all()
    assert comparison.table["attack_acceptance"].notna().all()


@pytest.mark.parametrize(
    "create_report",
    [
        pytest.param(lambda scores: scores.error_rates(), id="error_rates"),
        pytest.param(lambda scores: wb.fusion.robustness(scores, "sum").table, id="robustness"),
    ],
)
def test_report_includes_attack_acceptance(all_trials, create_report):
    report = create_report(wb.read_scores(write_two_systems(all_trials)))

    assert (report["n_attack"] == 40).all()
    assert report["attack_acceptance"].notna().all()


@pytest.mark.integration
def test_fusion_explorer_reports_attack_acceptance(all_trials):
    scores = wb.read_scores(write_two_systems(all_trials))

    assert "attacks accepted" in wb.explore.fusion(scores).text


def test_evaluate_reports_attack_count(all_trials, capsys):
    main(["evaluate", write_two_systems(all_trials), "--json"])

    assert {row["n_attack"] for row in json.loads(capsys.readouterr().out)} == {40}


def test_fuse_reports_and_saves_attacks(all_trials, capsys):
    main(["fuse", "--rule", "sum", write_two_systems(all_trials), "--json"])

    assert {row["n_attack"] for row in json.loads(capsys.readouterr().out)} == {40}
    assert wb.read_scores("fused.csv").attack.sum() == 40


def test_attack_acceptance_uses_development_threshold(trials, all_trials):
    dev_trials = trials.assign(face=trials["face"] + 1, probe=trials["probe"] + "d")
    write_trials("dev", dev_trials, "claimed probe face text_label")
    write_trials("s", all_trials, "claimed probe face text_label")

    (row,) = wb.read_scores("s", dev="dev").summary().to_dict("records")

    threshold = wb.read_scores("dev").det("dev").eer_threshold
    assert row["eer_threshold"] == threshold
    assert row["attack_acceptance"] == np.mean(all_trials["face"][len(trials) :] >= threshold)


@pytest.mark.real
def test_summary_matches_published_bob_values(shared):
    (row,) = wb.read_scores(shared / "scores/bob-attacks/scores-dev.csv").summary().itertuples()

    assert (row.n_genuine, row.n_impostor, row.n_attack) == (5000, 5000, 5000)
    assert row.eer == pytest.approx(0.0214)


@pytest.mark.real
def test_summary_matches_published_asvspoof_5_values(shared):
    scores = wb.read_scores(shared / "scores/asvspoof5/dev_scores_label.csv", labels=SASV_LABELS)

    percentages = 100 * scores.summary()[["eer", "attack_eer"]].to_numpy()

    assert percentages == pytest.approx(np.array([[1.855, 20.283], [47.035, 0.067]]), abs=0.002)


def test_countermeasure_key_preserves_impostor_labels(all_trials):
    write_trials("key", all_trials.drop_duplicates("probe"), "probe cm_label")
    identity_labelled = all_trials.replace({"text_label": {"spoof": "target"}})
    write_trials("s", identity_labelled, "claimed probe face text_label")

    assert_attacks_evaluated_separately(wb.read_scores("s", trials="key"), all_trials)


def test_read_scores_rejects_countermeasure_key_for_unlabelled_verification_trials(all_trials):
    write_trials("key", all_trials.drop_duplicates("probe"), "probe cm_label")
    write_trials("unlabelled", all_trials, "claimed probe face")

    with pytest.raises(wb.WorkbenchError, match="key marks only attacks"):
        wb.read_scores("unlabelled", trials="key")


@pytest.mark.parametrize("subject_format", ["{}", "client{}"])
def test_read_scores_recognises_bob_5_format_with_mostly_attacks(subject_format, tmp_path):
    subjects = pd.Series(np.arange(300) % 10 + 3).map(subject_format.format)
    is_genuine = np.arange(300) < 30
    table = pd.DataFrame({"claimed": subjects, "person": subjects.where(is_genuine, "attack")})
    table["probe"] = "clip" + table.index.astype(str)
    table["score"] = np.random.default_rng(0).normal(2 * is_genuine)
    table[["claimed", "claimed", "person", "probe", "score"]].to_csv(
        tmp_path / "s", sep=" ", header=False, index=False
    )

    row = wb.read_scores(tmp_path / "s").summary().iloc[0]

    assert row["attack_eer"] == pytest.approx(compute_reference_eer(is_genuine, table["score"]))


@pytest.mark.parametrize("source", ["key", "header"])
def test_evaluate_by_attack_uses_all_bona_fide_trials(countermeasure, source, capsys):
    if source == "key":
        write_trials("key", countermeasure, "speaker file dash attack key")
        arguments = [write_trials("cm", countermeasure, "file cm"), "--trials", "key"]
    else:
        arguments = [
            write_trials("cm", countermeasure, "file attack cm", header="file Attack_Type score")
        ]

    assert main(["evaluate", *arguments, "--by", "attack", "--json"]) == 0

    rows = json.loads(capsys.readouterr().out)
    assert [row["attack"] for row in rows] == [None, "A01", "A02", "A03"]
    for row in rows[1:]:
        subset = countermeasure[countermeasure["attack"].isin(["-", row["attack"]])]
        expected = compute_reference_eer(subset["attack"] == "-", subset["cm"])
        assert row["attack_eer"] == pytest.approx(expected)
        assert (row["n_genuine"], row["n_attack"]) == (50, 50)


def test_det_by_group_shows_eer_of_each_attack(countermeasure):
    scores = wb.read_scores(countermeasure[["file", "attack", "cm"]])
    table = scores.summary(by="attack")[1:]

    legend = wb.plots.det_by_group(scores, "attack").get_legend()

    expected = [f"{row.attack}: EER {row.attack_eer:.1%}" for row in table.itertuples()]
    assert [text.get_text() for text in legend.texts] == expected
    assert table["false_rejection"].isna().all()
