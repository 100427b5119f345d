import stat
from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from workbench.verification import recordings
from workbench.verification.recordings import resolve_name, save_recordings


def create_sample(person, seed=0):
    rng = np.random.default_rng(seed)
    return wb.Sample(
        person=person,
        audio=rng.normal(0, 0.1, 8000),
        rate_hz=16000,
        frames=rng.integers(256, size=(3, 40, 30, 3), dtype=np.uint8),
        fps=5,
    )


@pytest.mark.parametrize("name", ["", "  ", "=1+1", "@a", "-a", "#a", "a\0", "a" * 41, None])
def test_resolve_name_rejects_invalid_name(name):
    with pytest.raises(wb.WorkbenchError, match="name must be"):
        resolve_name(name, [])


def test_resolve_name_returns_known_spelling():
    assert resolve_name(" ALPHA   one ", ["Alpha One"]) == "Alpha One"


def test_save_recordings_round_trips_media(tmp_path):
    sample = create_sample("alpha")

    (loaded,) = wb.load_corpus(save_recordings([sample], tmp_path / "corpus"))

    np.testing.assert_array_equal(loaded.audio(rate_hz=16000), sample.audio(rate_hz=16000))
    np.testing.assert_array_equal(
        loaded.frames(colour=True).images, sample.frames(colour=True).images
    )
    np.testing.assert_allclose(loaded.frames().times_s, sample.frames().times_s)


def test_save_recordings_round_trips_names_and_keeps_them_out_of_paths(tmp_path):
    names = ["a/../../b", 'c,"d";e', "f<b>$g$", "Na", "nan", "None", "NULL", "007", "7", "李 é"]
    samples = [create_sample(name, seed) for seed, name in enumerate(names)]

    directory = save_recordings(samples, tmp_path / "corpus")

    assert set(wb.load_corpus(directory).people) == set(names)
    assert list(tmp_path.iterdir()) == [directory]


def test_save_recordings_writes_single_modality(tmp_path):
    sample = replace(create_sample("alpha"), frame_paths=())

    (loaded,) = wb.load_corpus(save_recordings([sample], tmp_path / "corpus"))

    assert loaded.senses == ("audio",)


def test_save_recordings_grants_access_to_owner_only(tmp_path):
    directory = save_recordings([create_sample("alpha")], tmp_path / "corpus")

    modes = {stat.S_IMODE(path.stat().st_mode) for path in (directory, *directory.rglob("*"))}
    assert modes == {0o700, 0o600}


def test_save_recordings_refuses_existing_directory(tmp_path):
    with pytest.raises(wb.WorkbenchError, match="already exists"):
        save_recordings([create_sample("alpha")], tmp_path)


def test_save_recordings_leaves_nothing_after_failure(tmp_path, monkeypatch):
    def raise_disk_full(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(recordings.Image.Image, "save", raise_disk_full)

    with pytest.raises(wb.WorkbenchError, match="No space left"):
        save_recordings([create_sample("alpha")], tmp_path / "corpus")
    assert list(tmp_path.iterdir()) == []
