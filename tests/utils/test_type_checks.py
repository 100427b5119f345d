from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench.utils.type_checks import check_types, report_wrong_types


def join_names(names: Sequence[str], *counts: int, scale: float | None = None) -> str:
    return f"{', '.join(names)}{sum(counts) * (scale or 1)}"


def test_check_types_accepts_equivalent_types():
    checked = check_types(join_names)
    assert checked(np.array(["a"]), np.int32(2), 8e3, scale=np.float32(1)) == "a8002.0"


@pytest.mark.parametrize("decorate", [check_types, report_wrong_types])
@pytest.mark.parametrize(
    ("args", "kwargs", "message"),
    [
        ([["a", Path()]], {}, r"names must be a list of str, got list of str, \w*Path"),
        ([["a"], 1, "2"], {}, "counts must be an integer, got str"),
        ([["a"], 1], {"scale": object()}, "scale must be a number or None, got object"),
    ],
)
def test_decorator_names_the_wrong_argument(decorate, args, kwargs, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        decorate(join_names)(*args, **kwargs)


def test_report_wrong_types_keeps_an_error_with_valid_arguments():
    @report_wrong_types
    def parse_integer(text: str) -> int:
        return int(text)

    with pytest.raises(ValueError, match="invalid literal"):
        parse_integer("one")


def test_report_wrong_types_keeps_the_error_of_a_missing_argument():
    with pytest.raises(TypeError, match="missing 1 required"):
        report_wrong_types(join_names)()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda scores: wb.fusion.compare(scores.table), "scores must be Scores, got DataFrame"),
        (lambda scores: wb.fusion.deploy(scores, fa="1%"), "fa must be a number, got str"),
        (lambda scores: wb.fusion.fit_gradient(scores, n_steps="9"), "n_steps must be an integer"),
        (lambda scores: scores.eer(["face"]), "must be str, got list of str"),
        (lambda scores: scores.summary(cost=0.01), "cost must be Cost, got float"),
        (lambda scores: wb.run(scores, {"a": wb.experts.speech_gmm()}), "corpus must be Corpus"),
        (lambda scores: wb.save("rule.npz", scores), "path must be str or a path, got Scores"),
        (lambda scores: wb.Scores(scores["face"], ("face",)), "table must be a DataFrame"),
        (lambda _: wb.experts.speech_gmm(4), "stack must be str, got int"),
        (lambda _: wb.experts.audio_embedding("a.onnx", rate_hz=8000), "must be a function"),
    ],
)
def test_entry_point_names_the_expected_type(make_scores, call, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        call(make_scores(6, 2))
