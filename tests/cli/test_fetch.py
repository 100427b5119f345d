"""``workbench fetch``. Every request goes to a mock HTTP server on loopback."""

import hashlib
import io
import json
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from shutil import which
from types import SimpleNamespace

import pytest

import workbench as wb
from tests.recordings import write_audio, write_image
from workbench.cli import main
from workbench.corpora import download

RECORD_PATH = "/api/records/158963"
ARCHIVE_PATH = "/records/158963/files/{}.zip?download=1"
SUBJECTS = ["faaa0", "fbbb0", "fccc0", "mddd0", "meee0"]
RETRY_COUNT = 4
TRUNCATED_RESPONSE = object()  # the body is shorter than its Content-Length


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Start a server whose `responses` map a URL path to a sequence, of which the last repeats.

    A response is a body, a status code or `TRUNCATED_RESPONSE`.
    """
    responses = {}
    requested_paths = []

    class RequestHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            queue = responses.get(self.path, [404])
            if not self.headers["User-Agent"].startswith("voice-face-workbench/"):
                queue = [403]  # as Zenodo responds to the default User-Agent
            response = queue.pop(0) if len(queue) > 1 else queue[0]
            body = response if isinstance(response, bytes) else b""
            content_length = 100 if response is TRUNCATED_RESPONSE else len(body)
            self.send_response(response if isinstance(response, int) else 200)
            self.send_header("Content-Length", str(content_length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY_COUNT", RETRY_COUNT)
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    output_directory = tmp_path / "output"
    with HTTPServer(("127.0.0.1", 0), RequestHandler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=(0.01,), daemon=True).start()
        mirror = f"http://127.0.0.1:{http_server.server_port}"

        def run_fetch(*arguments):
            return main(["fetch", *arguments, "--out", str(output_directory), "--mirror", mirror])

        yield SimpleNamespace(
            responses=responses,
            requested_paths=requested_paths,
            run_fetch=run_fetch,
            output_directory=output_directory,
        )
        http_server.shutdown()


def create_zip(contents_by_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in contents_by_name.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def serve_zenodo_record(server, archives_by_subject):
    entries = []
    for subject, archive in archives_by_subject.items():
        checksum = f"md5:{hashlib.md5(archive).hexdigest()}"
        entries.append({"key": f"{subject}.zip", "checksum": checksum})
        server.responses[ARCHIVE_PATH.format(subject)] = [archive]
    server.responses[RECORD_PATH] = [json.dumps({"files": entries}).encode()]


@pytest.fixture
def zenodo(server, tmp_path):
    """Serve a VidTIMIT record with one recording for each of `SUBJECTS`."""
    archives_by_subject = {}
    for seed, subject in enumerate(SUBJECTS):
        content = write_audio(tmp_path / "a.wav", seed).read_bytes()
        archives_by_subject[subject] = create_zip({f"{subject}/audio/sa1.wav": content})
    serve_zenodo_record(server, archives_by_subject)
    return server


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


def test_fetch_prints_licence_then_downloads_requested_subject_count(zenodo, capsys):
    assert zenodo.run_fetch("vidtimit", "--people", "2") == 0
    assert list_file_names(zenodo.output_directory) == ["faaa0", "mddd0"]
    stdout = capsys.readouterr().out
    assert stdout.index("CC BY-NC-ND") < stdout.index("faaa0 (1 of 2)")


def test_fetch_resumes_without_modifying_existing_subjects(zenodo):
    assert zenodo.run_fetch("vidtimit", "--people", "2") == 0
    user_file = zenodo.output_directory / "faaa0/notes.txt"
    user_file.write_text("user content")

    assert zenodo.run_fetch("VidTIMIT") == 0

    assert list(wb.load_corpus(zenodo.output_directory).people) == SUBJECTS
    assert zenodo.requested_paths.count(ARCHIVE_PATH.format("faaa0")) == 1
    assert user_file.read_text() == "user content"


def test_fetch_retries_transient_errors(zenodo):
    failures = [429, 503, TRUNCATED_RESPONSE, b"corrupt content"]
    zenodo.responses[ARCHIVE_PATH.format("faaa0")][:0] = failures
    assert zenodo.run_fetch("vidtimit", "--people", "1") == 0
    assert list_file_names(zenodo.output_directory / "faaa0/audio") == ["sa1.wav"]


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (b"corrupt content", "checksum mismatch, expected md5:"),
        (404, "HTTP status 404"),
        (429, "HTTP status 429"),
    ],
)
def test_fetch_retains_only_complete_subjects_after_persistent_error(
    zenodo, capsys, response, message
):
    zenodo.responses[ARCHIVE_PATH.format("mddd0")] = [response]
    assert zenodo.run_fetch("vidtimit") == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert zenodo.requested_paths.count(ARCHIVE_PATH.format("mddd0")) == 1 + RETRY_COUNT
    assert list_file_names(zenodo.output_directory) == ["faaa0"]


@pytest.mark.parametrize(
    ("archive", "message"),
    [
        pytest.param(create_zip({"../escaped": "x"}), "points outside", id="parent"),
        pytest.param(create_zip({"faaa0/..\\..\\escaped": "x"}), "points outside", id="backslash"),
        pytest.param(
            create_zip({"faaa0/large": "x" * 2000}), "2,000 bytes, over the limit", id="large"
        ),
        pytest.param(create_zip({}), "members, got 0", id="empty"),
        pytest.param(b"<html>", "cannot extract the archive", id="not-zip"),
    ],
)
def test_fetch_rejects_invalid_archive_and_leaves_no_files(
    server, capsys, monkeypatch, archive, message
):
    monkeypatch.setattr(download, "MAX_EXTRACTED_BYTES", 1000)
    serve_zenodo_record(server, {"faaa0": archive})
    assert server.run_fetch("vidtimit") == 1
    assert message in capsys.readouterr().err
    assert list(server.output_directory.parent.rglob("*")) == [server.output_directory]


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        (b"<html>", "invalid file listing"),
        (b'{"files": [{"key": "../faaa0.zip", "checksum": ""}]}', "contains no subjects"),
        (b'{"files": [{"key": "faaa0.zip", "checksum": null}]}', "expected an MD5 checksum"),
    ],
)
def test_fetch_rejects_invalid_listing(server, capsys, listing, message):
    server.responses[RECORD_PATH] = [listing]
    assert server.run_fetch("vidtimit") == 1
    assert message in capsys.readouterr().err


requires_git = pytest.mark.skipif(not which("git"), reason="git computes the expected checksums")


def serve_an4_commit(server, directory, *, corrupt_subject=None):
    """Serve a commit's tree and archive. `corrupt_subject`'s recording differs from its hash."""
    contents_by_name = {"LICENSE": b"terms"}
    tree = [{"path": "LICENSE", "sha": ""}]
    subject_directories = ["wav/an4_clstk/fash", "wav/an4_clstk/fbbh", "wav/an4test_clstk/marh"]
    for seed, subject_directory in enumerate(subject_directories):
        path = write_audio(directory / "a.wav", seed)
        name = f"{subject_directory}/an1.wav"
        blob_hash = subprocess.check_output(["git", "hash-object", path], text=True).strip()
        tree += [{"path": subject_directory, "sha": ""}, {"path": name, "sha": blob_hash}]
        contents_by_name[name] = path.read_bytes()
        if subject_directory.endswith(f"/{corrupt_subject}"):
            contents_by_name[name] += b"\0"
    commit = download.AN4_COMMIT
    listing = json.dumps({"tree": tree}).encode()
    members = {f"an4-{commit}/{name}": content for name, content in contents_by_name.items()}
    server.responses[f"/repos/cmusphinx/an4/git/trees/{commit}?recursive=1"] = [listing]
    server.responses[f"/cmusphinx/an4/archive/{commit}.zip"] = [create_zip(members)]


@requires_git
def test_fetch_an4_installs_subjects_and_licence(server, tmp_path):
    serve_an4_commit(server, tmp_path)
    assert server.run_fetch("an4", "--people", "2") == 0
    assert list(wb.load_corpus(server.output_directory).people) == ["fash", "marh"]
    assert (server.output_directory / "LICENSE").read_text() == "terms"


@requires_git
def test_fetch_an4_rejects_blob_hash_mismatch(server, tmp_path, capsys):
    serve_an4_commit(server, tmp_path, corrupt_subject="marh")
    assert server.run_fetch("an4", "--people", "2") == 1
    assert "marh/an1.wav: checksum mismatch" in capsys.readouterr().err
    assert list_file_names(server.output_directory) == []


@pytest.fixture
def orl_archive(server, tmp_path):
    """Serve an archive with ORL's layout, and return its content."""
    images = {
        f"s{number}/1.pgm": write_image(tmp_path / "a.pgm", number).read_bytes()
        for number in range(1, 41)
    }
    archive = create_zip(images | {"README": "credit"})
    server.responses["/research/dtg/attarchive/pub/data/att_faces.zip"] = [archive]
    return archive


def test_fetch_orl_rejects_checksum_mismatch(server, orl_archive, capsys):
    assert server.run_fetch("orl") == 1
    assert "checksum mismatch" in capsys.readouterr().err


def test_fetch_orl_installs_requested_subjects_and_readme(server, orl_archive, monkeypatch):
    checksum = f"sha256:{hashlib.sha256(orl_archive).hexdigest()}"
    monkeypatch.setattr(download, "ORL_CHECKSUM", checksum)
    assert server.run_fetch("orl", "--people", "3") == 0
    assert list_file_names(server.output_directory) == ["README", "s1", "s2", "s3"]


@pytest.mark.parametrize("arguments", [["timit"], ["orl", "--people", "0"]])
def test_fetch_rejects_invalid_arguments_before_any_request(server, arguments):
    assert server.run_fetch(*arguments) == 1
    assert server.requested_paths == []
