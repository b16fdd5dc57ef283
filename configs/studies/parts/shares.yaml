# A sweep of fixed shares, with one seed, in place of a noise study's own variants.
study:
  seeds: [1]
  baseline: null
  variants:
    unfiltered: null
    noise: null
