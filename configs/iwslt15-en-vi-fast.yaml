# IWSLT15 En-Vi, aimed at the published 28.06 in four CPU hours
# Its score was measured in two parts: 9,000 updates, and then the rest with --continue.
extends: [parts/iwslt15-en-vi, parts/small-transformer, parts/fast-training]

data.placeholders: false
vocab.merges: 5000

train:
  encoder_layers: 4
  decoder_layers: 4
  encoder_ffn_embed_dim: 512
  # So few passes need little dropout.
  dropout: 0.05
  weight_decay: 0.1
  max_tokens: 3072
  max_update: 13500
  # To save time, validate by the loss, and not at the ends of epochs as well.
  eval_bleu: false
  save_interval: 1000
  validate_interval: 1000

average: 5
generate: {beam: 5, split_sentences: false}
score.tokenized_bleu: moses

published:
  source: Platanios, Stretcu, Neubig, Póczos and Mitchell (NAACL 2019).
  note: The paper's plain Transformer, of width 512, has a tokenised BLEU of 28.06.
