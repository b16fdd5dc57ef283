# Fast training where the stock recipe converges: about 70 passes over 2,000 pairs of Multi30k
extends: [parts/multi30k, parts/warm-up]
data.train_pairs: 2000
vocab.merges: 2000

train:
  dropout: 0.2
  criterion: label_smoothed_cross_entropy
  label_smoothing: 0.1
  max_update: 3000
  eval_bleu: false

study:
  seeds: [1]
  baseline: stock
  variants:
    stock: {}
    fast:
      train: &fast {lr_scheduler: linear_decay, lr: null, warmup_updates: null, optimizer: muon, init_embeddings: corpus}
    # The same two trainings, tested as the template does.
    stock-averaged: {average: 5}
    fast-averaged: {average: 5, train: *fast}
