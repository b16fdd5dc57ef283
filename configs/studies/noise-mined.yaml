# Hausa-English pairs, of which most were mined from the web and are look-alikes
extends: parts/noise-study
data: {source: ha, dir: nllb-ha-en}
train.max_update: 1000
