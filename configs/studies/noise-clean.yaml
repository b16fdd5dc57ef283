# Multi30k as it is, to see whether `noise` harms a clean corpus
extends: parts/noise-study
data: {source: de, dir: multi30k}
