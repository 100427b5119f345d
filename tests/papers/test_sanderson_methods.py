import workbench as wb


def test_filterbank_figure_has_published_centre_frequencies(demo):
    table = wb.papers.figure("sanderson-1", demo).table

    assert table["centre_hz"].iloc[[0, -1]].tolist() == [300, 3482]


def test_macv_figure_has_peaks_in_pitch_range_and_names_corpus(demo):
    result = wb.papers.figure("sanderson-2", demo)

    assert result.table["lag_ms"].between(2, 16).all()
    assert result.table["macv"].max() > 0.3
    assert "synthetic" in result.figure.axes[0].get_title("left")


def test_face_window_figure_has_published_size_and_names_corpus(demo):
    result = wb.papers.figure("sanderson-8", demo)

    assert result.table[["rows", "columns"]].to_numpy().tolist() == [[56, 64]]
    assert "synthetic" in result.figure.axes[0].get_title("left")
