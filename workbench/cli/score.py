"""Score a trial list from embeddings, by cosine similarity or PLDA, with optional S-norm."""

import argparse
from pathlib import Path

from workbench.cli import _inputs, _outputs
from workbench.errors import WorkbenchError
lazy from workbench.scores.evaluation.formatting import replace_control_characters
lazy from workbench.scores.io import writing
lazy from workbench.scores.io.formats import challenge_files, native
lazy from workbench.scores.trial_scoring import DEFAULT_TOP, score_trials


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "embeddings",
        metavar="EMBEDDINGS",
        help="embeddings file: .npz, .npy, .ark, .scp or a table",
    )
    parser.add_argument(
        "--trials", required=True, metavar="F", help="trial list, with or without labels"
    )
    parser.add_argument("--ids", metavar="F", help="row ids of an .npy file, one per line")
    _inputs.add_enrolment_argument(parser)
    parser.add_argument(
        "--method", choices=["cosine", "plda"], default="cosine", help="default: cosine"
    )
    parser.add_argument(
        "--background",
        metavar="F",
        help="embeddings of other subjects; their mean is subtracted, and PLDA is trained on them",
    )
    parser.add_argument(
        "--background-subjects",
        metavar="F",
        help="subjects of the background: utt2spk, spk2utt, one label per row, "
        "or an id pattern such as '{subject}/*/*'",
    )
    parser.add_argument(
        "--centre",
        "--center",
        metavar="F",
        help="embeddings, or a mean vector, to centre on instead of the background",
    )
    parser.add_argument(
        "--lda-dimensions", type=int, metavar="N", help="dimensions that LDA keeps before PLDA"
    )
    parser.add_argument("--cohort", metavar="F", help="cohort embeddings, for S-norm")
    parser.add_argument(
        "--cohort-subjects",
        metavar="F",
        help="subjects of the cohort, like --background-subjects; each one's mean is used",
    )
    parser.add_argument(
        "--top",
        type=int,
        metavar="N",
        help="number of nearest cohort embeddings to use; default: 300",
    )
    parser.add_argument(
        "--recipe",
        choices=["default", "kaldi", "wespeaker"],
        default="default",
        help="toolkit whose averaging, length normalisation and PLDA training are reproduced",
    )
    parser.add_argument("--name", default="score", help="system name; default: the file's name")
    _inputs.add_submission_argument(parser)
    _inputs.add_structure_arguments(parser)
    _inputs.add_label_argument(parser)
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="F",
        help="output file; .csv, .csv.gz and .parquet include the labels, "
        "and any other suffix selects the columns model, probe, score",
    )


def run_command(arguments: argparse.Namespace) -> None:
    if arguments.top is not None and not arguments.cohort:
        raise WorkbenchError(f"--top {arguments.top} requires --cohort")
    if arguments.submission:
        challenge_files.check_submission(arguments.submission, arguments.out)
    scores = score_trials(
        arguments.embeddings,
        arguments.trials,
        ids=arguments.ids,
        enrolments=arguments.enrol,
        method=arguments.method,
        background=arguments.background,
        background_subjects=arguments.background_subjects,
        centre=arguments.centre,
        lda_dimensions=arguments.lda_dimensions,
        cohort=arguments.cohort,
        cohort_subjects=arguments.cohort_subjects,
        recipe=arguments.recipe,
        top=DEFAULT_TOP if arguments.top is None else arguments.top,
        keep_self_comparisons=bool(arguments.submission),
        name=arguments.name,
        labels=_inputs.parse_assignments(arguments.label),
        **_inputs.get_structure_options(arguments),
    )
    if arguments.submission:
        values = scores[scores.systems[0]]
        challenge_files.write_challenge_file(scores, values, arguments.submission, arguments.out)
    elif str(arguments.out).lower().endswith(native.SUFFIXES):
        scores.save(arguments.out)
    else:
        writing.write_kaldi(scores, arguments.out)
    _outputs.print_column_roles([scores])
    for note in scores.notes:
        print(replace_control_characters(note))
    scoring_method = list(scores.provenance.values())[-1]
    print(
        replace_control_characters(
            f"wrote {arguments.out}: {len(scores):,} trials; {scoring_method}"
        )
    )
