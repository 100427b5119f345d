"""The second paper's vision figures and their explorers, on a subset of the demo corpus."""

import re
from dataclasses import replace

import pytest
from PIL import Image

import workbench as wb


@pytest.fixture(scope="module")
def verification_table(small_fixed_corpus):
    table = wb.papers.figure("hazen-table-1", small_fixed_corpus).table
    return table.set_index(["detection", "system"])


@pytest.fixture(scope="module")
def audio_visual_table(small_fixed_corpus):
    return wb.papers.figure("hazen-table-3", small_fixed_corpus).table.set_index("system")


@pytest.mark.integration
def test_figure_1_locates_components_in_anatomical_order(small_fixed_corpus):
    table = wb.papers.figure("hazen-1", small_fixed_corpus).table.set_index("component")

    assert len(table) == 14
    assert table["identifies"].sum() == 10
    assert table.loc[["left eyebrow", "left eye", "nose", "mouth"], "y"].is_monotonic_increasing
    assert table.loc[["left eye", "nose", "right eye"], "x"].is_monotonic_increasing


@pytest.mark.integration
def test_table_1_includes_published_eer(verification_table):
    assert verification_table.loc[("forced", "face"), "paper_eer"] == 0.0487


@pytest.mark.integration
def test_table_1_counts_only_unenrolled_impostors(verification_table):
    assert verification_table.loc[("forced", "face"), "n_impostor"] == 2 * 3 * 6


@pytest.mark.integration
def test_figure_3_eers_match_table_1(small_fixed_corpus, verification_table):
    eers = wb.papers.figure("hazen-3", small_fixed_corpus).table.groupby("system")["eer"].first()

    assert eers.to_dict() == verification_table.loc["conservative", "eer"].to_dict()


@pytest.mark.integration
def test_detection_explorer_matches_table_1_until_threshold_changes(
    small_fixed_corpus, verification_table
):
    explorer = wb.explore.detection(small_fixed_corpus)
    initial_text = explorer.text
    initial_image = explorer.canvas.widget.value

    explorer.set(threshold=99)

    assert f"fused {verification_table.loc[('conservative', 'fused'), 'eer']:.1%}" in initial_text
    assert explorer.text != initial_text
    assert explorer.canvas.widget.value != initial_image


@pytest.mark.integration
def test_table_2_lip_error_matches_table_3(small_fixed_corpus, audio_visual_table):
    lip_table = wb.papers.figure("hazen-table-2", small_fixed_corpus).table.set_index("system")

    assert len(lip_table) == 9
    assert lip_table.loc["both 48", "error"] == audio_visual_table.loc["lips", "error"]


@pytest.mark.integration
def test_table_3_sweeps_101_audio_weights(audio_visual_table):
    assert len(audio_visual_table.loc["sweep"]) == 101


@pytest.mark.integration
def test_audio_weight_explorer_matches_table_3_at_extreme_weights(
    small_fixed_corpus, audio_visual_table
):
    explorer = wb.explore.audio_weight(small_fixed_corpus)

    for weight, system in ((0, "lips"), (1, "speech")):
        expected_error = audio_visual_table.loc[system, "error"]
        assert explorer.set(weight=weight).text.startswith(f"Error {expected_error:.1%}")


@pytest.mark.integration
@pytest.mark.parametrize("explorer_name", ["eigenfaces", "eigenlips"])
def test_explained_variance_increases_with_component_count(small_fixed_corpus, explorer_name):
    explorer = getattr(wb.explore, explorer_name)(small_fixed_corpus, sizes=(2, 20))

    percent_with_2, percent_with_20 = (
        int(re.search(r"(\d+)%", explorer.set(components=count).text)[1]) for count in (2, 20)
    )

    assert 0 < percent_with_2 < percent_with_20 <= 100


@pytest.mark.parametrize("name", ["hazen-table-2", "hazen-table-3"])
def test_lip_tables_raise_for_still_images(small_fixed_corpus, tmp_path, name):
    image_path = tmp_path / "still.png"
    Image.fromarray(small_fixed_corpus[0].frames(limit=1).images[0]).save(image_path)
    samples = [replace(sample, frame_paths=(image_path,)) for sample in small_fixed_corpus.samples]

    with pytest.raises(wb.NotPossible, match="consecutive frames"):
        wb.papers.figure(name, replace(small_fixed_corpus, samples=tuple(samples)))


def test_table_1_raises_for_corpus_without_images(audio_only_corpus):
    with pytest.raises(wb.NotPossible, match="has no image"):
        wb.papers.figure("hazen-table-1", audio_only_corpus)


@pytest.mark.integration
def test_conservative_detection_lowers_face_eer_on_handheld_images(small_fixed_corpus):
    result = wb.papers.figure("hazen-table-1-handheld", small_fixed_corpus)

    face_rates = result.table.query("system == 'face'").set_index("detection")
    assert face_rates.loc["conservative", "rejected"] > 0.1
    assert face_rates.loc["conservative", "eer"] < face_rates.loc["forced", "eer"]
    assert "simulated" in result.caption
    assert "simulated" in result.figure.axes[0].get_title("left")


@pytest.mark.real
def test_common_variance_floor_lowers_error_with_192_eigenlips(shared):
    """With a floor per dimension, the model with the largest variances wins most probes."""
    corpus = wb.load_corpus(shared / "talking-clips", protocol="closed-set")
    experts = {
        "separate": wb.experts.eigenlips("static", components=192, common_floor=False),
        "common": wb.experts.eigenlips("static", components=192, common_floor=True),
    }

    scores = wb.run(corpus, experts)

    assert wb.identification_error(scores, "separate")["error"] > 0.2
    assert wb.identification_error(scores, "common")["error"] < 0.04
