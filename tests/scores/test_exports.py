import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.scores.evaluation.eer_table import format_eer_table

SPECIAL_NAME = r"[a] $x_1$ & 100% #{b}^~ <|> \input{c} d--e *"


def parse_markdown(table, **options):
    """Return the exported cells of `table` as a DataFrame, indexed by its first column."""
    header, _, *body = (
        line[2:-2].split(" | ") for line in wb.to_markdown(table, **options).splitlines()
    )
    return pd.DataFrame(body, columns=header).set_index(header[0])


def make_rates(**eers_by_system):
    """Return a table like that of `error_rates`, with one EER per system for clean and -8 dB."""
    return pd.DataFrame(
        {"system": system, "snr_db": snr_db, "eer": eer, "eer_low": eer / 2, "eer_high": 2 * eer}
        for system, eers in eers_by_system.items()
        for snr_db, eer in zip([np.inf, -8], eers, strict=True)
    )


@pytest.fixture
def eer_table():
    return format_eer_table(make_rates(voice=[0.02, 0.3], face=[0.1, 0.09]))


@pytest.fixture(scope="module")
def scores(make_scores):
    return wb.fusion.divide(make_scores(gaps={"face": 3.0, "voice": 0.2}))


def test_to_latex_formats_eer_table_with_best_value_of_each_condition_in_bold(eer_table):
    assert wb.to_latex(eer_table).splitlines() == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"& \multicolumn{2}{c}{EER \%} \\",
        r"\cmidrule(l){2-3}",
        r"System & clean & $-$8 dB \\",
        r"\midrule",
        r"voice & \textbf{2.0} & 30.0 \\",
        r"face & 10.0 & \textbf{9.0} \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_export_of_eer_table_applies_intervals_and_decimals(eer_table):
    cells = parse_markdown(eer_table, intervals=True, decimals=2)

    assert cells.index.name == "EER % (95% interval)"
    assert list(cells["clean"]) == ["**2.00** (1.00 to 4.00)", "10.00 (5.00 to 20.00)"]


def test_export_without_bold_marks_no_value(eer_table):
    assert "textbf" not in wb.to_latex(eer_table, bold=False)


def test_export_of_transposed_eer_table_ranks_systems_within_each_row(eer_table):
    cells = parse_markdown(eer_table.T.rename_axis(None))

    assert cells.to_numpy().tolist() == parse_markdown(eer_table).T.to_numpy().tolist()


def test_export_of_edited_eer_table_keeps_labels_intervals_and_added_columns(eer_table):
    edited = eer_table.rename({"face": "Eigenfaces"})[["-8 dB"]].assign(Size=["5M", "1M"])

    cells = parse_markdown(edited, intervals=True)

    assert list(cells.loc["Eigenfaces"]) == ["**9.0** (4.5 to 18.0)", "1M"]


def test_export_ranks_only_remaining_rows_of_eer_table():
    table = format_eer_table(make_rates(a=[0.01, 0.01], b=[0.02, 0.2], c=[0.03, 0.1]))

    assert list(parse_markdown(table.drop("a"))["clean"]) == ["**2.0**", "3.0"]


@pytest.mark.parametrize(
    ("decimals", "expected"), [(1, ["**4.7**", "**4.7**"]), (2, ["**4.71**", "4.74"])]
)
def test_export_ties_values_at_printed_precision(decimals, expected):
    table = format_eer_table(make_rates(a=[0.0471, 0.1], b=[0.0474, 0.2]))

    assert list(parse_markdown(table, decimals=decimals)["clean"]) == expected


def test_export_prints_missing_value_as_dash_and_never_ranks_it():
    table = format_eer_table(make_rates(a=[np.nan, 0.1], b=[0.2, 0.2], c=[0.1, 0.3]))

    assert list(parse_markdown(table)["clean"]) == ["-", "20.0", "**10.0**"]
    assert r"a & -- & \textbf{10.0} (5.0 to 20.0) \\" in wb.to_latex(table, intervals=True)


def test_export_of_single_system_marks_no_value(eer_table):
    assert "**" not in wb.to_markdown(eer_table.loc[["face"]])


@given(st.lists(st.tuples(st.floats(0, 0.5), st.floats(0, 0.5)), min_size=2, max_size=5))
def test_export_of_error_rates_marks_exactly_lowest_printed_values_of_each_condition(eers):
    rates = make_rates(**{f"system{index}": pair for index, pair in enumerate(eers)})

    cells = parse_markdown(rates, intervals=False, decimals=0)["EER %"].to_numpy()

    printed = (100 * rates["eer"]).round()
    is_lowest = printed == printed.groupby(rates["snr_db"]).transform("min")
    assert [cell.startswith("**") for cell in cells] == list(is_lowest)


def test_export_moves_shared_condition_name_out_of_column_headings():
    rates = make_rates(face=[0.1, 0.2]).rename(columns={"snr_db": "n_enrol"}).assign(n_enrol=[1, 3])

    cells = parse_markdown(format_eer_table(rates))

    assert cells.index.name == "EER % by enrolment samples"
    assert list(cells) == ["1", "3"]


def test_export_of_single_condition_eer_table_puts_interval_beside_eer(scores):
    low, high = scores.eer_interval("voice")

    cells = parse_markdown(scores.eer_table())

    assert cells.loc["voice"].to_dict() == {
        "EER": f"{100 * scores.eer('voice'):.1f} ({100 * low:.1f} to {100 * high:.1f})",
        "HTER": f"{100 * scores.hter('voice'):.1f}",
    }


def test_export_of_summary_ranks_metrics_but_not_counts(scores):
    cells = parse_markdown(scores.summary())

    bold_headings = [heading for heading, cell in cells.loc["face"].items() if "**" in cell]
    assert bold_headings == ["EER % (95% interval)", "HTER %", "Min DCF", "Cllr", "Min Cllr"]


def test_export_of_summary_prints_requested_columns_in_order(scores):
    cells = parse_markdown(scores.summary(), columns=["actual_dcf", "fr_at_fa", "eer"])

    assert list(cells) == ["Actual DCF", "FR % at 1% FA", "EER % (95% interval)"]


def test_export_of_summary_gives_costs_one_more_decimal_and_leaves_counts(scores):
    cells = parse_markdown(scores.summary("face"), decimals=3)

    assert cells.loc["face", "Min DCF"] == f"{scores.det('face').min_dcf():.4f}"
    assert cells.loc["face", "Genuine"] == "30"


def test_export_of_preset_marks_highest_tar_and_no_unresolved_one(make_scores):
    summary = make_scores(gaps={"voice": 0.5, "face": 3.0}).summary(metrics="ijb")

    cells = parse_markdown(summary, intervals=False)

    assert [cell.startswith("**") for cell in cells["TAR % at FAR 1e-1"]] == [False, True]
    assert list(cells["TAR % at FAR 1e-6"]) == ["-", "-"]


def test_export_of_preset_marks_highest_accuracy_and_not_its_standard_error(make_scores):
    scores = make_scores(gaps={"voice": 0.5, "face": 4.0})
    scores = replace(scores, table=scores.table.assign(fold=np.arange(len(scores)) // 600))

    cells = parse_markdown(scores.summary(metrics="lfw"), columns=["accuracy", "accuracy_se"])

    is_bold = cells.map(lambda cell: cell.startswith("**"))
    assert is_bold.to_numpy().tolist() == [[False, False], [True, False]]


def test_export_of_summary_subset_omits_absent_interval(scores):
    assert list(parse_markdown(scores.summary()[["system", "eer", "cllr"]])) == ["EER %", "Cllr"]


def test_export_of_difference_prints_points_interval_p_value_and_verdict():
    difference = wb.metrics.Difference(-0.0123, -0.02, -0.005, 0.0004).with_description("a minus b")

    row = wb.to_latex(difference).splitlines()[4]

    assert row == r"a minus b & $-$1.23 ($-$2.00 to $-$0.50) & \textless{}0.001 & lower \\"


def test_export_of_dict_of_differences_labels_rows_with_keys(scores):
    differences = {
        "face": scores.difference("face", "voice"),
        "voice": scores.difference("voice", "face"),
    }

    cells = parse_markdown(differences, intervals=False)

    assert cells["Verdict"].to_dict() == {"face": "lower", "voice": "higher"}
    assert cells.iloc[1, 0] == f"{100 * differences['voice'].value:+.2f}"


@pytest.mark.parametrize(
    ("make_table", "options", "message"),
    [
        (lambda scores: scores, {}, "got Scores"),
        (lambda scores: [], {}, "got list"),
        (lambda scores: [0.1], {}, "difference.*got float"),
        (lambda scores: scores.summary()[:0], {}, "empty"),
        (lambda scores: scores.eer_table(numeric=True), {}, "numeric=False"),
        (lambda scores: pd.concat([scores.eer_table()] * 2), {}, "unique"),
        (wb.Scores.summary, {"columns": ["eer", "auc"]}, "min_dcf.*got 'auc'"),
        (wb.Scores.eer_table, {"columns": ["0 dB"]}, "got '0 dB'"),
        (wb.Scores.eer_table, {"decimals": -1}, "decimals.*got -1"),
    ],
)
def test_export_rejects_invalid_input(scores, make_table, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.to_latex(make_table(scores), **options)


def test_eer_table_numeric_holds_unrounded_rates_of_single_condition(scores):
    table = scores.eer_table(numeric=True)

    expected = [scores.eer("face"), *scores.eer_interval("face"), scores.hter("face")]
    assert list(table) == ["EER", "EER low", "EER high", "HTER"]
    assert list(table.loc["face"]) == pytest.approx(expected)


def test_eer_table_numeric_matches_text_table_in_every_condition(scores):
    trials = scores.table.assign(snr_db=np.resize([np.inf, 8, -8], len(scores)))
    noisy_scores = replace(scores, table=trials)

    table = noisy_scores.eer_table(numeric=True)

    assert table.loc["voice", "-8 dB"] == noisy_scores.where(snr_db=-8).eer("voice")
    assert table.map("{:.1%}".format).to_dict() == noisy_scores.eer_table().to_dict()


@pytest.mark.integration
@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="requires pdflatex with booktabs, and pdftotext",
)
def test_to_latex_compiles_and_prints_special_characters_literally(scores, eer_table, tmp_path):
    named_scores = scores.with_system(SPECIAL_NAME, scores["face"])
    tables = [
        wb.to_latex(eer_table.rename({"face": SPECIAL_NAME}), intervals=True),
        wb.to_latex(eer_table.T),
        wb.to_latex(named_scores.summary(), columns=["eer", "min_dcf"]),
        wb.to_latex(named_scores.difference("voice", SPECIAL_NAME), intervals=False),
    ]
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}\tiny"
    (tmp_path / "tables.tex").write_text("\n\n".join([preamble, *tables, r"\end{document}"]))

    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert result.returncode == 0, result.stdout
    command = ["pdftotext", "-layout", "tables.pdf", "-"]
    text = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert len(re.findall(r"& 100% #\{b\}.*<\|> \\input\{c\} d--e", text)) == 3
