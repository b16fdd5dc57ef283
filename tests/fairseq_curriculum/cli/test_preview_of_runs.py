"""preview and score on a config and on a run, whose lines are not the data-bin's."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from experiments import lines_of, results, splits, tiny_config, write_lines
from training import sentence_pairs, write_data_bin
from warm import curriculum

from fairseq_curriculum.preview.tables import histogram

TOO_LONG = {3, 700}
MISALIGNED = range(0, 1500, 5)


@pytest.fixture(scope="module")
def pairs():
    pairs = splits(train=1500)
    clean = list(pairs["train"])
    for line in MISALIGNED:
        pairs["train"][line] = clean[line][0], clean[line - 1][1]
    for line in TOO_LONG:
        pairs["train"][line] = tuple(" ".join([side] * 40) for side in clean[line])
    return pairs


@pytest.fixture(scope="module")
def config(pairs, tmp_path_factory):
    extra = "data.max_words: 40\ncurriculum.difficulty: noise\ntrain.eval_bleu: false"
    extra += "\ndata.placeholders: false"  # Teaching them would change some pairs.
    return tiny_config(tmp_path_factory.mktemp("noisy"), extra, pairs)


@pytest.fixture(scope="module")
def previewed(config):
    """Before there is a run."""
    return curriculum("preview", config, "--plot", config.parent / "cut.svg").stdout


@pytest.fixture(scope="module")
def trained(config, previewed):
    curriculum("run", config)
    return config.parent / "out"


def test_a_configs_preview_shows_the_pool_that_its_run_then_has(pairs, previewed, trained):
    kept, left_out = re.search(r"keeps ([\d,]+) pairs .* leaves out (\d+)", previewed).groups()
    assert int(kept.replace(",", "")) == results(trained)["pool_size"]
    rows = [row.split("\t") for row in lines_of(trained / "left-out.tsv")[1:]]
    assert len(rows) == int(left_out)
    assert sum(row[-1] != "rank" for row in rows) == pytest.approx(len(MISALIGNED), abs=75)
    listed = {int(row[1]) for row in rows}
    inside, outside = previewed.partition("Just inside")[2].split("Just outside")
    for shown, is_out in [(inside, False), (outside, True)]:
        examples = re.findall(r"pair (\d+) +(.*)\n +(.*)", shown)
        assert len(examples) >= 3
        for number, *sides in examples:
            assert (int(number) in listed) == is_out
            real = pairs["train"][int(number) - 1]
            assert all(map(str.startswith, real, (side.removesuffix("...") for side in sides)))
    assert re.search(r"^ +\S+ +\d+  #*-+( |$)", previewed, re.M)
    assert ElementTree.parse(trained.parent / "cut.svg").getroot().tag.endswith("svg")
    assert curriculum("preview", trained).stdout == previewed


def test_typed_flags_and_keys_overrule_a_runs_own(trained):
    by_flag = curriculum("preview", trained, "--curriculum-c1", 0.5).stdout
    assert "keeps 749 pairs" in by_flag
    assert curriculum("preview", trained, "curriculum.c1=0.5").stdout == by_flag


def test_what_score_writes_for_a_run_is_what_a_config_reads(config, trained, tmp_path):
    curriculum("score", trained, "-o", teacher := tmp_path / "teacher.txt")
    scores = list(map(float, lines_of(teacher)))
    assert len(scores) == 1500
    of_bin = curriculum("score", trained / "data-bin", "--checkpoint", trained / "model.pt").stdout
    kept = [score for line, score in enumerate(scores) if line not in TOO_LONG]
    assert kept == pytest.approx(list(map(float, of_bin.split())), abs=1e-5)

    taught = ["curriculum.difficulty=file", f"curriculum.scores={teacher}"]
    taught += ["curriculum.c0=0.5", "curriculum.c1=0.5", f"out={tmp_path / 'taught'}"]
    assert "keeps 749 pairs" in curriculum("preview", config, *taught).stdout
    curriculum("run", config, *taught)
    listed = {int(row.split("\t")[1]) - 1 for row in lines_of(tmp_path / "taught/left-out.tsv")[1:]}
    assert listed == {n for n in range(1500) if scores[n] > sorted(kept)[748]} - TOO_LONG


def test_a_runs_model_scores_new_text_with_its_own_vocabulary(pairs, trained, tmp_path):
    for side, language in enumerate(["xx", "yy"]):
        write_lines(tmp_path / f"new.{language}", [pair[side] for pair in pairs["train"][4:44]])
    own, new = (
        list(map(float, curriculum("score", trained, *keys).stdout.split()))
        for keys in ([], ["data.dir=null", f"data.train={tmp_path / 'new'}"])
    )
    assert new == pytest.approx(own[4:44], abs=1e-4)


def test_a_runs_preview_has_the_vocabulary_and_the_length_that_it_would_train_with(
    config, tmp_path
):
    keys = ["vocab.merges=null", "train.arch=auto", "train.max_update=null", f"out={tmp_path}"]
    keys += ["curriculum.difficulty=length", "curriculum.competence=validation"]
    curriculum("run", config, *keys, "--until", "binarise")
    narrow = curriculum("preview", tmp_path).stdout
    assert re.search(r"c0 = 0.2, T = \d", narrow)
    wide = curriculum("preview", tmp_path, "train.encoder_embed_dim=1024").stdout
    assert wide != narrow
    assert wide == curriculum("preview", config, *keys, "train.encoder_embed_dim=1024").stdout


def test_score_gives_a_runs_noise_by_the_users_lines(trained):
    done = curriculum("score", trained, "--curriculum-difficulty", "noise")
    noisy = {line for line, score in enumerate(done.stdout.split()) if float(score) > 0}
    assert len(noisy.intersection(MISALIGNED)) > 0.9 * len(MISALIGNED)


def test_preview_shows_each_corpus_share_as_its_weight_moves(tmp_path):
    data = write_data_bin(tmp_path, train=sentence_pairs(300), train1=sentence_pairs(100, 1))
    flags = ["--curriculum-weights", "1,1:9", "--max-update", 100, "--max-tokens", 256]
    shown = curriculum("preview", data, *flags, "--plot", tmp_path / "shares.png").stdout
    times = map(int, re.findall(r"at (\d+)", shown))
    weighted = [100 * (1 + 8 * time / 100) for time in times]
    assert len(weighted) == 5
    row = re.search(r"^train1 +100 +100 (.*)", shown, re.M)[1].split()
    assert row[:-1] == [f"{pairs / (300 + pairs):.1%}" for pairs in weighted]
    assert float(row[-1]) > float(re.search(r"^train .* (\S+)$", shown, re.M)[1]) * 3


def test_a_key_after_a_data_bin_is_refused(tmp_path):
    write_lines(tmp_path / "dict.xx.txt", [])
    done = curriculum("preview", tmp_path, "curriculum.c1=0.5", check=False)
    assert "only a run folder or a config takes KEY=VALUE" in done.stderr


def test_scores_far_above_the_rest_do_not_squash_the_histogram():
    scores = np.concatenate([np.linspace(-1, 1, 900), np.full(100, 100.0)])
    kept, left_out, edges = histogram(scores, 4, cut=450)
    assert edges.tolist() == [-1, -0.5, 0, 0.5, 1]
    assert (kept.tolist(), left_out.tolist()) == ([225, 225, 0, 0], [0, 0, 225, 325])
