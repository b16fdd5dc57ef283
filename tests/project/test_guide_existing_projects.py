"""The guide's commands, each in a fork of a process that has fairseq, on a tiny model."""

import re
import shlex

import numpy as np
from commands import ROOT
from forking import run_forked
from guides import shell_blocks
from training import PLUGIN, TRANSFORMER, checkpoint, logged, sentence_pairs, write_data_bin

TINY = f"{TRANSFORMER} --max-tokens 256 --cpu --num-workers 0 --log-format json --log-interval 1"


def command(block, updates=None):
    block = block.replace("\\\n", "").replace("$(fairseq-curriculum user-dir)", str(PLUGIN))
    return shlex.split(f"{block} {TINY} --max-update {updates}" if updates else block)


def test_the_guide_runs_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pairs = [(" ".join(source.split()[::-1]), target) for source, target in sentence_pairs(1200)]
    others = sentence_pairs(400, 5)
    pairs[::3] = [(pair[0], other[1]) for pair, other in zip(pairs[::3], others, strict=True)]
    data = write_data_bin(tmp_path / "data-bin", train=pairs, valid=sentence_pairs(10, 1))
    page = (ROOT / "docs/guides/existing-projects.md").read_text("utf-8")
    (code,) = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    (tmp_path / "my_project").mkdir()
    (tmp_path / "my_project/__init__.py").write_text(code)
    preview, train, export, own_task, join = shell_blocks("existing-projects")

    shown = run_forked(*command(preview)).stdout
    kept = int(re.search(r"keeps (\d+) pairs", shown)[1])
    (scores,) = map(np.load, data.glob("curriculum-scores/noise-*.npy"))
    assert np.mean(np.argsort(scores)[:kept] % 3 == 0) < 0.2
    assert 500 < np.count_nonzero(scores <= 0) < 950
    assert 400 < kept < 750

    plain = logged(run_forked(*command(train, 4)))
    assert plain[-1]["pool_size"] == kept
    run_forked(*command(export))
    assert checkpoint("stock.pt")["cfg"]["task"]["_name"] == "translation"

    dropped = logged(run_forked(*command(own_task, 4)))
    assert [line["pool_size"] for line in dropped] == [line["pool_size"] for line in plain]
    assert dropped[0]["loss"] != plain[0]["loss"]

    (tmp_path / "begun").mkdir()
    (tmp_path / "stock.pt").rename("begun/checkpoint_last.pt")
    joined = logged(run_forked(*command(join, 6)))
    assert [(line["num_updates"], line["pool_size"]) for line in joined] == [(5, kept), (6, kept)]
