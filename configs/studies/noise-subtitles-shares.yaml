# Fixed shares of noise-subtitles by the same scores
extends: [noise-subtitles, parts/shares]

study:
  variants:
    best-35: {curriculum: {difficulty: noise, c0: 0.35, c1: 0.35}}
    best-50: {curriculum: {difficulty: noise, c0: 0.50, c1: 0.50}}
    best-75: {curriculum: {difficulty: noise, c0: 0.75, c1: 0.75}}
