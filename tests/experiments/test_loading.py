import shutil

import pandas as pd
import pytest

import workbench as wb
from tests.recordings import write_audio, write_image
from workbench.corpora.media import audio

SAMPLE_IDS = [f"id{subject}/clip/{take}" for subject in range(3) for take in range(3)]
VOXCELEB_LIST = """\
1 id1/clip/0.wav id1/clip/1.wav
0 id1/clip/0.wav id0/clip/1.wav
1 id0/clip/1.wav id0/clip/0.wav
0 id0/clip/1.wav id1/clip/1.wav
"""


@pytest.fixture
def tree(tmp_path):
    for seed, sample_id in enumerate(SAMPLE_IDS):
        write_audio(tmp_path / "wav" / f"{sample_id}.wav", seed)
    return tmp_path / "wav"


@pytest.fixture
def write_list(tmp_path):
    def write(text, name="trials.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def get_rows(corpus, *columns):
    return list(corpus.trial_list.table[list(columns)].itertuples(index=False, name=None))


def test_load_corpus_keeps_list_order_with_corpus_subjects(tree, write_list):
    corpus = wb.load_corpus(tree, trials=write_list(VOXCELEB_LIST))
    assert get_rows(corpus, "claimed", "model", "probe", "person", "genuine") == [
        ("id1", "id1/clip/0", "id1/clip/1", "id1", True),
        ("id1", "id1/clip/0", "id0/clip/1", "id0", False),
        ("id0", "id0/clip/1", "id0/clip/0", "id0", True),
        ("id0", "id0/clip/1", "id1/clip/1", "id1", False),
    ]
    assert "4 trials of 2 models; 2 genuine" in repr(corpus)


def test_load_corpus_opens_only_listed_recordings(tree, write_list, monkeypatch):
    opened_ids = set()
    open_container = audio.open_container

    def record_open(path):
        opened_ids.add(path.relative_to(tree).with_suffix("").as_posix())
        return open_container(path)

    monkeypatch.setattr(audio, "open_container", record_open)
    wb.load_corpus(tree, trials=write_list(VOXCELEB_LIST))
    assert opened_ids == {"id0/clip/0", "id0/clip/1", "id1/clip/0", "id1/clip/1"}


def test_load_corpus_reads_kaldi_list_with_enrolments(tree, write_list):
    trials = write_list("A id0-clip-2 target\nA id1-clip-2 nontarget\nB id1-clip-2 target\n")
    enrolments = write_list("A id0-clip-0 id0-clip-1\nB id1-clip-0\nC id2-clip-0\n", "spk2utt")
    corpus = wb.load_corpus(tree, trials=trials, enrolments=enrolments)
    expected = {"A": ("id0/clip/0", "id0/clip/1"), "B": ("id1/clip/0",)}
    assert corpus.trial_list.enrolments == expected
    assert get_rows(corpus, "claimed") == [("id0",), ("id0",), ("id1",)]


def test_load_corpus_reads_lfw_folds_from_nested_image_directories(tmp_path, write_list):
    for seed in range(30):  # enough numbered images to be taken for the frames of a clip
        write_image(tmp_path / "root" / "lfw" / "Ann_Lee" / f"Ann_Lee_{seed + 1:04}.jpg", seed)
    write_image(tmp_path / "root" / "lfw" / "Bo" / "Bo_0001.jpg", 99)
    pairs = "2\t1\nAnn_Lee\t1\t2\nAnn_Lee\t1\tBo\t1\nAnn_Lee\t3\t4\nBo\t1\tAnn_Lee\t5\n"
    corpus = wb.load_corpus(tmp_path / "root", trials=write_list(pairs))
    assert get_rows(corpus, "genuine", "fold") == [(True, 0), (False, 0), (True, 1), (False, 1)]
    assert list(corpus.people) == ["Ann_Lee", "Bo"]


def test_load_corpus_infers_subjects_of_flat_directory(tmp_path):
    for seed, name in enumerate(["ann_1", "ann_2", "bo_1", "bo_2"]):
        write_audio(tmp_path / f"{name}.wav", seed)
    trials = pd.DataFrame(
        {
            "model": ["ann_1", "ann_1", "bo_1"],
            "probe": ["ann_2", "bo_2", "bo_2"],
            "label": [1, 0, 1],
        }
    )
    corpus = wb.load_corpus(tmp_path, trials=trials)
    assert [sample.person for sample in corpus.samples] == ["ann", "ann", "bo", "bo"]


def test_load_corpus_labels_unlabelled_list_by_subject(tree):
    trials = pd.DataFrame({"model": "id0/clip/0", "probe": ["id0/clip/1", "id2/clip/1"]})
    assert get_rows(wb.load_corpus(tree, trials=trials), "genuine") == [(True,), (False,)]


def test_load_corpus_marks_dev_trials(tree, write_list):
    dev = write_list("1 id2/clip/0.wav id2/clip/1.wav\n0 id2/clip/0.wav id0/clip/2.wav\n", "dev")
    corpus = wb.load_corpus(tree, trials=write_list(VOXCELEB_LIST), dev_trials=dev)
    assert list(corpus.trial_list.table["group"]) == ["dev"] * 2 + ["test"] * 4


def test_load_corpus_rejects_dev_trial_that_reverses_test_trial(tree, write_list):
    dev = write_list("0 id2/clip/0.wav id0/clip/2.wav\n1 id1/clip/1.wav id1/clip/0.wav\n", "dev")
    with pytest.raises(wb.WorkbenchError, match=r"dev, line 2.*also a test trial"):
        wb.load_corpus(tree, trials=write_list(VOXCELEB_LIST), dev_trials=dev)


def test_load_corpus_names_line_of_missing_recording(tree, write_list):
    trials = write_list(VOXCELEB_LIST + "0 id0/clip/1.wav id9/clip/1.wav\n")
    with pytest.raises(wb.WorkbenchError, match=r"line 5: 'id9/clip/1\.wav' is not a sample"):
        wb.load_corpus(tree, trials=trials)


def test_load_corpus_suggests_enrolments_for_subject_models(tree, write_list):
    trials = write_list("A id0/clip/2 target\nA id1/clip/2 nontarget\n")
    with pytest.raises(wb.WorkbenchError, match="enrolments="):
        wb.load_corpus(tree, trials=trials)


def test_load_corpus_rejects_probe_in_its_enrolment(tree, write_list):
    trials = write_list("A id0/clip/2 target\nA id0/clip/1 target\nA id1/clip/2 nontarget\n")
    with pytest.raises(wb.WorkbenchError, match=r"line 2.*in the enrolment"):
        wb.load_corpus(tree, trials=trials, enrolments={"A": ["id0/clip/0", "id0/clip/1"]})


def test_load_corpus_excludes_self_comparison(tree, write_list):
    trials = write_list(VOXCELEB_LIST + "1 id2/clip/1.wav id2/clip/1.wav\n")
    with pytest.warns(wb.WorkbenchWarning, match=r"line 5.*excluded"):
        corpus = wb.load_corpus(tree, trials=trials)
    assert len(corpus.trial_list) == 4


def test_load_corpus_keeps_list_label_that_contradicts_subjects(tree, write_list):
    trials = write_list(VOXCELEB_LIST + "1 id2/clip/1.wav id0/clip/1.wav\n")
    with pytest.warns(wb.WorkbenchWarning, match=r"contradicts.* 1 trials"):
        corpus = wb.load_corpus(tree, trials=trials)
    assert get_rows(corpus, "genuine")[-1] == (True,)


def test_load_corpus_excludes_only_duplicates_that_a_trial_compares(tree, write_list):
    shutil.copy(tree / "id1/clip/0.wav", tree / "id1/clip/1.wav")
    shutil.copy(tree / "id1/clip/0.wav", tree / "id0/clip/0.wav")
    with pytest.warns(wb.WorkbenchWarning, match="duplicate of id1/clip/0"):
        corpus = wb.load_corpus(tree, trials=write_list(VOXCELEB_LIST))
    assert [sample.id for sample in corpus.samples if not sample.senses] == ["id1/clip/1"]


def test_load_corpus_applies_columns_to_list_beside_manifest(demo):
    trials = pd.DataFrame({"a": demo[0].id, "b": [demo[1].id, demo[-1].id], "y": [1, 0]})
    corpus = wb.load_corpus("demo", trials=trials, columns={"model": "a", "probe": "b"})
    assert len(corpus) == 3


@pytest.mark.parametrize(
    "options", [{"dev_trials": "x"}, {"enrolments": {}}, {"trials": "x", "protocol": "fixed"}]
)
def test_load_corpus_rejects_inconsistent_options(options):
    with pytest.raises(wb.WorkbenchError, match="trials"):
        wb.load_corpus("demo", **options)


def test_with_people_keeps_trials_between_those_subjects(tree, write_list):
    corpus = wb.load_corpus(tree, trials=write_list(VOXCELEB_LIST)).with_people(["id0"])
    assert get_rows(corpus, "model", "probe") == [("id0/clip/1", "id0/clip/0")]
