# Fixed shares of noise-mined by the same scores
extends: [noise-mined, parts/shares]

study:
  variants:
    best-25: {curriculum: {difficulty: noise, c0: 0.25, c1: 0.25}}
    best-40: {curriculum: {difficulty: noise, c0: 0.40, c1: 0.40}}
    best-55: {curriculum: {difficulty: noise, c0: 0.55, c1: 0.55}}
