import workbench as wb


def test_threshold_slider_updates_error_counts_and_figure(make_scores):
    scores = make_scores()
    explorer = wb.explore.threshold(scores, "voice")
    initial_image = explorer.canvas.widget.value
    is_accepted = scores["voice"] >= 2

    explorer.controls["threshold"].value = 2.0

    assert f"{(is_accepted & ~scores.genuine).sum()} of 1,140 impostor" in explorer.text
    assert f"{(~is_accepted & scores.genuine).sum()} of 60 genuine" in explorer.text
    assert explorer.canvas.widget.value != initial_image
