# The curriculum on its paper's own corpus, at the paper's constant rate and with fast training
# Each pair of variants differs only in the competence, which rises or is fixed at 1.
extends: [parts/tiny-transformer, ../parts/fast-training]

data: {source: en, target: vi, tokenizer: pretokenized, dir: iwslt15-en-vi, placeholders: false}
vocab.merges: 3000

train:
  encoder_embed_dim: 128
  encoder_ffn_embed_dim: 256
  encoder_attention_heads: 4
  decoder_attention_heads: 4
  max_tokens: 1024
  max_update: 4000
  save_interval_updates: 500
  eval_bleu: false

curriculum: {difficulty: rarity, side: source, competence: sqrt, c0: 0.01, steps: 1500}
generate: {beam: 1, split_sentences: false}

study:
  seeds: [1, 2]
  baseline: constant-all
  variants:
    constant-all:
      train: &constant {optimizer: amsgrad, adam_betas: null, lr: 0.001, lr_scheduler: fixed, init_embeddings: random}
      curriculum.c0: 1
    constant-rarity: {train: *constant}
    fast-all: {curriculum.c0: 1}
    fast-rarity: {}
