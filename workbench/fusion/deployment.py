"""Fit a rule on labelled scores, and apply it to score files without labels."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from workbench.errors import WorkbenchError, WorkbenchWarning
from workbench.fusion import input_checks
from workbench.fusion.comparison import get_usable_systems
from workbench.fusion.fitted_rule import FittedRule, Rule, drop_folds
from workbench.fusion.folds import mark_as_dev
from workbench.fusion.resolution import RuleSpec, resolve_rule
from workbench.scores.evaluation.estimates import MIN_EXPECTED_FALSE_ACCEPTS
from workbench.scores.io import trial_schema
from workbench.scores.io.conventions import (
    DISTANCE_KEY,
    FAILURE_VALUE_KEY,
    METHOD_KEY,
    add_note,
    apply_score_conventions,
)
from workbench.scores.io.formats.challenge_files import check_submission, write_challenge_file
from workbench.scores.io.formats.submission import write_submission
from workbench.scores.io.loading import (
    LoadedScores,
    Sources,
    add_measure_columns,
    flatten_sources,
    load_unlabelled,
)
from workbench.scores.io.score_file import Source
from workbench.scores.io.system_names import pair_names, rename_measures
from workbench.scores.scores import Scores
from workbench.tables.options import ColumnsOption, FormatOption, HeaderOption, ReadOptions
from workbench.utils.files import PathLike, get_file_identity
from workbench.utils.type_checks import report_wrong_method_types, report_wrong_types

FUSED = "fused"
_USAGE_SAMPLE_SIZE = 500


@report_wrong_method_types
@dataclass(frozen=True, repr=False)
class Deployed:
    """A rule with its threshold, as `deploy` returns it. Call it on `Scores`; `save` stores it.

    Attributes
    ----------
    rule : callable
        Maps `Scores` to one fused score per trial.
    threshold : float
        The lowest fused score that is accepted.
    ranges : dict of str to (float, float)
        The input systems, each with the range of its development scores.
    qualities : tuple of str
        The other input columns.
    rates : dict of str to float
        The requested ``fa``, and the resulting ``fr`` on the development trials.
    distances : tuple of str
        The systems whose scores were negated when they were read.
    missing : dict of str to float
        The value that marked each system's failures to acquire.
    methods : dict of str to str
        How each system's scores were computed and normalised, where their table recorded it.
    stds : dict of str to float
        Each system's smallest standard deviation within a class of the development trials.
    correlations : dict of (str, str) to float
        The clearly positive correlations between systems on the development trials.
    """

    rule: Rule
    threshold: float
    ranges: dict[str, tuple[float, float]]
    qualities: tuple[str, ...] = ()
    rates: dict[str, float] = field(default_factory=dict)
    distances: tuple[str, ...] = ()
    missing: dict[str, float] = field(default_factory=dict)
    methods: dict[str, str] = field(default_factory=dict)
    stds: dict[str, float] = field(default_factory=dict)
    correlations: dict[tuple[str, str], float] = field(default_factory=dict)

    def __call__(self, scores: Scores) -> np.ndarray:
        return self.rule(scores)

    def __repr__(self) -> str:
        inputs = ", ".join([*self.ranges, *self.qualities])
        text = f"Fusion rule for {inputs}; accepts scores >= {self.threshold:.4g}"
        if self.rates:
            fa, fr = self.rates["fa"], self.rates["fr"]
            text += f": FA at most {100 * fa:g}% and FR {fr:.2%} on its development trials"
        return text

    def _pair_inputs(self, loaded: LoadedScores) -> dict[str, str]:
        """Map the names of the loaded systems and qualities to those in training."""
        scores = loaded.scores
        systems = pair_names(list(self.ranges), scores.systems, available_aliases=loaded.aliases)
        if systems is None:
            example = dict.fromkeys(self.ranges, "FILE")
            arguments = " ".join(f"{name}=FILE" for name in self.ranges)
            raise WorkbenchError(
                f"the rule takes {', '.join(self.ranges)}, but these files have "
                f"{', '.join(scores.systems)}, and systems are never paired by order; name them, "
                f"as in apply({example}) ({arguments})"
            )
        candidates = [name for name in scores.table if name not in systems]
        qualities = pair_names(self.qualities, candidates, allow_only_pair=False)
        if qualities is None:
            raise WorkbenchError(
                f"the rule needs the quality columns {', '.join(self.qualities)}, but these files "
                f"have {', '.join(scores.qualities + scores.details) or 'none'}"
            )
        return systems | qualities

    def _check_column_names(
        self, loaded: LoadedScores, names: dict[str, str], declared_systems: Sequence[str]
    ) -> None:
        """Raise an error if an undeclared column's header contradicts its polarity in training."""
        for file in loaded.files:
            if file.is_saved:
                continue
            for name in file.scores.systems:
                column_name = file.get_header_name(name)
                if name in names and column_name not in declared_systems:
                    system = names[name]
                    is_distance = system in self.distances
                    input_checks.check_column_name(system, column_name, is_distance=is_distance)

    def _prepare_scores(self, loaded: LoadedScores, declared_systems: Sequence[str]) -> Scores:
        """Name and convert the scores as in training, and check that they are comparable."""
        names = self._pair_inputs(loaded)
        self._check_column_names(loaded, names, declared_systems)
        scores = rename_measures(loaded.scores, names)
        renamings = [f"{old} is used as {new}" for old, new in names.items() if old != new]
        scores = add_note(scores, *renamings)
        table = scores.table.assign(
            **{name: scores.get_numeric_column(name) for name in self.qualities}
        )
        scores = replace(scores, table=table)

        for name in self.ranges:
            input_checks.check_recorded_conventions(
                scores, name, is_distance=name in self.distances, method=self.methods.get(name)
            )
        # A saved table may have been converted already.
        recorded = scores.provenance
        distances = [name for name in self.distances if DISTANCE_KEY.format(name) not in recorded]
        missing = {
            name: value
            for name, value in self.missing.items()
            if FAILURE_VALUE_KEY.format(name) not in recorded
        }
        scores = apply_score_conventions(scores, distances, missing)
        for name in self.ranges:
            if np.isnan(scores[name]).all():
                message = f"{name} has no score in any trial, so it is not fused"
                warnings.warn(message, WorkbenchWarning, stacklevel=4)
        input_checks.check_distributions(scores, self.ranges, self.stds, self.correlations)
        return scores

    def apply(
        self,
        *sources: Sources,
        out: PathLike | None = None,
        decisions: bool = False,
        submission: str | None = None,
        columns: ColumnsOption = None,
        format: FormatOption = None,
        header: HeaderOption = None,
        systems: Sequence[str] = (),
        **named: Source,
    ) -> Scores:
        """Fuse score files, which need no labels. They are read and joined as by `read_scores`.

        Parameters
        ----------
        *sources : str, Path or DataFrame
            The new scores, or lists or dicts of them. Systems are paired with the rule's by name.
        out : str or Path, optional
            Where to write all trials, in the layout of the first source. The fused score fills
            its column ``sasv-score``, replaces its only column of scores, or follows several.
        decisions : bool
            Whether to write a last column, ``accepted``, of 1 and 0.
        submission : {"voxsrc", "asvspoof5-track1", "asvspoof5-track2"}, optional
            Write `out` in the format that this challenge's scorer reads instead.
        columns, format, header, systems : optional
            As in `read_scores`.
        **named : str, Path or DataFrame
            More sources, each under the name of one of the rule's systems.

        Returns
        -------
        Scores
            The rows of the first source, then the trials that only the others have, with the
            system ``fused`` and the column ``accepted``.
        """
        named_sources = flatten_sources([*sources, named])
        if not named_sources:
            raise WorkbenchError(
                "apply requires at least one score file or table in sources, got none"
            )
        if submission is not None:
            check_submission(submission, out)
            if decisions:
                raise WorkbenchError(f"submission={submission!r} has no column for decisions=True")
        if out is not None:
            _check_is_not_input(out, [source for _, source in named_sources])
        options = ReadOptions.from_arguments(
            add_measure_columns(columns, systems, ()),
            format,
            header,
            sources=[source for _, source in named_sources],
            main_input_count=len(named_sources),
            role_names=trial_schema.ROLE_NAMES,
            format_names=trial_schema.SCORE_FORMAT_NAMES,
        )
        expected = {"score": list(self.ranges), "quality": list(self.qualities)}
        loaded = load_unlabelled(named_sources, options, expected)
        try:
            scores = self._prepare_scores(loaded, options.default_columns.get("score", ()))
        except WorkbenchError as error:
            raise WorkbenchError(f"{loaded.source_names}: {error}") from None
        leading_trials = loaded.join_result.trial_indices
        other_trials = np.arange(leading_trials.max() + 1, len(scores))
        scores = scores.rows(np.append(leading_trials, other_trials))

        fused = np.asarray(self(scores), float)
        accepted = fused >= self.threshold
        if out is not None and submission is not None:
            write_challenge_file(scores, fused, submission, out)
        elif out is not None:
            outputs = {FUSED: fused}
            if decisions:
                outputs["accepted"] = accepted.astype(int)
            write_submission(loaded.join_result.leading_file, scores, outputs, out)
        scores = scores.with_system(FUSED, fused)
        return replace(scores, table=scores.table.assign(accepted=accepted))


def _check_is_not_input(output_path: PathLike, sources: Sequence[Source]) -> None:
    paths = [source for source in sources if isinstance(source, str | os.PathLike)]
    if get_file_identity(output_path) in map(get_file_identity, paths):
        raise WorkbenchError(f"{output_path}: this is an input file; out must be a different path")


def _find_used_columns(rule: Rule, dev: Scores) -> tuple[str, ...]:
    """Return the columns, other than systems, whose removal changes the rule's output."""
    sample = dev.rows(np.arange(0, len(dev), 1 + len(dev) // _USAGE_SAMPLE_SIZE))

    def is_used(column: str) -> bool:
        try:
            return not np.array_equal(rule(sample.without(column)), rule(sample), equal_nan=True)
        except WorkbenchError:
            return True

    return tuple(filter(is_used, [*dev.qualities, *dev.details]))


def build_deployed_rule(rule: FittedRule, threshold: float, dev: Scores) -> Deployed:
    """Combine a rule with what `Deployed.apply` must know about its development scores."""
    systems = get_usable_systems(dev)
    final_rule = drop_folds(rule)

    def get_provenance(key: str) -> dict[str, str]:
        names = [name for name in systems if key.format(name) in dev.provenance]
        return {name: dev.provenance[key.format(name)] for name in names}

    return Deployed(
        rule=final_rule,
        threshold=threshold,
        ranges=input_checks.compute_ranges(dev, systems),
        qualities=_find_used_columns(final_rule, dev),
        distances=tuple(get_provenance(DISTANCE_KEY)),
        missing={name: float(text) for name, text in get_provenance(FAILURE_VALUE_KEY).items()},
        methods=get_provenance(METHOD_KEY),
        stds=input_checks.compute_class_stds(dev, systems),
        correlations=input_checks.compute_correlations(dev, systems),
    )


@report_wrong_types
def deploy(scores: Scores, rule: RuleSpec = "logistic", *, fa: float = 0.01) -> Deployed:
    """Fit one rule on all the development trials, with a threshold for a false acceptance rate.

    Parameters
    ----------
    scores : Scores
        Labelled trials. If none are marked for development, all are used.
    rule : str, callable or scikit-learn classifier
        As in `fuse`.
    fa : float
        The largest allowed fraction of accepted impostor trials, and of accepted attacks.

    Returns
    -------
    Deployed

    Examples
    --------
    >>> scores = wb.load_scores().where(split=0).clean
    >>> rule = wb.fusion.deploy(scores, fa=0.01)
    >>> bool(scores.dev.with_system("fused", rule).det("fused").rates(rule.threshold)[0] <= 0.01)
    True
    """
    dev = mark_as_dev((scores.dev if scores.has_dev else scores).without("split"))
    fitted_rule = resolve_rule(rule)(dev)
    fused = dev.with_system(FUSED, fitted_rule).failing_as()
    curves = [
        fused.rows(dev.genuine | is_negative).without("attack").det(FUSED)
        for is_negative in (~dev.genuine & ~dev.attack, dev.attack)
        if is_negative.any()
    ]
    threshold = max(curve.threshold_at(fa=fa) for curve in curves)
    negative_count = min(curve.n_impostor for curve in curves)
    if 0 < fa * negative_count < MIN_EXPECTED_FALSE_ACCEPTS:
        message = (
            f"fa={fa:g} requires at least {MIN_EXPECTED_FALSE_ACCEPTS / fa:,.0f} impostor or "
            f"attack trials, got {negative_count:,}; expect a higher FA on new trials"
        )
        warnings.warn(message, WorkbenchWarning, stacklevel=3)
    rates = {"fa": fa, "fr": float(curves[0].rates(threshold)[1])}
    return replace(build_deployed_rule(fitted_rule, threshold, dev), rates=rates)
