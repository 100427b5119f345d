#!/bin/sh
# Regenerates figures/, data/scores/, data/explorers/ and docs/results/claims.md from the corpora in WORKBENCH_DATA.
set -eu
python -c 'import workbench as wb; wb.experts.resemblyzer()'  # fail early: a figure requires it
data_directory=${WORKBENCH_DATA:?must be set to the directory of the real corpora}
street_noise=$data_directory/noise/ambient/city.ogg

write_figures() {
    corpus=$1
    shift
    workbench figures --corpus "$corpus" --out "figures/$(basename "$corpus")" "$@"
}

workbench measure --corpus "$data_directory/vidtimit" --out data/scores/vidtimit.csv.gz
python scripts/bundled_scores.py "$data_directory/vidtimit"
python -m scripts.precompute_explorers
write_figures demo sanderson-1 sanderson-2 sanderson-8 hazen-1
write_figures "$data_directory/vidtimit" sanderson-4 sanderson-5 sanderson-6 sanderson-9 \
    sanderson-10 sanderson-11 fusion-regimes hazen-3 hazen-table-1 hazen-table-1-handheld \
    recommended robustness-map channels
write_figures "$data_directory/an4" sanderson-4 sanderson-5 sanderson-6
write_figures "$data_directory/an4" hazen-4 --noise "$street_noise" --snr-db 5
python scripts/robust_speech.py "$data_directory"
write_figures "$data_directory/talking-clips" sanderson-10 sanderson-11 hazen-table-2 hazen-table-3
for corpus in vidtimit an4 timit-sample talking-clips; do
    write_figures "$data_directory/$corpus" claims --noise "$street_noise" --snr-db 5
done
python scripts/claims_page.py
rm -f figures/*/contact-sheet.html
python -c 'import workbench as wb; wb.papers.contact_sheet("figures")'
