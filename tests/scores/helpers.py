"""Write trials as other programs do, and check what is read back."""

import re
import shlex
from ast import literal_eval

import numpy as np
import pytest
from sklearn.metrics import roc_curve

import workbench as wb
from workbench.cli import main


def write_trials(file_name, trials, columns, *, header=False, sep=" ", **options):
    """Write the `columns` of `trials` in a random row order, and return `file_name`.

    `columns`, and `header` unless it is a bool, are space-separated names.
    """
    shuffled = trials.sample(frac=1, random_state=sum(file_name.encode()))
    if isinstance(header, str):
        header = header.split()
    shuffled[columns.split()].to_csv(file_name, sep=sep, header=header, index=False, **options)
    return file_name


def assert_has_scores(scores, trials, **column_by_system):
    """Assert that each system has the genuine and impostor scores of its column of `trials`."""
    assert scores.systems == tuple(column_by_system)
    is_genuine = trials["genuine"]
    for system, column in column_by_system.items():
        curve = scores.det(system)
        assert curve.genuine.tolist() == sorted(trials[column][is_genuine])
        assert curve.impostor.tolist() == sorted(trials[column][~is_genuine])


def compute_reference_eer(genuine, values):
    false_positive, true_positive, _ = roc_curve(genuine, values, drop_intermediate=False)
    return np.interp(0, false_positive - (1 - true_positive), false_positive)


def get_suggested_options(function, *arguments, **options):
    """Call `function`, which must fail, and return each Python option in its error message."""
    with pytest.raises(wb.WorkbenchError) as caught:
        function(*arguments, **options)
    advice = str(caught.value).rpartition("pass ")[2]
    texts = re.sub(r" \(--[^)]*\)", "", advice).split(" or ")
    assignments = [text.partition("=") for text in texts]
    return [{name: literal_eval(value)} for name, _, value in assignments]


def get_suggested_flags(command, capsys):
    """Run a command, which must fail, and return each list of flags in its error message."""
    assert main(command) == 1
    advice = capsys.readouterr().err.rpartition("pass ")[2]
    return list(map(shlex.split, re.findall(r"\((--[^)]*)\)", advice)))
