# The parts of fast training, added one by one: about 30 passes over 5,000 pairs of Multi30k
extends: fast-converged
data.train_pairs: 5000

study.variants:
  decay:
    train: {lr_scheduler: linear_decay}
  decay-muon:
    train: {lr_scheduler: linear_decay, lr: null, warmup_updates: null, optimizer: muon}
