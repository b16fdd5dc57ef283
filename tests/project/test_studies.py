"""The price rule against trained models, and the studies' scripts and results."""

import gzip
import itertools
import json
import math
import runpy
import statistics
import sys
import zipfile

import numpy as np
import pytest
from commands import ROOT, corpus, refusal, run

from fairseq_curriculum.experiment.config import study
from fairseq_curriculum.results import read_results
from volt_plugin import SearchSettings, search
from volt_plugin.searching import price

STUDIES = ROOT / "scripts" / "studies"
PUBLISHED = [sys.executable, STUDIES / "published.py"]
KEPT = json.loads((ROOT / "results" / "picks" / "published.json").read_bytes())
PAGE = (ROOT / "docs" / "methods" / "results.md").read_text("utf-8")


def regrets(size_of):
    return [
        max(s["test"]) - np.interp(math.log(size_of(s)), np.log(s["sizes"]), s["test"])
        for s in KEPT["sweeps"]
    ]


def test_the_constants_are_the_fitted_ones():
    assert KEPT["constants"] == [price.NATS_PER_DIMENSION, price.SMALL_CORPUS]


def test_the_pick_loses_little_and_beats_every_fixed_size():
    ours = regrets(lambda sweep: sweep["picks"]["default"])
    assert statistics.fmean(ours) <= 0.5
    assert max(ours) <= 1
    for size in np.geomspace(100, 64_000, 200):
        assert sum(ours) < sum(regrets(lambda _, size=size: size))
    row = next(line for line in PAGE.splitlines() if line.startswith("| **The default**"))
    assert row.replace(" ", "").split("|")[2:4] == [f"{np.mean(ours):.2f}", f"{max(ours):.2f}"]


def test_a_habits_regret_is_the_best_score_less_its_own():
    lost = []
    for path in (ROOT / "results").glob("vocabulary-*.json"):
        runs = json.loads(path.read_bytes())["runs"]
        scores = {r["variant"]: r["chrf" if "ted" in path.name else "bleu"] for r in runs}
        lost.append(max(scores.values()) - scores["merges-10000"])
    assert f"|10,000merges|{np.mean(lost):.2f}|{max(lost):.2f}|" in PAGE.replace(" ", "")


def test_the_kept_picks_are_those_of_the_shipped_rule():
    found = json.loads(run(*PUBLISHED, *corpus("published-sweeps").glob("*/")).stdout)
    assert found == {sweep["title"]: sweep["picks"]["default"] for sweep in KEPT["sweeps"]}


def test_a_price_of_40_picks_what_it_always_did():
    files = sorted(corpus("ted-az-en").glob("train.*"))
    assert search(files, SearchSettings(price=40, price_growth=0.1)).merges == 6862


@pytest.fixture
def sweep(tmp_path):
    """Savings fall from 2,000 nats a merge to 100 at 300 merges, or at 1,200 on the other side."""
    folder = tmp_path / "xx-yy"
    folder.mkdir()
    sides = {"source": (100, 300), "target": (400, 1200)}
    sizes = {side: {"alphabet": n, "characters": 3_000_000} for side, (n, _) in sides.items()}
    (folder / "corpus.json").write_text(json.dumps({"width": 512, **sizes}))
    for side, (_, bend) in sides.items():
        rows = [(0, 9e6), (bend, 9e6 - 2000 * bend), (bend + 1000, 9e6 - 2000 * bend - 1e5)]
        text = "Merges\ttokens\tnats\n" + "".join(f"{k}\t1\t{nats}\n" for k, nats in rows) + "\n"
        (folder / f"{side}.tsv").write_text(text, "utf-8-sig", newline="\r\n")
    return folder


def test_a_sweep_without_scores_gets_the_mean_of_its_sides_picks(sweep):
    assert json.loads(run(*PUBLISHED, ".", cwd=sweep).stdout) == {"xx-yy": 800}


def test_a_damaged_sweep_is_named(sweep):
    (sweep / "target.tsv").write_text("merges\ttokens\n0\t5\n")
    assert "target.tsv: has no 'nats'" in refusal(*PUBLISHED, sweep)


def test_the_corpora_are_laid_out_from_their_publishers_files(tmp_path):
    """Every download is a synthetic file that is already in place, so nothing is fetched."""
    rows = "".join(f"en {n}\tes {n}\nen {n}\tother {n}\n" for n in range(4005))
    archives = {
        "tatoeba-en-es/spa-eng.zip": {"spa-eng/spa.txt": rows},
        "ntrex-128/c9f006f2c132c932b83ccd7aaa6a35930dd9c370.zip": {
            "NTREX-c9/NTREX-128/newstest2019-src.eng.txt": "a  b\r\nc\r\n",
            "NTREX-c9/NTREX-128/newstest2019-ref.khm.txt": "d\ne\n",
        },
    }
    names = {
        "multi30k/{}.{}.gz": (("train", "val", "test_2016_flickr"), ("de", "en")),
        "ted-az-en/ted-{}.orig.{}": (("train", "dev", "test"), ("aze", "eng")),
        "iwslt15-en-vi/{}.{}": (("train", "tst2012", "tst2013"), ("en", "vi")),
        "opensubtitles-de-en/{}.{}": (("tatoeba-test-v2021-03-30",), ("deu", "eng")),
    }
    texts = {
        pattern.format(name, side): "".join(f"{name} {side} {n}\n" for n in range(3002))
        for pattern, (splits, sides) in names.items()
        for name, side in itertools.product(splits, sides)
    }
    for side in ("de", "en"):
        texts[f"opensubtitles-de-en/OpenSubtitles.de-en.{side}"] = "I' m sure you don 't.\n"
    for side in ("de", "es"):
        texts[f"labelled-pairs/sorted.en-{side}"] = "u\tu\tdog\tHund\t1\t2\t0.7\tV\t\n"
    for name in (*texts, *archives):
        path = tmp_path / ".downloads" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name in texts:
            data = texts[name].encode()
            path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        else:
            with zipfile.ZipFile(path, "w") as archive:
                for member, text in archives[name].items():
                    archive.writestr(member, text)

    script = runpy.run_path(str(STUDIES / "corpora.py"))
    for name, lay_out in script["CORPORA"].items():
        wanted = tmp_path / ".downloads" / name  # A name that is missing fails here, offline.
        lay_out(lambda address, wanted=wanted: wanted / address.rpartition("/")[2])
        script["lay_out"](name, tmp_path, tmp_path / ".downloads")

    def lines(name):
        return gzip.decompress((tmp_path / f"{name}.gz").read_bytes()).decode().splitlines()

    assert lines("multi30k/valid.de")[0] == "val de 0"
    assert lines("ted-az-en/valid.az")[0] == "dev aze 0"
    assert lines("iwslt15-en-vi/test.vi")[0] == "tst2013 vi 0"
    assert len(lines("tatoeba-en-es/train.en")) == 5
    assert not set(lines("tatoeba-en-es/train.en")) & set(lines("tatoeba-en-es/test.en"))
    german, english = (lines(f"opensubtitles-de-en/test.{side}") for side in ("de", "en"))
    assert [line.replace("deu", "eng") for line in german] == english
    assert lines("opensubtitles-de-en/train.en") == ["I'm sure you don't."]
    assert lines("ntrex-128/train.eng") == ["a b", "c"]
    assert lines("labelled-pairs/paracrawl-de-en/pairs.tsv")[1] == "V\tHund\tdog\t0.7"


@pytest.mark.parametrize("path", sorted(ROOT.glob("results/*.json")), ids=lambda path: path.stem)
def test_each_kept_result_is_of_a_run_of_its_study(path):
    config = ROOT / "configs/studies" / f"{path.stem}.yaml"
    runs = study.load(str(config) if config.exists() else path.stem, []).runs  # Or a recipe.
    kept = {(results.variant, results.seed) for results in read_results(path)}
    assert kept <= {(one.variant, one.config.seed) for one in runs}
