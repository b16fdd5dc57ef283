"""The guide to training for a domain, on a synthetic mix of two."""

import json

from guides import follow
from made_up_text import sentences, write_lines

TINY = """\
train: {encoder_layers: 1, decoder_layers: 1, encoder_embed_dim: 16, decoder_embed_dim: 16,
  encoder_ffn_embed_dim: 16, decoder_ffn_embed_dim: 16, max_tokens: 400, max_update: 2,
  eval_bleu: false}
vocab: {merges: 100}
generate: {beam: 1, max_len_a: 0, max_len_b: 5}
resources: {gpus: 0, threads: 1}
"""
OTHER_VOWELS = str.maketrans("aeiouä", "yäaeio")
OWN = range(0, 1200, 4)


def test_the_guide_finds_the_domain_and_trains_on_it(tmp_path):
    own, other = iter(sentences(500, consonants="fhjvz")), iter(sentences(900))
    mix = [next(own if line in OWN else other) for line in range(1200)]
    parts = {"mix": mix, **{name: [next(own) for _ in range(8)] for name in ("valid", "test")}}
    for name, lines in parts.items():
        write_lines(tmp_path / f"{name}.de", lines)
        write_lines(tmp_path / f"{name}.en", [line.translate(OTHER_VOWELS) for line in lines])
    write_lines(tmp_path / "sample.de", list(own))

    done = follow("domain", tmp_path, shrink={"extends: template\n": f"extends: template\n{TINY}"})
    assert done.stdout.count("The last pool keeps") == 2
    rows = (tmp_path / "runs/medical/left-out.tsv").read_text("utf-8").splitlines()
    column = rows[0].split("\t").index("line")
    left_out = {int(row.split("\t")[column]) - 1 for row in rows[1:]}
    assert len(left_out) > 800
    assert len(left_out.intersection(OWN)) < 0.2 * len(OWN)
    assert not json.loads((tmp_path / "runs/plain/results.json").read_bytes())["has_curriculum"]
    assert len((tmp_path / "translated.en").read_text("utf-8").splitlines()) == 8
