"""Scores from embeddings and trial lists equal those of a direct NumPy computation."""

import pickle
import struct
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from tests.scores import embedding_data
from workbench.cli import main

RNG = np.random.default_rng(0)
IDS = [f"id1000{subject}/clip/{sample}" for subject in range(6) for sample in range(4)]
VECTORS = (np.repeat(RNG.normal(size=(6, 8)), 4, 0) + 0.5 * RNG.normal(size=(24, 8))).astype("f4")
COHORT = RNG.normal(size=(40, 8))
PAIRS = [(model, probe) for model in range(0, 24, 4) for probe in range(24) if probe % 4]
IS_GENUINE = np.array([model // 4 == probe // 4 for model, probe in PAIRS])
EMBEDDINGS = pd.DataFrame(VECTORS, IDS)


def compute_cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def compute_s_norm(model, probe, top):
    z_scores = []
    for vector in (model, probe):
        top_scores = np.sort([compute_cosine(vector, member) for member in COHORT])[-top:]
        z_scores.append((compute_cosine(model, probe) - top_scores.mean()) / top_scores.std())
    return np.mean(z_scores)


COSINE_SCORES = np.array([compute_cosine(VECTORS[model], VECTORS[probe]) for model, probe in PAIRS])


@pytest.fixture(autouse=True)
def write_trial_list(working_directory):
    lines = [
        f"{int(is_genuine)} {IDS[model]}.wav {IDS[probe]}.wav\n"
        for is_genuine, (model, probe) in zip(IS_GENUINE, PAIRS, strict=True)
    ]
    Path("trials.txt").write_text("".join(lines))


def write_npz_per_id():
    np.savez("e.npz", **dict(zip(IDS, VECTORS, strict=True)))


def write_npy_and_id_list():
    np.save("e.npy", VECTORS)
    Path("ids.txt").write_text("\n".join(IDS))


def write_npy_directory():
    for sample_id, vector in zip(IDS, VECTORS, strict=True):
        Path("e", sample_id).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"e/{sample_id}.npy", vector[None])


def write_indexed_csv():
    EMBEDDINGS.reset_index(names="utt").assign(speaker=7).to_csv("e.csv")


def write_parquet():
    pd.DataFrame({"id": IDS, "v": list(VECTORS)}).to_parquet("e.parquet")


def write_binary_ark(dtype="<f4"):
    """Write e.ark, and an e.scp that lists its entries in reverse order."""
    type_code = {"<f4": b"F", "<f8": b"D"}[dtype]
    scp_lines = []
    archive = b""
    for sample_id, vector in zip(IDS, VECTORS, strict=True):
        key = sample_id.replace("/", "-")
        archive += f"{key} ".encode()
        scp_lines.append(f"{key} e.ark:{len(archive)}\n")
        archive += b"\0B%bV \4%b" % (type_code, struct.pack("<i", 8))
        archive += vector.astype(dtype).tobytes()
    Path("e.ark").write_bytes(archive)
    Path("e.scp").write_text("".join(scp_lines[::-1]))


def write_text_ark():
    lines = [
        f"{sample_id}  [ {' '.join(map(str, vector))} ]\n"
        for sample_id, vector in zip(IDS, VECTORS, strict=True)
    ]
    Path("e.txt").write_text("".join(lines))


@pytest.mark.parametrize(
    ("arguments", "write_embeddings"),
    [
        pytest.param(["e.npz"], write_npz_per_id, id="npz-array-per-id"),
        pytest.param(
            ["e.npz"], partial(np.savez, "e.npz", ids=IDS, embeddings=VECTORS), id="npz-matrix"
        ),
        pytest.param(["e.npy", "--ids", "ids.txt"], write_npy_and_id_list, id="npy"),
        pytest.param(["e"], write_npy_directory, id="npy-directory"),
        pytest.param(["e.csv"], partial(EMBEDDINGS.to_csv, "e.csv"), id="csv"),
        pytest.param(
            ["e.csv"],
            partial(EMBEDDINGS.to_csv, "e.csv", header=False, sep=";", decimal=","),
            id="headerless-csv",
        ),
        pytest.param(["e.csv"], write_indexed_csv, id="indexed-csv"),
        pytest.param(["e.parquet"], write_parquet, id="parquet"),
        pytest.param(["e.ark"], partial(write_binary_ark, "<f8"), id="binary-ark"),
        pytest.param(["e.scp"], write_binary_ark, id="scp"),
        pytest.param(["e.txt"], write_text_ark, id="text-ark"),
    ],
)
def test_score_command_computes_cosines_from_each_format(arguments, write_embeddings):
    write_embeddings()

    assert main(["score", *arguments, "--trials", "trials.txt", "--out", "s.csv"]) == 0

    scores = wb.read_scores("s.csv")
    np.testing.assert_allclose(scores["score"], COSINE_SCORES, atol=1e-6)
    assert scores.count_genuine_trials_and_subjects() == (18, 6)


@given(st.integers(2, 60))
def test_score_trials_matches_reference_adaptive_s_norm(top):
    pairs = PAIRS[::9]
    trial_list = pd.DataFrame(
        [(IDS[model], IDS[probe]) for model, probe in pairs], columns=["enrol", "test"]
    )

    scores = wb.score_trials(EMBEDDINGS, trial_list, cohort=COHORT, top=top)

    expected = [compute_s_norm(VECTORS[model], VECTORS[probe], top) for model, probe in pairs]
    np.testing.assert_allclose(scores["score"], expected, rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize(
    "template", ["ann {0} {1}", "model,utt\nann,{0}\nann,{1}", "ann {0},{1}\n"]
)
def test_score_command_uses_mean_direction_of_enrolment_samples(template):
    write_npz_per_id()
    Path("enrol").write_text(template.format(*IDS))
    Path("list").write_text("".join(f"ann {probe} {int(probe in IDS[:4])}\n" for probe in IDS[2:]))
    np.save("cohort.npy", COHORT)
    inputs = ["e.npz", "--trials", "list", "--enrol", "enrol", "--cohort", "cohort.npy"]

    assert main(["score", *inputs, "--top", "10", "--out", "s.txt"]) == 0

    model = sum(vector / np.linalg.norm(vector) for vector in VECTORS[:2])
    expected = [compute_s_norm(model, probe, top=10) for probe in VECTORS[2:]]
    output = pd.read_csv("s.txt", sep=" ", header=None)
    assert list(output[1]) == IDS[2:]
    np.testing.assert_allclose(output[2], expected, atol=1e-4)


def test_score_trials_resolves_lfw_pairs_to_image_files():
    embeddings = {
        f"lfw/P_{subject}/P_{subject}_{number:04}.jpg": VECTORS[4 * subject + number]
        for subject in range(3)
        for number in (1, 2)
    }
    Path("pairs.txt").write_text("1\t2\nP_0\t1\t2\nP_1\t1\t2\nP_0\t1\tP_2\t2\nP_1\t2\tP_0\t1\n")

    scores = wb.score_trials(embeddings, "pairs.txt")

    assert list(scores.genuine) == [True, True, False, False]
    assert scores["score"][3] == pytest.approx(compute_cosine(VECTORS[6], VECTORS[1]), abs=1e-6)


def test_score_trials_warns_and_returns_nan_for_missing_embedding():
    with pytest.warns(wb.WorkbenchWarning, match=f"line 2: '{IDS[2]}.wav' has no embedding"):
        scores = wb.score_trials(EMBEDDINGS.drop(IDS[2]), "trials.txt", cohort=COHORT)

    assert np.isnan(scores["score"]).sum() == 6


def test_score_command_prints_column_roles(capsys):
    frame = embedding_data.DIMENSIONS.add_prefix("emb_")
    frame.assign(path=embedding_data.IDS, det_score=0.5).to_csv("e.csv", index=False)
    embedding_data.PAIRS.replace(r"\.jpg", "", regex=True).to_csv("pairs.csv", index=False)

    assert main(["score", "e.csv", "--trials", "pairs.csv", "--out", "s.txt"]) == 0

    assert capsys.readouterr().out.splitlines()[:10] == [
        "e.csv",
        "  emb_0 to emb_15 (16 columns): embedding dimensions",
        "  path: embedding id",
        "  det_score: ignored",
        "  12 embeddings of 16 dimensions",
        "pairs.csv",
        "  file_x: enrolment id",
        "  file_y: probe id",
        "",
        "pairs.csv: ids are matched ignoring file suffixes: 's0/0' is 's0/0.jpg'",
    ]


class UnpicklingDetector:
    """An object that creates the file ``executed`` if it is unpickled."""

    def __reduce__(self):
        return Path("executed").touch, ()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pipe.scp"], "line 1: this is a command"),
        (["pickle.ark"], "a pickle"),
        (["pickle.npy"], "a pickle"),
        (["pickle.npz"], "a pickle"),
        (["truncated.ark"], "corrupt or truncated"),
        (["no-ids.npy"], "--ids"),
        (["e.npz", "--cohort", "e.npz"], "of the trial embeddings"),
        (["e.npz", "--cohort", "no-ids.npy"], "has 3 dimensions"),
        (["e.npz", "--top", "5"], "--cohort"),
        (["other-ids.npz"], "has no embedding"),
        (["e.npz", "--enrol", "pipe.scp"], "pipe.scp: no sample is listed for the model"),
    ],
)
def test_score_command_rejects_invalid_input_without_executing_it(arguments, message, capsys):
    write_npz_per_id()
    Path("pipe.scp").write_text("a touch executed |\n")
    Path("pickle.ark").write_bytes(b"a PKL" + pickle.dumps(UnpicklingDetector()))
    np.save("pickle.npy", np.array([UnpicklingDetector()]))
    np.savez("pickle.npz", a=np.array([UnpicklingDetector()]))
    write_binary_ark()
    Path("truncated.ark").write_bytes(Path("e.ark").read_bytes()[:-4])
    np.save("no-ids.npy", COHORT[:, :3])
    np.savez("other-ids.npz", a=[1, 2], b=[2, 1])

    assert main(["score", *arguments, "--trials", "trials.txt", "--out", "s.csv"]) == 1

    (error_line,) = capsys.readouterr().err.splitlines()
    assert message in error_line
    assert not Path("executed").exists()
    assert not Path("s.csv").exists()
