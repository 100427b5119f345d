import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb

# For each subject, the sample count of each session.
SESSION_SIZES = st.lists(
    st.lists(st.integers(1, 5), min_size=1, max_size=3), min_size=1, max_size=5
)


def make_unimodal_corpus(name, session_sizes_by_subject, **media_paths):
    samples = tuple(
        wb.Sample(
            f"{name}{subject}/{session}/{take}", f"{name}{subject}", str(session), **media_paths
        )
        for subject, session_sizes in enumerate(session_sizes_by_subject)
        for session, sample_count in enumerate(session_sizes)
        for take in range(sample_count)
    )
    return wb.Corpus(name, samples)


@given(SESSION_SIZES, SESSION_SIZES)
def test_pair_corpora_uses_each_sample_once_and_preserves_sessions(speech_sizes, face_sizes):
    speech = make_unimodal_corpus("v", speech_sizes, audio_path="a.wav")
    faces = make_unimodal_corpus("f", face_sizes, frame_paths=("a.png",))

    paired = wb.pair_corpora(speech=speech, faces=faces)

    assert paired.label == "v+f (virtual people)"
    assert len(paired.people) == min(len(speech_sizes), len(face_sizes))
    for index, corpus in enumerate((speech, faces)):
        sources = [corpus[sample.id.split("+")[index]] for sample in paired.samples]
        assert len(set(sources)) == len(paired)
        assert len({source.person for source in sources}) == len(paired.people)
        for sample, source in zip(paired.samples, sources, strict=True):
            source_sessions = {sibling.session for sibling in corpus.people[source.person]}
            if len(source_sessions) > 1:
                assert sample.session == source.session


def test_pair_corpora_rejects_corpus_without_required_modality():
    faces = make_unimodal_corpus("f", [[2]], frame_paths=("a.png",))
    with pytest.raises(wb.WorkbenchError, match="corpus f has no audio samples"):
        wb.pair_corpora(speech=faces, faces=faces)


def test_load_corpus_pairs_files_with_different_stems_within_session(corpus_root):
    for path in corpus_root.rglob("take.PNG"):
        path.rename(path.with_name("IMG_0001.png"))

    corpus = wb.load_corpus(corpus_root)

    assert len(corpus) == 12
    audio_directories = [sample.audio_path.parent for sample in corpus.samples]
    assert [sample.frame_paths[0].parent for sample in corpus.samples] == audio_directories
    assert "12 were paired in order" in repr(corpus)
