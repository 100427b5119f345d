"""The fusion explorer's upload form."""

from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench.explore.framework.transfer import FileTransfer
from workbench.explore.fusion_explorer.figure import FusionFigure

CHUNK_BYTES = 10_000


@pytest.fixture
def explorer(make_scores, tmp_path, monkeypatch):
    """An explorer as in the app. Its panels are stubbed, since these tests read only text."""
    monkeypatch.chdir(tmp_path)
    for method_name in ("draw_state", "draw_deferred"):
        monkeypatch.setattr(FusionFigure, method_name, lambda *arguments, **options: None)
    explorer = wb.explore.fusion(make_scores(gaps={"iris": 2, "gait": 1}, seed=1))
    explorer.cards.upload_form.transfer.in_app = True
    return explorer


@pytest.fixture
def form(explorer):
    return explorer.cards.upload_form


def upload_bytes(explorer, name, content):
    """Upload `content`, write it to the working directory too, and return the readout's text."""
    Path(name).write_bytes(content)
    transfer = explorer.cards.upload_form.transfer
    for offset in range(0, len(content) or 1, CHUNK_BYTES):
        message = {"type": "chunk", "name": name, "size": len(content), "offset": offset}
        transfer.handle_message(message, [content[offset : offset + CHUNK_BYTES]])
    transfer.handle_message({"type": "done"})
    return explorer.text


def upload_table(explorer, name, table, **csv_options):
    return upload_bytes(explorer, name, table.to_csv(index=False, **csv_options).encode())


def upload_system(explorer, name, scores, system):
    table = scores.table[["claimed", "person", "probe"]].assign(score=scores[system])
    return upload_table(explorer, name, table)


def get_file_controls(form, name):
    return next(controls for path, controls in form.files.items() if path.name == name)


def assert_displays_scores(explorer, expected_scores):
    assert explorer.text == wb.explore.fusion(expected_scores).text
    namespace = {}
    exec(explorer.python(), namespace)
    assert f"fused {namespace['eer']:.1%}" in explorer.text


@pytest.mark.parametrize(
    "key_columns", [["claimed", "probe", "text_label"], ["numeric_label", "claimed", "probe"]]
)
def test_form_loads_sequential_uploads_with_key_distances_and_sentinel(
    explorer, form, make_scores, key_columns
):
    scores = make_scores()
    scores = scores.with_system("face", scores.table["face"].mask(scores.table.index % 50 == 3))
    table = scores.table.fillna({"face": -1}).assign(
        voice=-scores["voice"],
        numeric_label=scores.genuine.astype(int),
        text_label=np.where(scores.genuine, "target", "nontarget"),
    )

    def upload_columns(name, columns):
        return upload_table(explorer, name, table[columns], sep=" ", header=False)

    assert "Add the key" in upload_columns("face", ["claimed", "probe", "face"])
    assert "workbench-stale" in explorer.main_area._dom_classes
    assert "got only 'face'" in upload_columns("trials", key_columns)
    assert "Correct its 'distances' box" in upload_columns("voice", ["claimed", "probe", "voice"])

    form.distance_checkboxes["voice"].value = True
    form.failure_value_inputs["face"].value = "none"
    assert "must be a number" in explorer.text

    form.failure_value_inputs["face"].value = "-1"
    assert "workbench-stale" not in explorer.main_area._dom_classes
    assert f"voice {scores.eer('voice'):.1%}" in explorer.text
    assert "24 unscored" in explorer.text
    expected = wb.read_scores("face", "trials", "voice", distance="voice", missing={"face": -1})
    assert_displays_scores(explorer, expected)


def test_form_applies_column_roles_and_development_file(explorer, form, make_scores):
    scores = wb.fusion.divide(make_scores(40, gaps={"face": 2, "voice": 2, "random": 0}))
    dev_table, test_table = (
        partition.table[["genuine", *scores.systems]].rename(columns={"genuine": "ok"})
        for partition in (scores.dev, scores.test)
    )

    upload_table(explorer, "test.csv", test_table)
    get_file_controls(form, "test.csv").role_menus["genuine"].value = "ok"
    assert "random" in explorer.text
    assert "ok: label" in form.summary.value

    form.column_selectors["systems"].value = "face", "voice"
    assert "random" not in explorer.text

    assert upload_table(explorer, "dev.csv", dev_table).startswith("Error")
    dev_controls = get_file_controls(form, "dev.csv")
    dev_controls.use.value = "dev"
    dev_controls.role_menus["genuine"].value = "ok"
    expected = wb.read_scores(
        "test.csv", dev="dev.csv", columns={"genuine": "ok"}, systems=["face", "voice"]
    )
    assert_displays_scores(explorer, expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"\x00\x01", "bad.txt"), (b"", "empty"), (b"1 2\n1 3\n-1 0\n-1 1\n", "two systems")],
)
def test_invalid_file_is_reported_without_paths_and_is_removable(explorer, form, content, message):
    initial_text = explorer.text

    error_text = upload_bytes(explorer, "bad.txt", content)

    assert error_text.startswith("Error")
    assert message in error_text
    assert str(form.transfer.directory) not in error_text
    assert "--" not in error_text

    form.remove_file(*form.files)

    assert not list(form.transfer.directory.iterdir())
    assert explorer.reset().text == initial_text


def test_transfer_strips_directories_from_file_name():
    transfer = FileTransfer(lambda paths, errors: None)

    transfer.handle_message({"type": "chunk", "name": "../up.csv", "size": 1, "offset": 0}, [b"1"])

    assert [path.name for path in transfer.directory.iterdir()] == ["up.csv"]


def test_form_numbers_same_name_file_and_ignores_duplicate(explorer, make_scores):
    scores = make_scores()

    for system in ("face", "voice", "voice"):
        upload_system(explorer, "scores-dev", scores, system)

    assert explorer.scores.systems == ("scores-dev", "scores-dev (2)")
    assert explorer.scores.eer("scores-dev") == pytest.approx(scores.eer("face"))


def test_valid_upload_closes_card_and_becomes_reset_point(explorer, make_scores):
    text = upload_table(explorer, "s.csv", make_scores().table)

    assert explorer.cards.active_name is None
    assert explorer.set(weight=0.9).reset().text == text


@pytest.mark.parametrize("has_distinct_names", [True, False])
def test_form_pairs_development_files_by_system_name(
    explorer, form, make_scores, has_distinct_names
):
    scores = wb.fusion.divide(make_scores(40))
    uploads = [("test", "face"), ("test", "voice"), ("dev", "voice"), ("dev", "face")]
    for partition, system in uploads:
        name = f"{system}-{partition}" if has_distinct_names else f"scores-{partition}"
        upload_system(explorer, name, scores.where(group=partition), system)
    assert "has no trial in common" in explorer.text

    files = list(form.files.values())
    for file in files[2:]:
        file.use.value = "dev"
    if not has_distinct_names:
        assert "Give each score file its system name" in explorer.text
        for file, (_, system) in zip(files, uploads, strict=True):
            file.system_name.value = system

    first_system = explorer.scores.systems[0]
    assert first_system.startswith("face")
    np.testing.assert_allclose(explorer.scores.dev[first_system], scores.dev["face"])


def test_ambiguous_label_column_is_resolved_by_suggestion_button(explorer, form, make_scores):
    scores = make_scores()
    table = scores.table[["claimed", "probe", "face", "voice"]].assign(
        label=scores.genuine.astype(int), decision=(scores["face"] > 1).astype(int)
    )

    text = upload_table(explorer, "s.csv", table)
    buttons = form.suggestion_row.children

    assert "label, decision both look like labels" in text
    assert "columns=" not in text
    assert [button.description for button in buttons] == ["Label: label", "Label: decision"]
    buttons[0].click()
    assert_displays_scores(explorer, wb.read_scores("s.csv", columns={"genuine": "label"}))


def test_form_applies_custom_labels_and_subject_metadata(explorer, form, make_scores):
    scores = make_scores()
    table = scores.table.drop(columns=["genuine", "person"]).assign(label=2 - scores.genuine)
    metadata = table[["claimed"]].drop_duplicates().set_axis(["speaker"], axis=1)

    assert "Declare each label" in upload_table(explorer, "s.csv", table)
    form.label_input.value = "1=genuine, 2=impostor"
    upload_table(explorer, "people.csv", metadata.assign(gender=["f", "m"] * 10))
    get_file_controls(form, "people.csv").use.value = "people"

    assert set(explorer.scores["gender"]) == {"f", "m"}
    expected = wb.read_scores("s.csv", labels={2: "impostor"}, people="people.csv")
    assert_displays_scores(explorer, expected)


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.pdf", "a .pdf file is not a table"), ("a.zip", "extract the table from it")],
)
def test_document_or_archive_upload_reports_file_type(explorer, name, message):
    assert message in upload_bytes(explorer, name, b"PK\x03\x04\x00")
