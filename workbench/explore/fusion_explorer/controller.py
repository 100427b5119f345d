"""`FusionExplorer`: the event handlers and actions that connect the controls to the figure."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import count
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

import workbench as wb
from workbench.corpora.corpus import Corpus
from workbench.errors import WorkbenchError
from workbench.explore.framework.canvas import Canvas
from workbench.explore.framework.explorer import ControlValues, Explorer
from workbench.explore.framework.readout import Readout
from workbench.explore.framework.widgets import (
    create_text,
    format_html,
    set_control_value,
    set_visible,
)
from workbench.explore.fusion_explorer import readout
from workbench.explore.fusion_explorer.cards import Cards
from workbench.explore.fusion_explorer.codegen import generate_code
from workbench.explore.fusion_explorer.controls import (
    NO_TRIAL_OPTION,
    SIMULATION_CONTROLS,
    arrange_controls,
    create_controls,
    create_menu,
    is_parameter_control,
)
from workbench.explore.fusion_explorer.examples import EXAMPLES, ScoreSource, simulate_source
from workbench.explore.fusion_explorer.figure import FusionFigure
from workbench.explore.fusion_explorer.model import FUSED, FusionModel
from workbench.explore.fusion_explorer.settings import FusionSettings, PinnedRule
from workbench.explore.fusion_explorer.state import FusionState
from workbench.explore.fusion_explorer.trial_details import list_worst_errors
from workbench.fusion.fitted_rule import FittedRule
from workbench.fusion.resolution import RuleSpec, RuleSpecs, name_rules, resolve_rule
from workbench.plots import style
from workbench.scores.scores import Scores
from workbench.utils.arrays import as_list
from workbench.utils.files import PathLike, write_to_unused_path
from workbench.utils.type_checks import report_wrong_types
lazy from workbench.explore.fusion_explorer.page.document import write_page

_USER_SCORES = "given"  # the value of the "example" control for the user's scores
_PAGE_SUFFIXES = (".html", ".htm")


class _ResetPoint(NamedTuple):
    """The state that `FusionExplorer.reset` restores."""

    user_source: ScoreSource
    values: ControlValues
    has_manual_parameters: bool
    has_manual_threshold: bool
    pinned: PinnedRule | None


@cache
def _preload_rule_dependencies() -> None:
    """Load the SVM library and the GMM kernels in the background, before a rule needs them."""

    def load_dependencies() -> None:
        import_module("sklearn.svm")
        wb.models.fit_gmm(np.eye(2), n_mixtures=2).compute_log_likelihoods(np.eye(2))

    Thread(target=load_dependencies, daemon=True).start()


class FusionExplorer(Explorer):
    """The explorer that `fusion` returns."""

    def __init__(self, source: ScoreSource, custom_rules: Mapping[str, RuleSpec]) -> None:
        self._initial_source = source
        self._user_source = source  # replaced by an upload
        self._custom_rules = dict(custom_rules)
        self._example_menu = create_menu("Scores", [])
        self._example_hint = create_text("")
        self._heading = create_text("Data and condition", "heading")
        self._last_full_readout = Readout("", summary=" ")
        canvas = Canvas(style.create_figure((7.3, 4.75), layout=None))
        self.fusion_figure = FusionFigure(canvas, self._handle_pointer)
        super().__init__(
            canvas,
            {},
            self._draw_state,
            on_idle=self._run_significance_tests,
            on_change=self._handle_change,
        )

    @property
    def model(self) -> FusionModel:
        return self.settings.model

    @property
    def scores(self) -> Scores:
        return self.model.scores

    @property
    def rule(self) -> FittedRule:
        """The displayed rule, which can be applied to other scores."""
        return self.settings.rule

    # Actions, called from Python or by the buttons

    def set(self, **values: Any) -> FusionExplorer:
        # These two overwrite other controls, so they are set first.
        leading_values = {name: values[name] for name in ("example", "rule") if name in values}
        super().set(**leading_values | values)
        return self

    def fit(self) -> FusionExplorer:
        """Fit the rule's parameters and the threshold on the development trials."""
        self.model.fit_rule(self.settings.rule_name)  # raises the error that the sync would catch
        self.settings.has_manual_parameters = False
        self.settings.has_manual_threshold = False
        return self.set(rule=self.settings.rule_name)

    def pin(self, keep: bool = True) -> FusionExplorer:
        """Pin the current rule as a baseline for comparison, or unpin it if `keep` is False."""
        self.settings.pinned = (
            PinnedRule(self.rule, self.settings.describe_rule()) if keep else None
        )
        return self.set()

    def reset(self) -> FusionExplorer:
        """Restore the state in which the cell, or the latest upload, opened."""
        reset_point = self._reset_point
        values = dict(reset_point.values)
        example_name = values.pop("example")
        if reset_point.user_source is not self._user_source:
            self._open_user_source(reset_point.user_source)
        if example_name != self._example_menu.value:
            self._set_controls(example=example_name)
        self._set_controls(**values)
        with self.suppress_redraw():
            self.settings.has_manual_parameters = reset_point.has_manual_parameters
            self.settings.has_manual_threshold = reset_point.has_manual_threshold
            self.settings.sync_controls()
            set_control_value(self.controls["threshold"], values["threshold"])
        self.settings.pinned = reset_point.pinned
        return self.set()

    def save(self, path: PathLike | None = None) -> Path:
        """Write the figure with its results, or an offline page with sliders.

        Parameters
        ----------
        path : str or Path, optional
            The suffix ``.html`` selects the page, and any other an image format. By default, a
            new ``./fusion-N.png``.

        Returns
        -------
        Path
            The absolute path of the file.
        """
        if path is None:
            candidate_paths = (Path(f"fusion-{number}.png").resolve() for number in count(1))
            return write_to_unused_path(candidate_paths, self.save)
        if Path(path).suffix.lower() in _PAGE_SUFFIXES:
            write_page(self.settings, path)
        else:
            self.fusion_figure.export_image(path, header=self.text)
        return Path(path).resolve()

    def fused_scores(self) -> Scores:
        """Return all trials, with the displayed rule's output as the system ``fused``."""
        scores = self.scores.with_system(FUSED, self.rule)
        return replace(scores, notes=(*scores.notes, f"{FUSED}: {self.settings.describe_rule()}"))

    def python(self) -> str:
        """Return code that reproduces the current state."""
        rule_name = self.settings.rule_name
        return generate_code(
            self.state,
            self.source,
            rule_name,
            is_manual=self.settings.is_manual,
            is_custom=rule_name in self._custom_rules,
        )

    def open_as_default(self, source: ScoreSource | None) -> None:
        """Display `source`, or else the initial scores, and make `reset` restore that state."""
        self._open_user_source(source or self._initial_source)
        self._save_reset_point()

    # Loading scores

    def _initialise_display(self) -> None:
        self.cards = Cards(self)
        self.buttons = self.cards.buttons
        self.open_as_default(None)

    def _ipython_display_(self) -> None:
        self._save_reset_point()
        super()._ipython_display_()

    def _save_reset_point(self) -> None:
        self._reset_point = _ResetPoint(
            user_source=self._user_source,
            values=self.values | {"claim": None},
            has_manual_parameters=self.settings.has_manual_parameters,
            has_manual_threshold=self.settings.has_manual_threshold,
            pinned=self.settings.pinned,
        )

    def _open_user_source(self, source: ScoreSource) -> None:
        """Display `source`, and make it the first entry of the example menu."""
        with self.suppress_redraw():
            self._load_source(source, _USER_SCORES)
            self._user_source = source
            self._example_menu.options = [
                (source.scores.corpus or "Your scores", _USER_SCORES),
                *((example.title, name) for name, example in EXAMPLES.items()),
            ]
            self._example_menu.index = 0
        self.refresh()

    def _load_example(self, name: str) -> None:
        if name == _USER_SCORES:
            self._load_source(self._user_source, name)
            return
        example = EXAMPLES[name]
        self._load_source(replace(example.load_source(), rule_name=example.values["rule"]), name)
        self._set_controls(**example.values)
        if example.pinned_rule_name:
            rule = self.model.fit_rule(example.pinned_rule_name)
            self.settings.pinned = PinnedRule(rule, example.pinned_rule_name)

    def _load_source(self, source: ScoreSource, example_name: str) -> None:
        """Replace the model and the controls with those for `source`."""
        model = FusionModel(source.scores, self._custom_rules, **source.model_options)
        default_rule_name = "adaptive" if model.quality else "fixed"
        rule_name = source.rule_name or next(iter(self._custom_rules), default_rule_name)
        if rule_name not in model.fit_functions:
            raise WorkbenchError(
                f"rule must be one of {', '.join(model.fit_functions)}; got {rule_name!r}"
            )
        controls = create_controls(
            model,
            rule_name,
            is_simulated=example_name == "simulated",
            has_subgroup_menu=example_name == _USER_SCORES,
        )
        self.source = source
        self.settings = FusionSettings(model, controls)
        self._register_controls({"example": self._example_menu} | controls)
        hint = EXAMPLES[example_name].hint if example_name in EXAMPLES else ""
        self._example_hint.value = format_html(hint, "hint")
        set_visible(self._example_hint, bool(hint))
        self.settings.sync_controls()
        self.sidebar.children = (
            self._heading,
            self._example_menu,
            self._example_hint,
            *arrange_controls(controls),
            self.cards.toolbar,
        )

    # Events

    def _handle_message(self, message: Mapping[str, Any]) -> None:
        super()._handle_message(message)
        if message["type"] == "resize":  # only a browser sends this, so a user is present
            _preload_rule_dependencies()

    def _handle_change(self, name: str) -> None:
        """Update whatever depends on the control `name`."""
        if name == "example":
            self._load_example(self._example_menu.value)
        elif name in SIMULATION_CONTROLS:
            self.source = simulate_source(*(self.values[key] for key in SIMULATION_CONTROLS))
            self.settings.set_model(FusionModel(self.source.scores, self._custom_rules))
            self.settings.sync_controls()
        elif name == "rule":
            self.settings.sync_controls()
        elif name == "threshold":
            self.settings.has_manual_threshold = True
        elif is_parameter_control(name):
            self.settings.has_manual_parameters = True
            self.settings.sync_threshold()
        if name in (*self.model.varying_columns, "group", "split", "who"):
            self.controls["claim"].index = 0

    def _handle_pointer(
        self,
        *,
        level: Any = None,
        weight: float | None = None,
        trial_index: int | None = None,
        b: float | None = None,
        threshold: float | None = None,
    ) -> None:
        """Set the controls to the values that a panel reports at the pointer's position."""
        settings = self.settings
        if level is not None:
            self._set_controls(**{str(self.model.axis_column): level})
        if weight is not None and self.model.manual_rule_names:
            weights = settings.trials.distribute_weights(weight, settings.weights)
            settings.set_weights(weights.tolist())
            settings.has_manual_parameters = True
            self._set_controls(rule="fixed")
        if trial_index is not None:
            self._update_trial_menu(replace(self.state, trial_index=trial_index))
        if b is not None:
            if settings.rule_name != "adaptive":
                self._set_controls(rule="adaptive")
            self._set_controls(b=b)
        if threshold is not None:
            self._set_controls(threshold=threshold)

    # Drawing

    def _draw_state(self, values: ControlValues) -> Readout:
        """Redraw the panels and the error rates. The verdict stays until the deferred work runs."""
        self.state = self.settings.create_state()
        systems = self.model.systems
        threshold_slider = self.controls["threshold"]
        self.fusion_figure.draw_state(
            self.state,
            view=values["view"],
            scatter_systems=(values.get("x", systems[0]), values.get("y", systems[1])),
            score_range=(threshold_slider.min, threshold_slider.max),
        )
        self.buttons["Pin"].description = "Unpin" if self.state.pinned else "Pin"
        preview = readout.create_rate_readout(self.state)
        return self._last_full_readout._replace(text=preview.text, metrics=preview.metrics)

    def _run_significance_tests(self, values: ControlValues) -> Readout:
        """Run the paired bootstrap tests, and update the labels, captions and cards."""
        state = self.state
        settings = self.settings
        state.loss_levels = readout.find_loss_levels(state)
        self.fusion_figure.draw_deferred(
            state,
            trial_caption=readout.format_trial_caption(state),
            rule_caption=readout.format_rule_caption(
                state, settings.describe_rule(), is_manual=settings.is_manual
            ),
        )
        self._update_trial_menu(state)
        self.cards.update_content()
        self._last_full_readout = readout.create_full_readout(
            state,
            is_manual=settings.is_manual,
            pinned_description=settings.pinned.description if settings.pinned else "",
        )
        return self._last_full_readout

    def _update_trial_menu(self, state: FusionState) -> None:
        menu = self.controls["claim"]
        options = (NO_TRIAL_OPTION, *list_worst_errors(state))
        if menu.options != options:
            menu.options = options
        menu.index = [trial_index for _, trial_index in options].index(state.trial_index)


@report_wrong_types
def fusion(
    scores: Scores | None = None,
    *,
    systems: Sequence[str] | None = None,
    rule: RuleSpec | None = None,
    rules: RuleSpecs | None = None,
    quality: str | None = None,
    adapts: str | None = None,
    along: str | None = None,
    corpus: Corpus | None = None,
) -> FusionExplorer:
    """Explore the fusion of any scores, starting from the fitted rule that the tables report.

    Parameters
    ----------
    scores : Scores, optional
        By default, the bundled VidTIMIT table.
    systems : sequence of str, optional
        The systems to fuse.
    rule : str, callable or scikit-learn classifier, optional
        The initial rule.
    rules : list or dict, optional
        User-defined fit functions or scikit-learn classifiers, listed with `fusion.RULES`.
    quality, adapts : str, optional
        In the adaptive rule, the weight of the system `adapts` depends on the column `quality`.
    along : {"snr_db", "image", "channel", "n_enrol", "noise", "noise_seed"}, optional
        The condition on the horizontal axes. By default, the first of these that varies.
    corpus : Corpus, optional
        The corpus that was scored, to display a trial's audio and images. The demo corpus is
        loaded automatically.

    Returns
    -------
    Explorer
        With `fit`, `pin`, `reset`, `save`, `python` and `fused_scores`, and the displayed `rule`.

    Examples
    --------
    >>> explorer = wb.explore.fusion().set(example="breaks")
    >>> explorer.text.splitlines()[1].split(":")[0]
    'Catastrophic, worse than face'
    """
    code = None
    if scores is None:
        scores = wb.load_scores()
        code = "wb.load_scores()"
    if systems:
        scores = scores.only(*as_list(systems))
    if corpus is None and scores.corpus.startswith("demo (synthetic)"):
        corpus = wb.load_corpus("demo", check=False)
    custom_rules = {} if rules is None else name_rules(rules)
    if not isinstance(rule, str | None):
        ((rule, custom_rule),) = name_rules([rule]).items()
        custom_rules[rule] = custom_rule
    for custom_rule in custom_rules.values():
        resolve_rule(custom_rule)  # raises for an invalid rule before it is selected
    source = ScoreSource(
        scores,
        code,
        corpus=corpus,
        rule_name=rule,
        model_options={"quality": quality, "adapts": adapts, "along": along},
    )
    return FusionExplorer(source, custom_rules)
