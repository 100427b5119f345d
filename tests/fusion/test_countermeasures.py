from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from workbench import fusion
from workbench.cli import main


@pytest.fixture(scope="module")
def as_impostors(make_scores):
    return make_scores(10, 4, gaps={"lcnn": 2.0, "aasist": 2.5})


@pytest.fixture(scope="module")
def as_attacks(as_impostors):
    return replace(as_impostors, table=as_impostors.table.assign(attack=~as_impostors.genuine))


def test_compare_treats_attacks_as_the_negative_class(as_impostors, as_attacks):
    rules = ["sum", "logistic", "pav"]
    comparison = fusion.compare(as_attacks, rules)
    expected = fusion.compare(as_impostors, rules).table["eer"]
    np.testing.assert_array_equal(comparison.table["eer"], expected)
    np.testing.assert_array_equal(comparison.scores.summary()["attack_eer"], expected)


def test_divide_splits_countermeasure_trials(as_impostors, as_attacks):
    np.testing.assert_array_equal(
        fusion.divide(as_attacks)["group"], fusion.divide(as_impostors)["group"]
    )


def test_deploy_sets_the_threshold_against_attacks(as_impostors, as_attacks):
    threshold = fusion.deploy(as_attacks, "sum").threshold
    assert threshold == fusion.deploy(as_impostors, "sum").threshold


@pytest.mark.integration
def test_explorer_code_evaluates_against_attacks(as_impostors, as_attacks):
    variables = {}
    exec(wb.explore.fusion(as_attacks, rule="sum").python(), variables)
    expected = wb.metrics.eer(as_impostors.genuine, fusion.fuse(as_impostors, "sum"))
    assert variables["eer"] == expected


@pytest.mark.integration
def test_fuse_command_keeps_the_attack_labels(as_attacks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_attacks.save("cm.csv")
    main(["fuse", "cm.csv", "--rule", "sum", "--metrics", "asvspoof5", "--plot", "det.png"])
    np.testing.assert_array_equal(wb.read_scores("fused.csv").attack, as_attacks.attack)
    assert (tmp_path / "det.png").exists()


@pytest.mark.parametrize("method", ["eer", "eer_interval", "hter"])
def test_scores_method_evaluates_countermeasure_against_attacks(as_impostors, as_attacks, method):
    expected = getattr(fusion.divide(as_impostors), method)("lcnn")
    assert getattr(fusion.divide(as_attacks), method)("lcnn") == expected


def test_difference_evaluates_countermeasures_against_attacks(as_impostors, as_attacks):
    expected = as_impostors.difference("lcnn", "aasist").low
    assert as_attacks.difference("lcnn", "aasist").low == expected


def test_eer_table_evaluates_countermeasures_against_attacks(as_impostors, as_attacks):
    assert as_attacks.eer_table().equals(as_impostors.eer_table())


def test_det_plot_evaluates_countermeasure_against_attacks(as_impostors, as_attacks):
    legends = [wb.plots.det(scores).get_legend() for scores in (as_attacks, as_impostors)]
    assert legends[0].texts[0].get_text() == legends[1].texts[0].get_text()


def test_to_latex_omits_columns_that_need_impostors(as_attacks):
    assert "--" not in wb.to_latex(as_attacks.summary(metrics="asvspoof5"))


@pytest.mark.integration
def test_report_of_countermeasure_has_det_plot(as_attacks, tmp_path):
    table = as_attacks.table.assign(duration=1 + np.arange(len(as_attacks)) % 7)
    scores = replace(as_attacks, table=table, systems=("lcnn",), qualities=("duration",))
    page = wb.report(scores, tmp_path / "report.html").read_text()
    assert 'alt="DET curves' in page
