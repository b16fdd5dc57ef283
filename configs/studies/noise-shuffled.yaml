# Multi30k with 40% of its targets shuffled, as scripts/studies/run.py makes it
extends: parts/noise-study
data: {source: de, dir: multi30k-noisy}
