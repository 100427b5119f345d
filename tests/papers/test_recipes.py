from PIL import Image

import workbench as wb


def test_result_save_resizes_copy_to_column_width_and_embeds_truetype_fonts(tmp_path):
    result = wb.papers.figure("sanderson-1")
    original_size = tuple(result.figure.get_size_inches())

    result.save(tmp_path / "figure", column_width=3.5)

    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert Image.open(tmp_path / "figure.png").width == round(300 * 3.5)
    assert b"/Type3" not in pdf
    assert b"/CIDFontType2" in pdf
    assert tuple(result.figure.get_size_inches()) == original_size
