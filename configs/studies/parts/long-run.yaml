# Many passes over a small sample, in which a smaller pool is learnt by heart sooner.
data.train_pairs: 6000
train: {max_update: 2500, dropout: 0.1}

study:
  seeds: [1]
  baseline: cut
  variants:
    unfiltered: null
    cut: {curriculum: {difficulty: noise, c1: auto}}
