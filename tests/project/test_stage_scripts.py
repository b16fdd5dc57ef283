"""The shell pipeline, on Windows text under awkward paths in the C locale."""

import gzip
import json
import re
import shutil

import pytest
import sacrebleu
from commands import ROOT, refusal, run
from preparing import contents

from fairseq_curriculum.experiment.stages.synthetic import sentence_pairs

pytestmark = pytest.mark.slow

SCRIPTS = ROOT / "scripts"
C_LOCALE = {"LC_ALL": "C"}
BRIEFLY = "--encoder-layers 1 --decoder-layers 1 --max-update 12 --warmup-updates 5 --cpu"
PAIRS = sentence_pairs(320)
TEST = [*PAIRS[310:315], ("", ""), ("gr\u2028ün\r@@ x", "a\fb @@"), *PAIRS[315:]]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    data = tmp_path_factory.mktemp("shell") / "my tëxt"
    data.mkdir()
    for split, pairs in {"train": PAIRS[:300], "valid": PAIRS[300:310], "test": TEST}.items():
        sources, targets = ("\r\n".join(side) for side in zip(*pairs, strict=True))
        (data / f"{split}.xx").write_bytes(sources.encode("utf-8-sig"))
        (data / f"{split}.yy.gz").write_bytes(gzip.compress(targets.encode()))
    out = data.parent / "my rün"
    log = run(SCRIPTS / "pipeline.sh", data, "xx", "yy", out, *BRIEFLY.split(), env=C_LOCALE).stdout
    assert re.search(r"for a model of width 128\b.*Embedding\(\d+, 128,", log, re.DOTALL)
    assert "'_name': 'muon'" in log
    return data, out


def test_every_test_line_is_translated_and_scored(folders):
    _, out = folders
    hypotheses = (out / "hypotheses.txt").read_bytes().decode().split("\n")[:-1]
    assert len(hypotheses) == len(TEST)
    expected = sacrebleu.corpus_bleu(hypotheses, [[target for _, target in TEST]])
    scored = json.loads((out / "bleu.json").read_text())
    assert scored["score"] == pytest.approx(expected.score, abs=0.01)
    assert f"ref_len = {expected.ref_len})" in scored["verbose_score"]
    assert not list(out.glob(".unfinished-*"))


def test_translations_come_in_the_order_of_the_test_set(folders, tmp_path):
    data, out = folders
    copy = shutil.copytree(out, tmp_path / "out")
    # With this flag, fairseq gives each reference as its translation.
    shutil.rmtree(copy / "bin/vocab")  # As fairseq-preprocess left it for version 0.1.
    (copy / "bin/data-bin.json").unlink()
    (copy / "checkpoints/checkpoint_best.pt").unlink()  # Fast training translates with the last.
    run(SCRIPTS / "generate.sh", data, "xx", "yy", copy, "--score-reference", "--cpu")
    lines = (copy / "hypotheses.txt").read_bytes().decode().split("\n")[:-1]
    assert lines[:5] + lines[7:] == [target for _, target in PAIRS[310:]]


def test_unequal_sides_are_refused_and_the_earlier_data_bin_stays(folders, tmp_path):
    data, out = folders
    shutil.copytree(data, tmp_path / "data")
    (tmp_path / "data/valid.xx").write_text("one\ntwo\n")
    before = contents(out)
    message = refusal(SCRIPTS / "binarize.sh", tmp_path / "data", "xx", "yy", out)
    assert "valid.xx has 2 lines" in message
    assert "valid.yy.gz has 10" in message
    assert contents(out) == before


def test_no_stage_parts_a_model_from_its_vocabulary(folders, tmp_path):
    data, out = folders
    copy = shutil.copytree(out, tmp_path / "out")
    arguments, before = (data, "xx", "yy", copy), contents(copy)
    run(SCRIPTS / "vocabulary.sh", *arguments)
    for script, flags, variables, message in (
        ("vocabulary.sh", ["--merges", 7], {}, "vocab would be replaced"),
        ("binarize.sh", ["--nwordssrc", 60], {}, "dict.xx.txt would be replaced"),
        ("pipeline.sh", [], {"TOKENIZER": "moses"}, "begun with TOKENIZER=none"),
        ("train.sh", [], {"CURRICULUM": "none"}, "begun with CURRICULUM=rarity"),
    ):
        assert message in refusal(SCRIPTS / script, *arguments, *flags, env=variables)
    assert contents(copy) == before


def test_a_model_from_before_there_were_recipes_is_taken_for_adams(folders, tmp_path):
    data, out = folders
    copy = shutil.copytree(out, tmp_path / "out")
    shutil.rmtree(copy / "settings")
    message = refusal(SCRIPTS / "train.sh", data, "xx", "yy", copy, env={"RECIPE": "fast"})
    assert "begun with RECIPE=stock" in message


def test_the_stock_baseline_with_moses_two_ranks_and_averaging(tmp_path):
    import torch
    from fairseq.checkpoint_utils import load_checkpoint_to_cpu

    for split, pairs in {"train": PAIRS[:60], "valid": PAIRS[60:64], "test": PAIRS[64:68]}.items():
        for language, lines in zip(("de", "en"), zip(*pairs, strict=True), strict=True):
            text = "".join(f'A well-known "{line.strip(" .")}".\n' for line in lines)
            (tmp_path / f"{split}.{language}").write_text(text, "utf-8")
    variables = {"CURRICULUM": "none", "RECIPE": "stock", "TOKENIZER": "moses", "LOWERCASE": "yes"}
    variables |= {"MODEL_DIM": "16", "RANKS": "2", "AVERAGE": "2"}
    arguments = (tmp_path, "de", "en", out := tmp_path / "out")
    flags = [*BRIEFLY.split(), "--max-update", 4, "--save-interval-updates", 2, "--max-tokens", 200]
    log = run(SCRIPTS / "pipeline.sh", *arguments, *flags, env=variables).stdout
    assert "task: TranslationTask" in log
    assert "training on 2 devices" in log
    assert "|model-dim:16|" in (out / "vocab/vocabulary.json").read_text()
    assert "@-@" in (out / "text/test.de").read_text("utf-8")
    assert json.loads((out / "bleu.json").read_text())["case"] == "lc"
    assert "@" not in (out / "hypotheses.txt").read_text("utf-8")

    names = ("1_2", "last", "average")
    states = (load_checkpoint_to_cpu(f"{out}/checkpoints/checkpoint_{name}.pt") for name in names)
    first, last, mean = (state["model"]["encoder.embed_tokens.weight"] for state in states)
    assert not torch.equal(first, last)
    assert torch.allclose(mean, (first + last) / 2)


def test_a_missing_file_is_named(tmp_path):
    message = refusal(SCRIPTS / "pipeline.sh", tmp_path, "xx", "yy", tmp_path / "out")
    assert f"{tmp_path}/train.xx: no such file" in message
    assert not (tmp_path / "out").exists()
