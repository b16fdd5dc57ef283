# Fixed shares of noise-crawl by the same scores
extends: [noise-crawl, parts/shares]

study:
  variants:
    best-55: {curriculum: {difficulty: noise, c0: 0.55, c1: 0.55}}
    best-70: {curriculum: {difficulty: noise, c0: 0.70, c1: 0.70}}
