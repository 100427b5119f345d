"""Write docs/results/claims.md from figures/*/claims.csv: ``python scripts/claims_page.py``."""

import pandas as pd

import workbench as wb
from workbench.papers.claims import HAZEN_CLAIMS, OTHER_SPEECH_CLAIMS, SANDERSON_CLAIMS
from workbench.papers.regimes import POST_HOC_NOTE
from workbench.utils.files import atomic_write, get_resource_path

INTRODUCTION = """\
# The papers' claims

Many of the papers' claims hold on our corpora, a few fail, and about half need more subjects to
decide. These corpora are not the papers' own, so a claim that fails here may hold there.

Each claim is tested as a difference between two error rates, in points, which the claim predicts to
be below 0. It **holds** if its paired 95% interval is below 0, and **fails** if the interval is
above 0. Otherwise there are too few trials to decide, and it is shown as "open".

- "Never worse" allows 1 point, and "little" or "about constant" 2 points.
- A claim about a range of SNRs compares mean EERs. One about *every* SNR or *each* modality shows
  its least favourable comparison.
- "Loses less in noise" compares the increase from clean speech to the mean over 28 to -8 dB.
- The second paper's section 5.3 is tested in street noise at 5 dB.
- There is no correction for multiple tests, so about one verdict in twenty may be due to chance.
- talking-clips has VidTIMIT's voices with swapped faces, so only its lip claims are listed.

`workbench figures claims --corpus PATH --noise city.ogg --snr-db 5` tests the claims on a corpus.
`make figures` writes this page from those results.
"""


def format_claim_rows(section: object, text: str, results: pd.DataFrame) -> list[str]:
    """Return one Markdown row per corpus in `results`. Only the first row names the claim."""
    lines = []
    for row in results.itertuples():
        claim_cells = "| | " if lines else f"| {section} | {text} "
        interval = f"{100 * row.low:+.1f} to {100 * row.high:+.1f}"
        difference = f"{100 * row.difference:+.1f} ({interval})"
        verdict = f"**{row.verdict}**" if row.verdict in ("holds", "fails") else "open"
        lines.append(f"{claim_cells}| {row.corpus} | {difference} | {verdict} |")
    return lines


def render_page() -> str:
    results = wb.papers.measured_claims()
    is_face_swapped = results["corpus"].str.contains("face-swapped")
    results = results[~is_face_swapped | (results["section"] == 4)]
    claims_by_title = {
        "Sanderson & Paliwal": SANDERSON_CLAIMS,
        f"The same fusion rules with other speech experts\n\n{POST_HOC_NOTE}": OTHER_SPEECH_CLAIMS,
        "Hazen et al.": HAZEN_CLAIMS,
    }
    lines = [INTRODUCTION]
    for title, claims in claims_by_title.items():
        lines += [
            f"## {title}\n",
            "| Section | Claim | Corpus | Difference | Verdict |",
            "|---|---|---|---|---|",
        ]
        for claim in claims:
            claim_results = results[results["claim"] == claim.text]
            lines += format_claim_rows(claim.section, claim.text, claim_results)
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    with atomic_write(get_resource_path("docs/results/claims.md")) as temporary_path:
        temporary_path.write_text(render_page(), "utf-8")
