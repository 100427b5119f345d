"""The headerless formats of score files and keys, each with the signature that identifies it."""

from dataclasses import dataclass, replace

from workbench.scores.io import labels
from workbench.scores.io.measures import has_attribute_name
from workbench.tables import column_types
from workbench.tables.cells import normalise_name
from workbench.tables.ids import compare_ids, normalise_ids
from workbench.tables.resolver import IGNORED, Assignment, Field, Format
from workbench.tables.text_table import TextTable

# Each signature is a list of keys of `FormatBuilder.fields`. A name may have several signatures.
SCORE_FORMATS = [
    ("score", "score"),
    ("bob-2", "label score"),
    ("score-label", "score label"),
    ("bob-4", "claimed person probe score"),
    ("bob-5", "claimed template person probe score"),
    ("kaldi", "model probe score"),
    ("voxceleb", "score model probe"),
    ("nist", "model probe side score"),
    ("probe-score", "probe score"),
    ("probe-label-score", "unique-probe label score"),
    ("probe-score-label", "unique-probe score label"),
    ("label-probe-score", "label text-probe score"),
    ("model-probe-score-label", "model probe score label"),
    ("model-probe-label-score", "model probe label score"),
    ("label-model-probe-score", "label model probe score"),
    ("wespeaker", "model probe score text-label number..."),
    ("sasv", "model probe attack label score"),
    ("asvspoof-cm", "probe attack text-label score"),
    ("asvspoof-asv", "attack text-label score"),
]
KEY_FORMATS = [
    ("kaldi-key", "model probe key-label"),
    ("voxceleb-key", "key-label model probe"),
    ("nist-key", "model probe side text-label"),
    ("probe-label", "unique-probe key-label"),
    ("asvspoof-asv-key", "model probe attack text-label"),
    ("asvspoof-2017-key", "text-probe text-label any any any any any"),
    ("asvspoof-2019-key", "model probe any attack text-label"),
    ("asvspoof-2021-key", "model probe any any attack text-label any any..."),
    ("asvspoof-5-key", "model probe any any any any any attack text-label any"),
]
# These would also match integer scores, so they are tried only on a file given as a trial list.
LIST_FORMATS = [
    ("label", "key-label"),
    ("label-probe", "key-label unique-probe"),
    ("pairs", "model probe"),
    ("nist-pairs", "model probe side"),
    ("bob-key", "claimed person probe"),
]
ARRAY_FORMATS = [
    ("score", "score..."),
    ("bob-2", "label score..."),
    ("score-label", "score... label"),
]


def _is_id(table: TextTable, column: int) -> bool:
    """Return whether the column is text or unsigned integers, and is not named as an attribute."""
    if not table.is_numeric(column):
        return True
    has_other_name = has_attribute_name(table.header[column]) if table.header else False
    return not has_other_name and not column_types.is_float(table, column)


def _has_bona_fide_marker(table: TextTable, column: int) -> bool:
    return any(
        cell.lower() in ("", "-", "bonafide", "human") for cell in set(table.sample_cells(column))
    )


def _is_channel_side(table: TextTable, column: int) -> bool:
    return set(map(normalise_name, set(table.sample_cells(column)))) <= {"a", "b"}


def _has_consistent_subjects(table: TextTable, assignment: Assignment) -> bool:
    """Return whether the claimed and the actual subject, if both are assigned, ever agree.

    A column of row numbers can equal a numeric subject id by chance, in a few rows.
    """
    if not {"claimed", "person"} <= set(assignment):
        return True
    claimed = table.get_text(assignment["claimed"][0])
    is_genuine = compare_ids(claimed, table.get_text(assignment["person"][0]), normalise_ids)
    is_row_id = len(claimed.categories) == len(table) >= column_types.MIN_ROW_COUNT
    return bool(is_genuine.mean() > (0.1 if is_row_id else 0))


def _has_plausible_pairs(table: TextTable, assignment: Assignment) -> bool:
    """Rule out integer probes beside text that never repeats: those are a file and its score."""
    if not {"model", "probe"} <= set(assignment) or len(table) < column_types.MIN_ROW_COUNT:
        return True
    model = assignment["model"][0]
    probe = assignment["probe"][0]
    is_mixed = table.is_numeric(probe) and not table.is_numeric(model)
    return not (is_mixed and column_types.is_unique(table, model))


def _is_consistent(table: TextTable, assignment: Assignment) -> bool:
    return _has_consistent_subjects(table, assignment) and _has_plausible_pairs(table, assignment)


@dataclass(frozen=True)
class FormatBuilder:
    """A builder of formats from signatures, whose label fields accept the user-defined labels."""

    label_map: labels.LabelMap
    requires_float_scores: bool = False

    def is_label(self, table: TextTable, column: int) -> bool:
        is_prediction = labels.is_prediction_name(table.get_column_name(column))
        return not is_prediction and labels.is_label_column(table, column, self.label_map)

    def _is_format_label(self, table: TextTable, column: int) -> bool:
        """Rule out digits or yes and no under an unrecognised name: they could be any flag."""
        has_name = bool(table.header) and not table.header[column].isdecimal()
        return self.is_label(table, column) and not (
            has_name and labels.has_boolean_labels(table, column)
        )

    def _is_varying_label(self, table: TextTable, column: int) -> bool:
        is_constant_digit = table.is_numeric(column) and column_types.is_constant(table, column)
        return self._is_format_label(table, column) and not is_constant_digit

    def _is_text_label(self, table: TextTable, column: int) -> bool:
        return not table.is_numeric(column) and self._is_format_label(table, column)

    def _is_sample_id(self, table: TextTable, column: int) -> bool:
        if not _is_id(table, column) or _has_bona_fide_marker(table, column):
            return False
        is_label = labels.is_label_column(table, column, self.label_map)
        return not is_label or (
            table.is_numeric(column) and column_types.is_constant(table, column)
        )

    def _is_unique_id(self, table: TextTable, column: int) -> bool:
        is_valid = self._is_sample_id(table, column)
        return is_valid and (not table.is_numeric(column) or column_types.is_unique(table, column))

    def _is_text_id(self, table: TextTable, column: int) -> bool:
        return not table.is_numeric(column) and self._is_sample_id(table, column)

    def _is_score(self, table: TextTable, column: int) -> bool:
        if self.requires_float_scores and not column_types.is_float(table, column):
            return False
        is_label = labels.is_label_column(table, column, self.label_map)
        return table.is_numeric(column) and not is_label

    @property
    def fields(self) -> dict[str, Field]:
        return {
            "score": Field("score", self._is_score),
            "label": Field("genuine", self._is_varying_label),
            "key-label": Field("genuine", self._is_format_label),
            "text-label": Field("genuine", self._is_text_label),
            "claimed": Field("claimed", _is_id),
            "person": Field("person", _is_id),
            "template": Field("model", _is_id),
            "model": Field("model", self._is_sample_id),
            "probe": Field("probe", self._is_sample_id),
            "unique-probe": Field("probe", self._is_unique_id),
            "text-probe": Field("probe", self._is_text_id),
            "side": Field("side", _is_channel_side),
            "attack": Field("attack", _has_bona_fide_marker),
            "number": Field(IGNORED, TextTable.is_numeric),
            "any": Field(IGNORED),
        }

    def build_formats(self, signatures: list[tuple[str, str]]) -> list[Format]:
        """Convert pairs of a format name and a signature. A key ending in ``...`` is repeated."""
        fields_by_key = self.fields
        formats = []
        for name, signature in signatures:
            fields = [
                replace(fields_by_key[key.removesuffix("...")], is_repeated=key.endswith("..."))
                for key in signature.split()
            ]
            formats.append(Format(name, fields, _is_consistent))
        return formats
