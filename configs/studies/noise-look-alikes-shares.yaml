# Fixed shares of noise-look-alikes by the same scores
extends: [noise-look-alikes, parts/shares]

study:
  variants:
    best-45: {curriculum: {difficulty: noise, c0: 0.45, c1: 0.45}}
    best-55: {curriculum: {difficulty: noise, c0: 0.55, c1: 0.55}}
