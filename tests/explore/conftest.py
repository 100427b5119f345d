import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.explore.framework.canvas import Canvas


@pytest.fixture(scope="session")
def vidtimit_scores():
    return wb.load_scores()


@pytest.fixture(scope="session")
def degraded_scores():
    return wb.load_degraded_scores()


@pytest.fixture(scope="session")
def four_subject_corpus(demo):
    return demo.with_people(list(demo.people)[:4]).with_protocol("fixed")


@pytest.fixture
def disable_rendering(monkeypatch):
    """Update artists without rasterising them, for tests that compare no pixels."""
    monkeypatch.setattr(Canvas, "refresh", lambda canvas: None)


@pytest.fixture(scope="module")
def shared_fusion_explorer():
    return wb.explore.fusion()


@pytest.fixture
def fusion_explorer(shared_fusion_explorer):
    """The default fusion explorer in its initial state. Resetting is faster than creating one."""
    yield shared_fusion_explorer
    shared_fusion_explorer.buttons["Reset"].click()


@pytest.fixture
def three_system_scores():
    """Scores with missing values, and system names that are invalid as mathtext or as HTML."""
    rng = np.random.default_rng(0)
    claimed_ids, probe_ids = (axis.ravel().astype(str) for axis in np.mgrid[:40, :40])
    table = pd.DataFrame(
        {"claimed": claimed_ids, "person": probe_ids, "genuine": claimed_ids == probe_ids}
    )
    systems = "a", "$b_{", "<b>c</b>"
    for system in systems:
        table[system] = rng.normal(1.5 * table["genuine"])
    table.loc[::9, "a"] = np.nan
    return wb.Scores(table, systems)
