import os
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import workbench as wb
from workbench import WorkbenchError
from workbench.cli import main
from workbench.plots import style
from workbench.scores.evaluation.exports import save_table
from workbench.utils.files import atomic_write, make_temporary_name

requires_posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes, links or limits")


def test_atomic_write_preserves_target_and_removes_temporary_file_on_failure(tmp_path):
    target = tmp_path / "scores.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(target) as temporary_path:
        temporary_path.write_text("partial")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_atomic_write_names_unwritable_path(tmp_path):
    (tmp_path / "file").touch()
    with (
        pytest.raises(WorkbenchError, match=r"a\.csv: cannot write"),
        atomic_write(tmp_path / "file/a.csv"),
    ):
        pass


def write_text(path, text="new", **options):
    with atomic_write(path, **options) as temporary_path:
        temporary_path.write_text(text)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


@requires_posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o755])
@pytest.mark.parametrize("private", [False, True])
def test_atomic_write_preserves_existing_mode(tmp_path, default_umask, mode, private):
    path = tmp_path / "a.csv"
    path.touch()
    path.chmod(mode)
    with atomic_write(path, private=private) as temporary_path:
        assert get_mode(temporary_path) == 0o600
    assert get_mode(path) == mode


@requires_posix
def test_new_file_follows_umask_except_for_saved_model(tmp_path, default_umask):
    write_text(tmp_path / "a.csv")
    wb.save({"template": np.ones(3)}, tmp_path / "model.npz")
    assert get_mode(tmp_path / "a.csv") == 0o644
    assert get_mode(tmp_path / "model.npz") == 0o600


@requires_posix
def test_atomic_write_rejects_read_only_file(tmp_path):
    if os.geteuid() == 0:
        pytest.skip("root may write any file")
    path = tmp_path / "a.csv"
    write_text(path, "old")
    path.chmod(0o444)
    with pytest.raises(WorkbenchError, match="cannot write: Permission denied"):
        write_text(path)
    assert path.read_text() == "old"


@requires_posix
@pytest.mark.parametrize("target_exists", [True, False])
def test_save_follows_symbolic_link_and_uses_its_suffix(tmp_path, make_scores, target_exists):
    link = tmp_path / "latest.csv.gz"
    target = tmp_path / "store" / "blob"
    if target_exists:
        write_text(target, "old")
    link.symlink_to("store/blob")
    make_scores().save(link)
    assert link.is_symlink()
    assert target.read_bytes().startswith(b"\x1f\x8b")


@requires_posix
def test_atomic_write_rejects_symbolic_link_loop(tmp_path):
    (tmp_path / "a.csv").symlink_to("a.csv")
    with pytest.raises(WorkbenchError, match=r"a\.csv: cannot write"):
        write_text(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").is_symlink()


@requires_posix
def test_atomic_write_writes_to_pipe_without_replacing_it(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with ThreadPoolExecutor(1) as executor:
        received = executor.submit(pipe.read_text)
        write_text(pipe)
    assert received.result() == "new"
    assert pipe.is_fifo()


def test_atomic_write_removes_only_stale_temporary_files(tmp_path):
    stale_file, stale_directory, recent_file = (tmp_path / make_temporary_name() for _ in range(3))
    unrelated_file = tmp_path / ".workbench-notes"
    stale_directory.mkdir()
    for path in stale_file, recent_file, unrelated_file:
        path.touch()
    for path in stale_file, stale_directory, unrelated_file:
        os.utime(path, (time.time() - 7200,) * 2)
    write_text(tmp_path / "a.csv")
    assert set(tmp_path.iterdir()) == {tmp_path / "a.csv", recent_file, unrelated_file}


@contextmanager
def limit_file_size(byte_count):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def apply_rule(scores, path):
    wb.fusion.deploy(scores).apply(scores.table[["claimed", "probe", "face", "voice"]], out=path)


def save_figure(scores, path):
    figure = style.create_figure((2, 2))
    figure.add_subplot().plot(scores["face"])
    style.save_figure(figure, path)


WRITERS = [
    *((apply_rule, suffix) for suffix in ("npy", "npz", "txt", "gz", "parquet")),
    *((wb.Scores.save, suffix) for suffix in ("csv", "csv.gz", "parquet")),
    *((save_figure, suffix) for suffix in ("png", "pdf", "svg")),
    (lambda scores, path: wb.save(scores["face"], path), "npz"),
    (lambda scores, path: save_table(scores.summary(), path), "md"),
]


@requires_posix
@pytest.mark.parametrize(("write", "suffix"), WRITERS)
def test_truncated_write_raises_and_preserves_existing_file(tmp_path, make_scores, write, suffix):
    scores = make_scores(10)
    path = tmp_path / f"out.{suffix}"
    write(scores, path)
    byte_count = path.stat().st_size
    path.write_text("old")
    with pytest.raises(WorkbenchError, match="cannot write"), limit_file_size(byte_count - 20):
        write(scores, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@requires_posix
@pytest.mark.parametrize(
    "command",
    [
        "fuse a.csv --out=~/a.csv",
        "fuse face=~/a.csv --out missing/../a.csv",
        "fuse a.csv --out symbolic.csv",
        "fuse a.csv --out hard.csv",
        "measure --corpus a.csv --out=~/a.csv",
        "measure --corpus . --out manifest.csv",
        "score a.scp --trials a.csv --out a.ark",
    ],
)
def test_command_rejects_output_path_that_is_an_input(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("a.csv", "manifest.csv", "a.scp", "a.ark"):
        (tmp_path / name).write_text("input")
    (tmp_path / "symbolic.csv").symlink_to("a.csv")
    (tmp_path / "hard.csv").hardlink_to("a.csv")
    assert main(command.split()) == 1
    assert "this is an input; choose another --out" in capsys.readouterr().err
