# A commented start for your own data
#
#   fairseq-curriculum recipes template > mine.yaml    and edit that, or without a file:
#   fairseq-curriculum run template data.source=de data.target=en data.train=PREFIX

# Muon, a rate that falls to zero at the last update, and embeddings that start from your text.
# Their gain was measured on models up to 256 wide; see docs/methods/fast-training.md.
extends: parts/fast-training

seed: 1
# out: runs/mine              # The default is runs/ and this file's name.
# from: runs/general          # Fine-tune that run, with its vocabulary and architecture.

data:
  source: de
  target: en
  # pairs: [de-en, en-de]     # In place of those two: one model for several directions.
  # Name your raw text in one of these ways. It needs no tokeniser, and may be compressed.
  # dir: corpus               # corpus/train.de, corpus/train.en, corpus/valid.de ...
  # train: corpus/news        # corpus/news.de and corpus/news.en
  # train: corpus/news.tmx    # one file with both: TMX, TSV, CSV, JSON lines, Parquet ...
  # train:
  #   - {name: crawl, path: corpus/crawl}
  #   - {name: own, de: a.txt, en: b.txt, weight: 4, trusted: true}
  # valid and test take the same forms. Without them, pairs are held out from train.
  # deduplicate: true         # Remove repeats, and pairs that are also in valid or test.
  # max_ratio: 3              # Remove training pairs with one side over 3 times the other.

vocab:                        # VOLT picks the size. Any `volt search` flag, such as merges: 8000
  sentencepiece: true
  byte_fallback: true         # No character is ever unknown.

train:                        # Any fairseq-train flag.
  # auto picks the Transformer's size, its dropout and the number of updates from the size of
  # the corpus, and smooths the labels. Any key that you set replaces its choice.
  arch: auto
  share_all_embeddings: true
  # max_update: 3000          # Set this to what you can wait for, above all on a CPU.
  # max_tokens: 4096          # Times update_freq, the tokens in an update on any number of GPUs.
  # The rate must reach zero, so do not stop early. To stop when validation no longer improves,
  # set these instead: {lr_scheduler: inverse_sqrt, lr: 0.001, warmup_updates: 1000, patience: 10}

curriculum:                   # Any --curriculum-* flag. Leave the section out for none.
  difficulty: noise           # Leaves out pairs that are no translations, and doubtful ones.
  # difficulty: noise,domain  # And ends on the pairs that are like `valid`.

average: 5                    # Test the mean of the last five checkpoints. 0 tests the best one.

generate:                     # Any fairseq-generate flag.
  beam: 5

# To learn whether the curriculum helps on your data:
# study:
#   seeds: [1, 2, 3]
#   baseline: plain
#   variants:
#     plain: {curriculum: null}
#     noise: {}
