import shutil
from dataclasses import replace

import pytest

import workbench as wb
from tests.recordings import write_audio
from workbench import protocol


@pytest.fixture
def subjects(demo):
    return list(demo.people)[2:14]


@pytest.mark.parametrize(
    "build_protocol",
    [
        pytest.param(lambda samples: protocol.fixed(samples, n_impostors=2), id="fixed"),
        pytest.param(lambda samples: protocol.rotated(samples, n_folds=3), id="rotated"),
        pytest.param(lambda samples: protocol.ntimit(samples, n_enrol=2, n_test=1), id="ntimit"),
        pytest.param(lambda samples: protocol.fixed(samples).with_in_set_claims(), id="in-set"),
        pytest.param(lambda samples: protocol.closed_set(samples).with_enrolment(2), id="limit"),
    ],
)
def test_with_people_rebuilds_protocol_with_its_options(demo, subjects, build_protocol):
    subset = demo.with_protocol(build_protocol(demo.samples)).with_people(subjects)
    assert subset.protocol == build_protocol(subset.samples)


@pytest.mark.parametrize("name", ["custom", "fixed", "rotated"])
def test_with_people_keeps_sample_roles_of_custom_protocol(demo, subjects, name):
    enrolment = tuple(samples[-1] for samples in list(demo.people.values())[:5])
    probes = tuple(samples[0] for samples in demo.people.values())
    fold = protocol.Fold(enrolment, (protocol.Trials("test", 0, probes),))
    custom = replace(protocol.fixed(demo.samples), name=name, folds=(fold,))

    (restricted,) = demo.with_protocol(custom).with_people(subjects).protocol.folds

    assert restricted.enrolment == enrolment[2:]
    assert restricted.trials == (protocol.Trials("test", 0, probes[2:14]),)


def test_with_people_rejects_subset_without_clients(demo, subjects):
    fold = protocol.Fold(demo.samples[:1], (protocol.Trials("test", 0, demo.samples[1:]),))
    with pytest.raises(wb.WorkbenchError, match="no fold of protocol 'custom'"):
        demo.with_protocol(wb.Protocol("custom", (fold,))).with_people(subjects)


def test_repr_reports_counts_modalities_and_protocol(corpus_root):
    summary = repr(wb.load_corpus(corpus_root))
    assert "4 subjects, 12 samples of audio and image, 3 sessions, rotated" in summary
    assert "enrol on session day1; develop on session day2; test on session day10" in summary


def test_repr_omits_development_set_for_two_sessions(corpus_root):
    for subject_directory in corpus_root.iterdir():
        (subject_directory / "day1").rename(subject_directory / "monday")
        (subject_directory / "day2").rename(subject_directory / "friday")
        shutil.rmtree(subject_directory / "day10")
    assert "enrol on session friday; test on session monday" in repr(wb.load_corpus(corpus_root))


def test_repr_reports_too_few_subjects_for_protocol(corpus_root):
    shutil.rmtree(corpus_root / "di")
    assert "requires at least 4 subjects, got 3" in repr(wb.load_corpus(corpus_root))


def test_repr_html_escapes_subject_ids(corpus_root):
    write_audio(corpus_root / "<b>eve/1.wav", 99)
    html = wb.load_corpus(corpus_root)._repr_html_()
    assert "&lt;b&gt;eve" in html
    assert "<b>" not in html
