# Multi30k with 40% of its targets shuffled, as scripts/studies/run.py makes it
extends: parts/noise-study
data: {source: de, dir: multi30k-noisy}

# Here the cut finds all the noise, so this shows what the core costs.
study.variants.cut: {curriculum: {difficulty: noise, c1: auto}}
