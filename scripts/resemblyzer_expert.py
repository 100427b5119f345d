"""Evaluate a pretrained speaker encoder as an expert, clean and in white noise.

pip install resemblyzer "setuptools<81"
python scripts/resemblyzer_expert.py path/to/vidtimit
"""

import sys

import workbench as wb


def main() -> None:
    experts = {"resemblyzer": wb.experts.resemblyzer()}
    scores = wb.run(wb.load_corpus(sys.argv[1]), experts, snr_db=[16, 0])
    print(scores.corpus)
    print(scores.error_rates().round(3).to_string(index=False))


if __name__ == "__main__":
    main()
