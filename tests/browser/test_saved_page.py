"""The fusion explorer's saved page, opened from a file with the network off."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from workbench.explore.framework.canvas import Canvas
from workbench.explore.fusion_explorer.controller import FusionExplorer
from workbench.explore.fusion_explorer.page import grid
from workbench.explore.fusion_explorer.readout import create_rate_readout

MARKUP = "</script><img src=x onerror=alert(1)>$$x$$"
SNR_LEVELS_DB = {"clean": np.inf, "-8 dB": -8.0}
MOVE_SLIDERS_JS = """(fractions) => Object.entries(fractions).map(([name, fraction]) => {
    const input = document.querySelector(`#${name} input`);
    input.value = Math.round(fraction * input.max);
    input.dispatchEvent(new Event("input"));
    return [name, document.querySelector(`#${name} b`).textContent];
})"""


@pytest.fixture(scope="module", autouse=True)
def reduce_computation():
    """Use a coarser grid, and skip the explorer's redrawing and significance tests."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(Canvas, "refresh", lambda canvas: None)
        monkeypatch.setattr(FusionExplorer, "refresh", lambda explorer: None)
        monkeypatch.setattr(grid, "_MAX_RULE_COUNT", 200)
        yield


@contextmanager
def open_offline(browser, path):
    """Yield the page, and then check that it made no request and logged no error."""
    page = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    errors = []
    urls = []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: urls.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_function("() => Bokeh.index.roots.every((view) => view.has_finished())")
    yield page
    page.close()
    assert errors == []
    assert urls == [path.as_uri()]


@pytest.fixture(scope="module")
def shared_explorer():
    scores = wb.load_scores()
    return wb.explore.fusion(scores.rows(np.isin(scores["snr_db"], list(SNR_LEVELS_DB.values()))))


@pytest.fixture(scope="module")
def shared_page(browser, shared_explorer, tmp_path_factory):
    path = shared_explorer.save(tmp_path_factory.mktemp("page") / "fusion.html")
    with open_offline(browser, path) as page:
        yield page


@pytest.fixture
def saved_page(shared_page):
    shared_page.dispatch_event("#restore", "click")
    return shared_page


def get_page_rates(page):
    return page.locator("#metrics b").all_text_contents()


def get_explorer_rates(explorer):
    readout = create_rate_readout(explorer.settings.create_state())
    return [metric.value for metric in readout.metrics]


def move_sliders(page, fractions):
    """Move each slider to a fraction of its range, and return the texts of their values."""
    return dict(page.evaluate(MOVE_SLIDERS_JS, fractions))


def test_page_opens_on_the_fitted_rule(saved_page, shared_explorer):
    assert get_page_rates(saved_page) == get_explorer_rates(shared_explorer.reset())


def test_page_rates_equal_the_explorers_at_random_settings(saved_page, shared_explorer):
    rng = np.random.default_rng(0)
    shared_explorer.reset()
    for index in range(20):
        rule_name = "adaptive" if index % 4 else "fixed"
        saved_page.select_option("#rule", rule_name)
        names = ["weight", "a", "b"] if rule_name == "adaptive" else ["weight"]
        if index >= 6:  # until then, the threshold follows the rule
            names.append("threshold")
        texts = move_sliders(saved_page, {name: rng.random() for name in ["level", *names]})
        snr_db = SNR_LEVELS_DB[texts.pop("level")]
        values = {name: float(text) for name, text in texts.items()}
        shared_explorer.set(rule=rule_name, snr_db=snr_db, **values)

        assert get_page_rates(saved_page) == get_explorer_rates(shared_explorer), values


def test_page_slider_responds_to_the_keyboard(saved_page):
    slider = saved_page.get_by_role("slider", name="Signal to noise")
    slider.press("ArrowRight")

    assert slider.get_attribute("aria-valuetext") == "-8 dB"


def test_page_weight_map_click_selects_a_fixed_weight(saved_page):
    saved_page.click("#weight-figure .plot", position={"x": 100, "y": 1})

    assert saved_page.text_content("#description") == "fixed rule, 1.00 speech + 0.00 face"


def test_page_fits_a_laptop_screen_and_a_phones_width(saved_page):
    assert saved_page.evaluate("document.documentElement.scrollHeight") == 720
    saved_page.set_viewport_size({"width": 390, "height": 844})
    saved_page.wait_for_function("() => document.documentElement.scrollWidth === 390")
    saved_page.set_viewport_size({"width": 1280, "height": 720})


def test_page_of_user_scores_shows_markup_as_text_and_omits_unused_controls(browser, tmp_path):
    simulated = wb.simulate_scores([1, 2, 1.5])
    systems = (MARKUP, *simulated.systems[1:])
    table = simulated.table.rename(columns={simulated.systems[0]: MARKUP}).iloc[::7].copy()
    table.loc[table.index[::9], MARKUP] = np.nan
    explorer = wb.explore.fusion(replace(simulated, table=table, systems=systems, corpus=MARKUP))

    with open_offline(browser, explorer.save(tmp_path / "fusion.html")) as page:
        assert page.text_content("#corpus") == MARKUP
        assert page.locator(".slider:visible span").all_text_contents() == [
            f"Weight of {MARKUP}",
            "Threshold",
        ]
        assert get_page_rates(page) == get_explorer_rates(explorer)

        move_sliders(page, {"weight": 1})
        explorer.set(**{f"weight_{name}": float(name == MARKUP) for name in systems})
        assert get_page_rates(page) == get_explorer_rates(explorer)
