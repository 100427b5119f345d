import re
from dataclasses import replace
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

import workbench as wb

SPECIAL_CHARACTERS = "<script>$x_1$ & 100% |\\input{a}"


def render_report(scores, directory, **options):
    return wb.report(scores, directory / "report.html", **options).read_text("utf-8")


def parse_start_tags(page):
    """Return the name and attributes of each element of `page`."""
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, attributes: tags.append((name, dict(attributes)))
    parser.feed(page)
    return tags


def extract_verdict(page):
    return unescape(re.search('"verdict">(.*?)</p>', page)[1])


@pytest.fixture(scope="module")
def scores(make_scores):
    """Scores with HTML, LaTeX and Markdown syntax in the system, corpus and group names."""
    simulated = make_scores(20, 4, gaps={SPECIAL_CHARACTERS: 2.5, "voice": 2.0})
    subject_ids = [f"p{index:03}" for index in range(20)]
    subjects = pd.DataFrame({"id": subject_ids, "<b>": [SPECIAL_CHARACTERS, "b"] * 10})
    table = simulated.table.assign(q=simulated.table.index // 20)
    simulated = replace(simulated, table=table, corpus=SPECIAL_CHARACTERS, qualities=("q",))
    return simulated.with_details(subjects)


@pytest.fixture(scope="module")
def page(scores, tmp_path_factory):
    return render_report(scores, tmp_path_factory.mktemp("report"), by="<b>")


@pytest.mark.integration
def test_report_contains_all_applicable_sections(page):
    headings = re.findall('<h2 id="(.*?)">(.*?)</h2>', page)

    assert headings == [
        ("inputs", "Inputs"),
        ("error_rates", "Error rates"),
        ("calibration", "Calibration"),
        ("fusion", "Fusion"),
        ("by_group", "By group"),
        ("quality", "Quality"),
        ("identification", "Identification"),
        ("worst_errors", "Worst errors"),
    ]


@pytest.mark.integration
def test_report_escapes_html_in_names(page):
    tag_names = {name for name, _ in parse_start_tags(page)}

    assert not tag_names & {"script", "b", "link"}


@pytest.mark.integration
def test_report_references_no_external_resource(page):
    urls = [
        attributes[name]
        for _, attributes in parse_start_tags(page)
        for name in ("src", "href")
        if name in attributes
    ]

    assert all(url.startswith(("data:image/png", "#")) for url in urls)


@pytest.mark.integration
def test_verdict_states_eers_of_best_system_and_fusion(scores, page):
    fused_eer = wb.fusion.compare(scores, ["logistic"]).table["eer"].iloc[-1]

    verdict = extract_verdict(page)

    assert f"EER of {scores.eer(SPECIAL_CHARACTERS):.2%}" in verdict
    assert f"fusion has {fused_eer:.2%}" in verdict


@pytest.mark.integration
def test_verdict_names_degraded_group_of_second_best_system(make_scores, tmp_path):
    scores = make_scores(40, 6, gaps={"face": 4.0, "voice": 3.5})
    subject_ids = [f"p{index:03}" for index in range(40)]
    scores = scores.with_details(pd.DataFrame({"id": subject_ids, "site": [*"aaab"] * 10}))
    is_degraded = scores.genuine & (scores.table["site"] == "b").to_numpy()
    scores = scores.with_system("voice", scores["voice"] - 3 * is_degraded)
    gap = scores.summary("voice", by="site").set_index("site").loc["b", "gap"]

    verdict = extract_verdict(render_report(scores, tmp_path, by="site", rules=["logistic"]))

    assert verdict.startswith("face is the best system")
    assert f"EER of voice is significantly above the overall EER for b, {100 * gap:+.2f}" in verdict
    assert "no group's EER is significantly above the overall EER with face" in verdict
    assert "logistic fusion" in verdict.partition("By site")[2]


@pytest.fixture
def single_class_groups(make_scores):
    """Scores whose ``site`` column separates genuine from impostor trials."""
    scores = make_scores().only("voice")
    return replace(scores, table=scores.table.assign(site=np.where(scores.genuine, "a", "b")))


@pytest.mark.integration
def test_verdict_reports_groups_without_eer_as_untested(single_class_groups, tmp_path):
    verdict = extract_verdict(render_report(single_class_groups, tmp_path, by="site"))

    assert "By site, no group has enough trials for an EER with voice." in verdict


def test_verdict_omits_groups_unless_requested(single_class_groups, tmp_path):
    assert "By site" not in extract_verdict(render_report(single_class_groups, tmp_path))


def test_verdict_by_attack_names_strongest_attack(tmp_path):
    table = pd.DataFrame({"label": ["bonafide", "spoof", "spoof"] * 20})
    table["attack"] = ["-", "A01", "A02"] * 20
    table["score"] = np.tile([3.0, -9, 2.5], 20) + np.random.default_rng(0).normal(size=60)

    verdict = extract_verdict(render_report(wb.read_scores(table), tmp_path, by="attack"))

    assert "has its highest EER against A02" in verdict


def read_score_lists():
    return wb.read_scores(genuine=[2, 4, 5, 6], impostor=[0, 1, 1, 3])


def read_countermeasure_scores():
    table = pd.DataFrame({"label": ["bonafide", "spoof"] * 9, "score": [3.5, 0.5] * 9})
    return wb.read_scores(table)


@pytest.mark.parametrize("read_input", [read_score_lists, read_countermeasure_scores])
def test_report_without_ids_omits_conditions_and_provenance(read_input, tmp_path):
    page = render_report(read_input(), tmp_path)

    assert "has an EER of" in page
    assert 'id="conditions"' not in page
    assert "sha256 of audio" not in page


@pytest.mark.integration
def test_report_of_snr_sweep_includes_conditions_and_provenance(tmp_path):
    scores = wb.load_scores().where(split=0)

    page = render_report(scores.rows(scores["snr_db"] < 0), tmp_path, rules=["logistic"])

    assert "best system" in page
    assert 'id="conditions"' in page
    assert "sha256 of audio" in page


@pytest.fixture(scope="module")
def group_summary(scores):
    return scores.summary(by="<b>")


@pytest.mark.parametrize("export_table", [wb.to_latex, wb.to_markdown])
def test_table_export_includes_confidence_intervals(scores, group_summary, export_table):
    low, high = scores.eer_interval("voice")

    assert f"({100 * low:.2f} to {100 * high:.2f})" in export_table(group_summary)


def test_to_latex_escapes_special_characters(group_summary):
    latex = wb.to_latex(group_summary)

    separator_counts = {len(re.findall(r"(?<!\\)&", line)) for line in latex.splitlines()[4:-2]}
    assert r"\$x\_1\$ \& 100\% \textbar{}\textbackslash{}input\{a\}" in latex
    assert len(separator_counts) == 1


def test_to_markdown_escapes_special_characters(group_summary):
    markdown = wb.to_markdown(group_summary)

    separator_counts = {len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines()}
    assert "<script>" not in markdown
    assert len(separator_counts) == 1
