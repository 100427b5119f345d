from itertools import product

import pytest

from tests.recordings import write_audio, write_image


@pytest.fixture
def corpus_root(tmp_path):
    """Write a tree of four subjects and three sessions, each with take.wav and take.PNG."""
    sessions = product(("ann", "bo", "cy", "di"), ("day1", "day2", "day10"))
    for seed, (subject, session) in enumerate(sessions):
        write_audio(tmp_path / subject / session / "take.wav", seed)
        write_image(tmp_path / subject / session / "take.PNG", seed)
    return tmp_path
