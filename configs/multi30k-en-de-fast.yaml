# Multi30k en-de, which reaches the published 41.02 in two hours of one core
# The model is that of Wu et al. (2021). The vocabulary, the batches and the optimiser are ours.
extends: [parts/multi30k, parts/small-transformer, parts/fast-training]

data: {source: en, target: de, lowercase: true, placeholders: false}
vocab.merges: 5000

train:
  encoder_layers: 4
  decoder_layers: 4
  dropout: 0.25
  weight_decay: 0.1
  max_tokens: 2048
  max_update: 10000
  # To save time, validate by the loss, and not at the ends of epochs as well.
  eval_bleu: false
  save_interval: 1000
  validate_interval: 1000

average: 5
generate: {beam: 5, split_sentences: false}
score.tokenized_bleu: moses

published:
  source: Wu, Kong, Bi, Li and Kao (ACL 2021).
  note: The paper has 41.02 with this model, which we take to be lower-cased, tokenised BLEU.
