# Fixed shares of noise-look-alikes by the same scores
extends: noise-look-alikes

study:
  seeds: [1]
  baseline: null
  variants:
    unfiltered: null
    noise: null
    best-45: {curriculum: {difficulty: noise, c0: 0.45, c1: 0.45}}
    best-55: {curriculum: {difficulty: noise, c0: 0.55, c1: 0.55}}
