"""Tables of embeddings, and lists of their ids."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from tests.scores.embedding_data import BOXES, DIMENSIONS, IDS, VECTORS
from tests.scores.helpers import get_suggested_options

pytestmark = pytest.mark.usefixtures("working_directory")


def assert_reads_vectors(source, **options):
    embeddings = wb.read_embeddings(source, **options)
    assert list(embeddings.index) == IDS
    np.testing.assert_allclose(embeddings, VECTORS, atol=1e-6)


@pytest.mark.parametrize("box_names", ["x1 y1 x2 y2", "x y w h", "bbox_0 bbox_1 bbox_2 bbox_3"])
@pytest.mark.parametrize("prefix", ["emb_", "d", ""])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_read_embeddings_selects_numbered_columns_among_other_numbers(box_names, prefix, suffix):
    frame = pd.DataFrame(BOXES, columns=box_names.split()).assign(path=IDS, det_score=0.9)
    frame = frame.join(DIMENSIONS.add_prefix(prefix))
    getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(f"e.{suffix}", index=False)

    assert_reads_vectors(f"e.{suffix}")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "npz"])
def test_read_embeddings_selects_list_column_over_bounding_box(suffix):
    columns = {"bbox": BOXES.tolist(), "path": IDS, "embedding": VECTORS.tolist()}
    if suffix == "npz":
        np.savez("e.npz", **columns)
    else:
        getattr(pd.DataFrame(columns), f"to_{suffix}")(f"e.{suffix}", index=False)

    assert_reads_vectors(f"e.{suffix}")


def test_read_embeddings_recognises_numbered_header_before_id_column():
    DIMENSIONS.assign(path=IDS).to_csv("e.csv", index=False)

    assert_reads_vectors("e.csv")


@pytest.mark.parametrize(
    ("frame", "has_header", "expected_option"),
    [
        pytest.param(
            DIMENSIONS.add_prefix("face").join(DIMENSIONS.add_prefix("voice") + 1).assign(id=IDS),
            True,
            {"vector": "face*"},
            id="two-runs",
        ),
        pytest.param(
            DIMENSIONS.set_axis(list("abcdefghijklmnop"), axis=1).assign(id=IDS),
            True,
            {"vector": "a:p"},
            id="unnumbered",
        ),
        pytest.param(
            DIMENSIONS.assign(subject=np.arange(12) // 3 * 1.0, id=IDS),
            False,
            {"vector": "1:16"},
            id="class-number",
        ),
        pytest.param(
            DIMENSIONS.add_prefix("e").assign(clip=IDS, who=list("aaabbbcccddd")),
            True,
            {"id": "clip"},
            id="two-text-columns",
        ),
    ],
)
def test_read_embeddings_suggests_valid_option_for_ambiguous_table(
    frame, has_header, expected_option
):
    frame.to_csv("e.csv", header=has_header, index=False)

    options = get_suggested_options(wb.read_embeddings, "e.csv")

    assert options[0] == {"columns": expected_option}
    assert_reads_vectors("e.csv", **options[0])


def test_read_embeddings_rejects_non_consecutive_column_numbers():
    with pytest.raises(wb.WorkbenchError, match=r"e\* have no numeric column 7"):
        wb.read_embeddings(DIMENSIONS.drop(columns=7).add_prefix("e").assign(id=IDS))


def test_read_embeddings_averages_rows_with_same_id():
    frame = pd.concat(
        [DIMENSIONS.assign(id=IDS), (3 * DIMENSIONS).assign(id=IDS)], ignore_index=True
    )

    np.testing.assert_allclose(wb.read_embeddings(frame).loc[IDS], 2 * VECTORS, atol=1e-6)


@pytest.mark.parametrize(
    ("header", "row_format"),
    [
        ("", "{id}"),
        ("path\n", "{id}"),
        ("", "{subject},{id}"),
        ("", "{id}\tsubject {subject}"),
        ("label,file\n", "{subject},{id}"),
    ],
)
def test_read_embeddings_uses_unique_column_of_id_list(header, row_format):
    rows = [row_format.format(id=name, subject=index // 3) for index, name in enumerate(IDS)]
    Path("ids.txt").write_text(header + "\n".join(rows))

    assert_reads_vectors(VECTORS, ids="ids.txt")


@pytest.mark.parametrize("cell_format", ["({})", "tensor([{}], device='cuda:0')", "{}"])
def test_read_embeddings_parses_tuple_and_tensor_notation(cell_format):
    cells = [cell_format.format(", ".join(map(str, vector))) for vector in VECTORS]
    frame = pd.DataFrame({"path": IDS, "face_location": BOXES.tolist(), "embedding": cells})
    frame.to_csv("e.csv", index=False)

    assert_reads_vectors("e.csv")


def test_read_embeddings_requires_option_for_class_column_under_numbered_header():
    DIMENSIONS.assign(**{"16": np.arange(12) // 3, "path": IDS}).to_csv("e.csv", index=False)

    options = get_suggested_options(wb.read_embeddings, "e.csv")

    assert_reads_vectors("e.csv", **options[0])
