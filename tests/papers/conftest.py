from dataclasses import replace

import pytest


@pytest.fixture(scope="session")
def small_corpus(demo):
    """The first eight subjects of the demo corpus. Tests that use it share cached scores."""
    return demo.with_people(list(demo.people)[:8])


@pytest.fixture(scope="session")
def small_fixed_corpus(small_corpus):
    return small_corpus.with_protocol("fixed")


@pytest.fixture(scope="session")
def audio_only_corpus(small_fixed_corpus):
    samples = tuple(sample.only("audio") for sample in small_fixed_corpus.samples)
    return replace(small_fixed_corpus, samples=samples)
