from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.corpora.conditions.condition import CLEAN
from workbench.experts.augmentation import InterleavedConditions, apply_training_condition


@pytest.fixture
def telephone_sample(demo):
    return demo[0].under(wb.Condition(channel="telephone"))


def test_apply_training_condition_sets_train_stage_and_keeps_channel(telephone_sample):
    condition = wb.Condition("low-pass", 4)
    (copy,) = apply_training_condition([telephone_sample], condition)
    assert copy.condition == replace(condition, stage="train", channel="telephone")


def test_apply_training_condition_leaves_sample_unchanged_if_clean(telephone_sample):
    samples = apply_training_condition([telephone_sample], wb.Condition("low-pass", 4))
    assert apply_training_condition(samples, CLEAN) == samples


@given(sample_count=st.integers(1, 60), condition_count=st.integers(1, 14))
def test_interleaved_conditions_use_every_sample_and_condition_evenly(
    sample_count, condition_count
):
    samples = [wb.Sample(f"take {index}", "subject") for index in range(sample_count)]
    conditions = tuple(wb.Condition("white", snr_db) for snr_db in range(condition_count))

    copies = InterleavedConditions(conditions)(None, samples, lambda _, copies: copies)

    sample_counts = Counter(copy.id for copy in copies).values()
    condition_counts = Counter(copy.condition for copy in copies).values()
    assert len(set(copies)) == len(copies)
    assert len(sample_counts) == sample_count
    assert min(sample_counts) >= min(2, condition_count)
    assert max(sample_counts) - min(sample_counts) <= 1
    assert len(condition_counts) == condition_count
    assert min(condition_counts) == max(condition_counts) >= min(3, sample_count)
