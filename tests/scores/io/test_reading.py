"""`read_scores` reads the files that common programs write, and rejects invalid ones."""

import csv
from pathlib import Path

import pandas as pd
import pytest

import workbench as wb
from tests.scores.helpers import (
    assert_has_scores,
    write_trials,
)

BOB_4_TEXT = "a a x 2\na b y 1\n"


@pytest.mark.parametrize(
    ("columns", "header", "separator"),
    [
        ("signed_label face", False, " "),
        ("face binary_label", False, ","),
        ("claimed person probe face", False, " "),
        ("claimed constant person probe face", False, " "),
        ("claimed probe face text_label", False, " "),
        ("claimed probe binary_label face", False, "\t"),
        ("person claimed face", "probe_subject_id bio_ref_subject_id score", ","),
        ("genuine face", "Label SCORE", ";"),
        ("text_label binary_label face", "Key row LLR", "\t"),
        ("text_label face", "ok value", ","),
    ],
)
@pytest.mark.parametrize("title", ["", "\ufeffScores from the lab\n\n"])
def test_read_scores_reads_labelled_file(trials, columns, header, separator, title):
    decimal_mark = "." if separator == "," else ","
    path = Path(
        write_trials("s.txt", trials, columns, header=header, sep=separator, decimal=decimal_mark)
    )
    path.write_text(title + path.read_text(), newline="\r\n")

    assert_has_scores(wb.read_scores(path.absolute()), trials, s="face")


@pytest.mark.parametrize(
    ("file_name", "write_frame"),
    [(None, None), ("s.parquet", pd.DataFrame.to_parquet), ("s.csv.gz", pd.DataFrame.to_csv)],
    ids=["dataframe", "parquet", "gzipped-csv"],
)
def test_read_scores_reads_wide_table_with_qualities_and_conditions(trials, file_name, write_frame):
    frame = trials[["claimed", "person", "probe", "face", "voice"]].assign(
        face_quality=0.5, Condition=["day", "night"] * 64, Set=["Dev"] * 64 + ["eval"] * 64, age=30
    )
    if file_name:
        write_frame(frame, file_name)

    scores = wb.read_scores(file_name or frame)

    assert_has_scores(scores, trials[64:], face="face", voice="voice")
    assert scores.qualities == ("face_quality",)
    assert scores.condition_columns == ["condition"]


def test_read_scores_splits_long_table_by_system(trials):
    frame = trials.melt(
        ["claimed", "probe", "genuine"], ["face", "voice"], var_name="system", value_name="score"
    )

    assert_has_scores(wb.read_scores(frame), trials, face="face", voice="voice")


def test_read_scores_applies_columns_and_qualities_options(trials):
    frame = trials[["claimed", "person", "face", "voice"]].rename(columns={"claimed": "who"})

    scores = wb.read_scores(frame, columns={"claimed": "who"}, qualities="voice")

    assert_has_scores(scores, trials, face="face")


@pytest.mark.parametrize("load_scores", [wb.load_scores, wb.load_degraded_scores])
def test_read_scores_infers_roles_of_bundled_table(load_scores):
    expected = load_scores()

    actual = wb.read_scores(expected.table)

    assert actual.systems == expected.systems
    assert actual.qualities == expected.qualities
    assert actual.condition_columns == expected.condition_columns
    assert actual.hter("speech") == expected.hter("speech")


@pytest.mark.parametrize(
    ("file_texts", "message"),
    [
        (["0.1\n0.2\n"], "a single column of scores has no labels"),
        (["1 0.5\n-1 0.1\n", "1 0.4\n-1 0.2\n"], "never joined by row order"),
        ([BOB_4_TEXT, "a a x 2\na b y 1\na b y 0\n"], "1, line 3: the trial .* is repeated"),
        ([BOB_4_TEXT, "c c x 2\nc d y 1\n"], "no trial in common"),
        ([BOB_4_TEXT, "a x 2 nontarget\na y 1 target\n"], "1, line 1: .* opposite label"),
        (
            ["label,score\n1,2\n0,1\nmaybe,3\n"],
            "line 4: 'maybe' in label is not a recognised label",
        ),
        (["label,score\n1,2\n0,1\n-1,3\n"], "both 0 and -1"),
        (
            ["claimed,person,label,score\na,a,1,2\na,b,1,1\n"],
            "line 3: the probe's subject is b and the claimed subject a",
        ),
        (["claimed,person,score\na,a,2\n,b,1\n"], "line 3: claimed is empty"),
        (["label,set,score\n1,dev,2\n0,spare,1\n"], "line 3: 'spare' in set"),
        (["label,score\n1,2\n1,1\n"], "no impostor scores"),
        (["label,name\n1,a\n0,b\n"], "no column is recognised as scores"),
        (["label,score\n1,0,5\n0,0,1\n"], "line 1: the header has 2 names"),
        (["1 29 0.5\n0 4 0.1\n"], "its 3 columns .* match no format"),
        (["label,x,x\n1,1,1\n0,0,0\n"], "two columns are named"),
        (["a a x oops\n" + BOB_4_TEXT * 3], "line 1: 'oops'"),
    ],
)
def test_read_scores_rejects_invalid_files(tmp_path, file_texts, message):
    for index, text in enumerate(file_texts):
        (tmp_path / str(index)).write_text(text)

    with pytest.raises(wb.WorkbenchError, match=message):
        wb.read_scores(*sorted(tmp_path.iterdir()))


@pytest.mark.parametrize(
    "text",
    [
        ",ANN,BOB,\nann,4,1,\nbob,2,3,\n",
        "claimed;person;score\nAnn;ann;4\nBob;ann;1\nAnn;bob;2\nBob;bob;3\n",
        "1,4,\n0,1,\n0,2,\n1,3,\n",
    ],
)
def test_read_scores_ignores_letter_case_and_trailing_separators(tmp_path, text):
    (tmp_path / "s.csv").write_text(text)

    curve = wb.read_scores(tmp_path / "s.csv").det("s")

    assert curve.genuine.tolist() == [3, 4]
    assert curve.impostor.tolist() == [1, 2]
    assert curve.n_missing == 0


@pytest.mark.parametrize(
    "cell_format",
    [
        "tensor({:.4f})",
        "tensor([{:.4f}], device='cuda:0', grad_fn=<SumBackward0>)",
        "tensor({:.4f}, dtype=torch.float64)",
        "np.float32({:.4f})",
        "array([{:.4f}], dtype=float32)",
        "[[{:.4f}]]",
        "{:.2%}",
    ],
)
@pytest.mark.parametrize("has_header", [True, False])
def test_read_scores_parses_tensor_array_and_percent_notation(trials, cell_format, has_header):
    trials = trials.assign(face=trials["face"].map("{:.4f}".format).astype(float))
    formatted = trials.assign(
        face=trials["face"].map(cell_format.format), label=trials["binary_label"].map("[{}]".format)
    )
    write_trials("s.csv", formatted, "label face", header=has_header, sep=",")

    assert_has_scores(wb.read_scores(face="s.csv"), trials, face="face")


def test_read_scores_recognises_numbered_pandas_header(trials):
    pd.DataFrame({0: trials["binary_label"], 1: trials["face"]}).to_csv("s.csv", index=False)

    assert_has_scores(wb.read_scores("s.csv"), trials, s="face")


@pytest.mark.parametrize("separator", [" ", "\t", ","])
@pytest.mark.parametrize(
    "columns", [["claimed", "person", "probe", "face", "voice"], ["face", "voice", "label"]]
)
def test_read_scores_reads_r_write_table_output(trials, separator, columns):
    trials = trials.assign(label=trials["binary_label"], probe=trials["probe"] + " b")
    frame = trials[columns].set_axis(map(str, range(1, len(trials) + 1)))
    frame.to_csv("r.txt", sep=separator, index_label=False, quoting=csv.QUOTE_NONNUMERIC)

    assert_has_scores(wb.read_scores("r.txt"), trials, face="face", voice="voice")


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_read_scores_accepts_index_column_named_hash(trials, separator):
    frame = trials[["face", "voice"]].assign(label=trials["binary_label"])
    frame.to_csv("s", sep=separator, index_label="#")

    assert_has_scores(wb.read_scores("s"), trials, face="face", voice="voice")


@pytest.mark.parametrize("separator", ["\t", ","])
def test_read_scores_preserves_rows_between_unbalanced_quotes(trials, separator):
    notes = {3: '"wait', 9: 'done"'}
    rows = [("label", "score", "note")]
    rows += [
        (row.binary_label, row.face, notes.get(row.Index, "fine")) for row in trials.itertuples()
    ]
    Path("s").write_text("\n".join(separator.join(map(str, row)) for row in rows))

    assert_has_scores(wb.read_scores("s"), trials, s="face")


@pytest.mark.parametrize("has_header", [True, False])
def test_read_scores_reads_spreadsheet_with_title_and_notes(trials, has_header):
    frame = trials[["claimed", "person", "probe", "face"]].round(9)
    with pd.ExcelWriter("s.xlsx") as writer:
        frame.to_excel(writer, header=has_header, index=False, startrow=2, startcol=1)
        writer.sheets["Sheet1"].write(0, 1, "Scores of the second run")
        writer.book.add_worksheet("Read me").write(0, 0, "Measured in May")

    assert_has_scores(wb.read_scores(face="s.xlsx"), trials.round(9), face="face")


def test_read_scores_spreadsheet_error_reports_row_or_sheets(trials):
    frame = trials[["genuine", "face"]].astype(object)
    frame.loc[4, "face"] = "high"
    frame.to_excel("s.xlsx", index=False)
    with pd.ExcelWriter("two.xlsx") as writer:
        for name in ("dev", "test"):
            frame.to_excel(writer, sheet_name=name)
    Path("corrupt.xlsx").write_bytes(Path("s.xlsx").read_bytes()[:900])

    with pytest.raises(wb.WorkbenchError, match=r"s\.xlsx, row 6: 'high' in face"):
        wb.read_scores("s.xlsx")
    with pytest.raises(wb.WorkbenchError, match=r"one sheet with a table, found 2 \(dev, test\)"):
        wb.read_scores("two.xlsx")
    with pytest.raises(wb.WorkbenchError, match="cannot read it as a spreadsheet"):
        wb.read_scores("corrupt.xlsx")
