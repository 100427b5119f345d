"""`apply` reads files as training does, pairs systems by name, and rejects a mismatch."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.cli import main

ID_COLUMNS = ["claimed", "probe"]


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def dev_table(make_scores):
    table = make_scores(20, 4).table.drop(columns="person")
    return table.assign(quality=np.repeat(np.random.default_rng(0).random(80), 20))


@pytest.fixture
def eval_table(make_scores, dev_table):
    table = make_scores(20, 4, seed=1).table.drop(columns="person")
    return table.assign(probe="new" + table["probe"], quality=dev_table["quality"])


def write_system(table, system, path, columns=()):
    table[[*ID_COLUMNS, *columns]].assign(score=table[system]).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("rule_name", sorted(wb.fusion.RULES))
def test_apply_matches_direct_call_for_every_rule(dev_table, eval_table, rule_name):
    if rule_name == "noise-resistant":
        dev_table = dev_table.assign(snr_db=np.repeat([np.inf, 0], 800))
    columns = [name for name in ("genuine", "quality", "snr_db") if name in dev_table]
    dev_files = [
        write_system(dev_table, name, f"{name}-dev.csv", columns) for name in ("face", "voice")
    ]
    wb.save(wb.fusion.deploy(wb.read_scores(dev_files), rule_name), "rule.npz")
    rule = wb.load("rule.npz")
    files = [
        write_system(eval_table, name, f"{name}-eval.csv", ["quality"])
        for name in ("voice", "face")
    ]

    fused = rule.apply(files)["fused"]

    table = eval_table.assign(**{f"{name}-dev": eval_table[name] for name in ("face", "voice")})
    table = table.assign(
        **{f"{name}-dev quality": eval_table["quality"] for name in ("face", "voice")}
    )
    np.testing.assert_allclose(fused, rule(wb.Scores(table, ("face-dev", "voice-dev"))), atol=1e-9)


def test_apply_broadcasts_per_probe_scores_as_training_does(dev_table, eval_table):
    def keep_first_of_probe(table):
        return table.assign(cm_score=table["quality"].where(~table.duplicated("probe"))).drop(
            columns="quality"
        )

    rule = wb.fusion.deploy(wb.read_scores(keep_first_of_probe(dev_table), distance=False))
    labelled = keep_first_of_probe(eval_table)

    fused = rule.apply(labelled.drop(columns="genuine"))["fused"]

    np.testing.assert_allclose(fused, rule(wb.read_scores(labelled, distance=False)))


@pytest.mark.parametrize("suffix", ["csv", "parquet", "npz"])
def test_apply_outputs_every_trial_of_any_file(dev_table, eval_table, suffix):
    rule = wb.fusion.deploy(wb.read_scores(dev_table.drop(columns="quality")))
    files = [
        write_system(eval_table[5:], "face", "face.csv"),
        write_system(eval_table[:-3], "voice", "voice.csv"),
    ]

    with pytest.warns(wb.WorkbenchWarning, match="absent, and count as missing"):
        scores = rule.apply(files, out=f"out.{suffix}", decisions=True)

    readers = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "npz": lambda path: pd.DataFrame({**np.load(path)}),
    }
    output = readers[suffix](f"out.{suffix}")
    assert output[ID_COLUMNS].to_numpy().tolist() == [
        *eval_table[ID_COLUMNS][5:].to_numpy().tolist(),
        *eval_table[ID_COLUMNS][:5].to_numpy().tolist(),
    ]
    assert output["score"].dtype == np.float64
    assert output["accepted"].dtype == np.int64
    np.testing.assert_allclose(output["score"], scores["fused"])
    assert np.isfinite(output["score"]).all()


def test_apply_uses_layout_of_first_file_with_a_row_per_trial(dev_table, eval_table):
    rule = wb.fusion.deploy(wb.read_scores(dev_table, systems=["face", "quality"], distance=False))
    eval_table.drop_duplicates("probe")[["probe", "quality"]].to_csv("cm.csv", index=False)

    rule.apply("cm.csv", write_system(eval_table, "face", "face.csv"), out="out.csv")

    assert pd.read_csv("out.csv")[ID_COLUMNS].equals(eval_table[ID_COLUMNS])


def test_apply_names_long_format_rows_fused(dev_table, eval_table):
    eval_table.melt(ID_COLUMNS, ["voice", "face"], "system", "score").to_csv("new.csv", index=False)

    wb.fusion.deploy(wb.read_scores(dev_table.drop(columns="quality"))).apply(
        "new.csv", out="out.csv"
    )

    assert pd.read_csv("out.csv")["system"].tolist() == ["fused"] * len(eval_table)


@pytest.mark.parametrize("dev_names", [["voice-dev", "face-dev"], ["dev/voice", "dev/face"]])
def test_development_files_pair_by_name_in_any_order(dev_table, eval_table, dev_names):
    Path("dev").mkdir()
    dev_table = dev_table.assign(face=5 + 3 * dev_table["face"])
    files = {
        name: write_system(eval_table, name, f"{name}-eval.csv", ["genuine"])
        for name in ("face", "voice")
    }
    dev_files = [
        write_system(dev_table, system, f"{name}.csv", ["genuine"])
        for system, name in zip(("voice", "face"), dev_names, strict=True)
    ]

    scores = wb.read_scores(files, dev=dev_files)

    np.testing.assert_allclose(scores.dev["face"], dev_table["face"])


def test_unrelated_development_names_need_system_names(dev_table, eval_table, capsys):
    files = [
        write_system(eval_table, name, f"{name}.csv", ["genuine"]) for name in ("face", "voice")
    ]
    write_system(dev_table, "voice", "a.csv", ["genuine"])
    write_system(dev_table, "face", "b.csv", ["genuine"])

    assert main(["evaluate", *files, "--dev", "a.csv", "--dev", "b.csv"]) == 1
    assert "(--dev face=FILE --dev voice=FILE)" in capsys.readouterr().err
    assert main(["evaluate", *files, "--dev", "voice=a.csv", "--dev", "face=b.csv", "--json"]) == 0
    threshold = json.loads(capsys.readouterr().out)[0]["eer_threshold"]
    assert threshold == pytest.approx(wb.read_scores(dev_table).det("face").eer_threshold)


def test_files_without_shared_trials_are_not_joined(dev_table, eval_table):
    tables = {"dev": dev_table, "test": eval_table}
    files = [
        write_system(table, system, f"{system}-{name}.csv", ["genuine"])
        for name, table in tables.items()
        for system in ("face", "voice")
    ]

    with pytest.raises(wb.WorkbenchError, match=r"face-test\.csv has no trial in common"):
        wb.read_scores(files)


@pytest.fixture
def cosine_scores():
    """The same trials' raw and S-normalised cosine scores."""
    rng = np.random.default_rng(0)
    vectors = np.repeat(rng.normal(size=(10, 32)), 4, axis=0) + rng.normal(size=(40, 32))
    ids = [f"s{index // 4}/{index}" for index in range(40)]
    first, second = np.triu_indices(40, 1)
    trials = pd.DataFrame({"model": np.take(ids, first), "probe": np.take(ids, second)})
    trials["label"] = first // 4 == second // 4
    options = {"raw": {}, "normalised": {"cohort": rng.normal(size=(80, 32)), "top": 20}}
    return {name: wb.score_trials(vectors, trials, ids=ids, **options[name]) for name in options}


@pytest.mark.parametrize(
    ("fitted_on", "applied_to"), [("raw", "normalised"), ("normalised", "raw")]
)
@pytest.mark.parametrize("is_saved", [True, False])
def test_apply_rejects_other_normalisation(cosine_scores, fitted_on, applied_to, is_saved):
    rule = wb.fusion.deploy(cosine_scores[fitted_on])
    scores = cosine_scores[applied_to]

    with pytest.raises(wb.WorkbenchError, match="S-norm" if is_saved else "normalisation"):
        rule.apply(scores if is_saved else scores.table[["model", "probe", "score"]])


def test_apply_rejects_saved_similarities_for_rule_on_distances(cosine_scores):
    table = cosine_scores["raw"].table[["model", "probe", "genuine"]]
    distances = wb.read_scores(table.assign(score=1 - cosine_scores["raw"]["score"]), distance=True)

    with pytest.raises(wb.WorkbenchError, match="fitted on score as distances"):
        wb.fusion.deploy(distances).apply(cosine_scores["raw"])


def test_apply_rejects_column_named_as_opposite_polarity(dev_table, eval_table):
    rule = wb.fusion.deploy(wb.read_scores(dev_table[["genuine", "face"]]))
    table = eval_table[ID_COLUMNS].assign(distance=eval_table["face"])

    with pytest.raises(wb.WorkbenchError, match="as similarities, but its column is named"):
        rule.apply(table)
    assert len(rule.apply(table, systems=["distance"])) == len(eval_table)


def test_apply_rejects_one_inverted_system(dev_table, eval_table):
    rule = wb.fusion.deploy(wb.read_scores(dev_table.drop(columns="quality")))

    with pytest.raises(wb.WorkbenchError, match="opposite polarity"):
        rule.apply(eval_table.assign(voice=-eval_table["voice"]))


LEAKING_QUALITIES = {
    "row-number": lambda table: table["genuine"].rank(method="first"),
    "sentinel": lambda table: table["quality"].where(table["genuine"], -1),
    "missing": lambda table: table["quality"].where(table["genuine"]),
    "copy": lambda table: table["genuine"] * 0.5,
}


@pytest.mark.parametrize("leak", LEAKING_QUALITIES)
@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.filterwarnings("ignore::workbench.errors.WorkbenchWarning")
def test_leaking_quality_does_not_change_fused_scores(dev_table, leak, is_declared):
    baseline = wb.read_scores(dev_table.drop(columns="quality"))
    table = dev_table.assign(quality=LEAKING_QUALITIES[leak](dev_table))

    scores = wb.read_scores(table, qualities=["quality"] if is_declared else ())

    fused = wb.fusion.fit_logistic(scores)(scores)
    np.testing.assert_allclose(fused, wb.fusion.fit_logistic(baseline)(baseline))


def test_fit_rejects_leaking_quality_requested_by_name(dev_table):
    scores = wb.Scores(
        dev_table.assign(duration=LEAKING_QUALITIES["sentinel"](dev_table)), ("face", "voice")
    )

    with pytest.raises(wb.WorkbenchError, match="duration: this quality reveals"):
        wb.fusion.fit_logistic(scores, qualities=["duration"])


def test_shared_column_name_does_not_pair_different_systems(dev_table, eval_table):
    def write_sc_column(table, system, path):
        table[[*ID_COLUMNS, "genuine"]].assign(sc=table[system]).to_csv(path, index=False)
        return path

    files = [
        write_sc_column(eval_table, "face", "face.csv"),
        write_sc_column(eval_table, "voice", "voice.csv"),
    ]
    dev_files = [
        write_sc_column(dev_table, "face", "face-dev.csv"),
        write_sc_column(dev_table, "voice", "iris-dev.csv"),
    ]

    with pytest.raises(wb.WorkbenchError, match="never paired by order"):
        wb.read_scores(files, dev=dev_files)


def test_rule_saved_by_release_0_2_gives_same_scores():
    stored = wb.load(Path(__file__).parents[1] / "storage/saved/deployed-2.npz")

    fused = stored["rule"].apply(pd.DataFrame(stored["new"]))["fused"]

    np.testing.assert_allclose(fused, stored["fused"])


def test_system_named_score_pairs_with_remaining_file(dev_table, eval_table):
    wb.read_scores(dev_table[[*ID_COLUMNS, "genuine"]].assign(score=dev_table["voice"])).save(
        "voice.csv"
    )
    rule = wb.fusion.deploy(
        wb.read_scores(
            "voice.csv", dev_table[[*ID_COLUMNS, "face"]].assign(label=dev_table["genuine"])
        )
    )
    files = [write_system(eval_table, name, f"{name}-eval.txt") for name in ("face", "voice")]

    np.testing.assert_allclose(rule.apply(files)["score"], eval_table["voice"])


def test_apply_does_not_overwrite_its_input(dev_table, eval_table):
    path = write_system(eval_table, "face", "face.csv")
    expected = Path(path).read_bytes()

    with pytest.raises(wb.WorkbenchError, match="this is an input"):
        wb.fusion.deploy(wb.read_scores(dev_table[["genuine", "face"]])).apply(
            path, out=f"./{path}"
        )
    assert Path(path).read_bytes() == expected


def test_apply_writes_column_named_file_to_npz(dev_table, eval_table):
    rule = wb.fusion.deploy(wb.read_scores(dev_table[["genuine", "face"]]))

    rule.apply(
        eval_table[["claimed", "probe", "face"]].rename(columns={"probe": "file"}), out="out.npz"
    )

    assert np.load("out.npz")["file"].tolist() == eval_table["probe"].tolist()


def test_apply_rejects_only_system_with_another_column_name(dev_table, eval_table):
    rule = wb.fusion.deploy(wb.read_scores(dev_table[["genuine", "voice"]]))

    with pytest.raises(wb.WorkbenchError, match="the rule takes voice, but these files have face"):
        rule.apply(eval_table[[*ID_COLUMNS, "face"]])
