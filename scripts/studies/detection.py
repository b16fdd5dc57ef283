"""Measures how well `noise` and `domain` find what they look for, with no training.

The figures go to results/detection/figures.json, from which report.py fills its tables.
"""

import argparse
import json
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
from damage import KINDS, Pair, damage, look_alikes
from figures import RESULTS, figure, markdown, rows_of
from scipy.stats import mannwhitneyu

from fairseq_curriculum.scoring.lexical.encoder import Judge, SentenceEncoder
from fairseq_curriculum.scoring.lexical.features import weighed
from fairseq_curriculum.scoring.lexical.moore_lewis import learn_domain
from fairseq_curriculum.scoring.lexical.noise_model import learn_noise
from fairseq_curriculum.scoring.lexical.words import WordPairs
from fairseq_curriculum.scoring.noise import score_pairs
from fairseq_curriculum.text import Strings
from volt_plugin.support.atomic import write_text
from volt_plugin.support.textio import read_lines

FIGURES = RESULTS / "detection" / "figures.json"
FITTED_LANGUAGES, OTHER_LANGUAGES = ("bg", "es", "fi", "hr", "pl"), ("de", "et", "ga", "lv", "pt")
LOOK_ALIKE_SHARES = (0.1, 0.3, 0.6)
CORPORA = {
    "Multi30k de-en": ("multi30k", "de", "en"),
    "Tatoeba en-es": ("tatoeba-en-es", "en", "es"),
    "IWSLT15 en-vi": ("iwslt15-en-vi", "en", "vi"),
    "Kyoto ja-en": ("kyoto-ja-en", "ja", "en"),
    "TED az-en": ("ted-az-en", "az", "en"),
    "NTREX km-en": ("ntrex-128", "khm", "eng"),
}
MOST_PAIRS = 10_000  # The last ones: the constants were chosen on the first, with another seed.
WRONG_LANGUAGES = ("fra", "pol", "rus", "ind")
DOMAINS = ("medical", "law", "it", "koran", "news", "talks")
SAMPLE_LINES = 500
STUDIES = {
    "crawl": "Web crawl, af-en",
    "mined": "Mined pairs, ha-en",
    "subtitles": "Subtitles, de-en",
    "look-alikes": "Multi30k, 40% look-alikes",
    "shuffled": "Multi30k, 40% shuffled",
    "clean": "Multi30k as it is",
}
CORE_STUDIES = {
    "shuffled": "Short: Multi30k, 40% shuffled",
    "crawl-long": "Long: web crawl",
    "look-alikes-long": "Long: Multi30k, 40% look-alikes",
}
SPLITS, POOLS = {"valid": "Validation", "test": "Test"}, {"cut": "cut", "noise": "default"}
ENCODER, ENCODED_OF_A_LABEL = "sentence-transformers/LaBSE", 40


class Judged(NamedTuple):
    """A ParaCrawl pair with its label: V for valid, A for misaligned, or another."""

    label: str
    pair: Pair
    bicleaner: float
    is_agreed: bool


def judged_rows(data: Path, language: str) -> list[Judged]:
    path = data / "labelled-pairs" / "judged-twice" / f"en-{language}.tsv.gz"
    _, *rows = (line.split("\t") for line in read_lines(path))
    return [Judged(row[0], (row[1], row[2]), float(row[3]), row[4] == "1") for row in rows]


def pairs_of(prefix: Path, source: str = "de", target: str = "en") -> list[Pair]:
    sides = (read_lines(f"{prefix}.{language}.gz") for language in (source, target))
    return list(zip(*sides, strict=True))


def scores_of(pairs: list[Pair]) -> np.ndarray:
    return score_pairs(*zip(*pairs, strict=True))


def auc(low: np.ndarray, high: np.ndarray) -> float:
    """The chance that one of `high` scores above one of `low`."""
    return round(mannwhitneyu(high, low).statistic / len(low) / len(high), 4)


def share(marks: np.ndarray) -> float:
    return round(float(np.mean(marks)), 4)


def agreed(rows: list[Judged], label: str) -> list[int]:
    return [number for number, row in enumerate(rows) if row.is_agreed and row.label == label]


def labelled_noise(data: Path) -> dict[str, object]:
    figures = {}
    for language in (*FITTED_LANGUAGES, *OTHER_LANGUAGES):
        rows = judged_rows(data, language)
        valid, misaligned = agreed(rows, "V"), agreed(rows, "A")
        scores, theirs = scores_of([row.pair for row in rows]), [-row.bicleaner for row in rows]
        figures[language] = {
            "auc": auc(scores[valid], scores[misaligned]),
            "bicleaner": auc(np.take(theirs, valid), np.take(theirs, misaligned)),
            "misaligned": share(scores[misaligned] > 0),
            "valid": share(scores[valid] > 0),
        }
    return figures


def encoder(data: Path) -> dict[str, object]:
    """The scores that the encoder gives when it judges every pair, for a sample of the pairs."""
    model, draw, figures = SentenceEncoder(ENCODER), random.Random(0), {}
    for language in sorted((*FITTED_LANGUAGES, *OTHER_LANGUAGES)):
        rows = judged_rows(data, language)
        sides = [list(side) for side in zip(*(row.pair for row in rows), strict=True)]
        learnt, fast, signs = learn_noise(WordPairs.read(*sides), threads=1)
        valid, misaligned = (
            draw.sample(lines, min(ENCODED_OF_A_LABEL, len(lines)))
            for lines in (agreed(rows, "V"), agreed(rows, "A"))
        )
        sums = weighed(signs.values, learnt.misalignment.weights)
        trusted = signs.lines[sums <= np.quantile(sums, 1 / 3)]
        probed = np.random.default_rng(0).choice(trusted, ENCODED_OF_A_LABEL, replace=False)
        judge = Judge.probe(model, [[side[line] for line in probed] for side in sides])
        scores, shown = fast.copy(), np.isin(signs.lines, valid + misaligned)
        pairs = [[side[line] for line in signs.lines[shown]] for side in sides]
        scores[signs.lines[shown]] = judge.scores(pairs, sums[shown])
        figures[language] = {
            "auc": auc(scores[valid], scores[misaligned]),
            "without": auc(fast[valid], fast[misaligned]),
            "misaligned": share(scores[misaligned] > 0),
            "valid": share(scores[valid] > 0),
        }
    return figures


def synthetic_noise(data: Path) -> dict[str, object]:
    texts = [read_lines(data / "ntrex-128" / f"train.{name}.gz") for name in WRONG_LANGUAGES]
    foreign = [line for lines in zip(*texts, strict=True) for line in lines]
    figures = {}
    for title, (folder, *languages) in CORPORA.items():
        pairs = pairs_of(data / folder / "train", *languages)[-MOST_PAIRS:]
        spoilt, labels = damage(pairs, 0.4, foreign, seed=2)
        is_out, kinds = scores_of(spoilt) > 0, np.array(labels)
        found = {kind or "good": share(is_out[kinds == kind]) for kind in ("", *KINDS)}
        found["untouched"] = share(scores_of(pairs) > 0)
        for part in LOOK_ALIKE_SHARES:
            spoilt, is_bad = look_alikes(pairs, part, seed=2)
            is_out = scores_of(spoilt) > 0
            found[f"{part:.0%}"] = [share(is_out[is_bad]), share(is_out[~is_bad])]
        figures[title] = found
    return figures


def domains(data: Path) -> dict[str, object]:
    parts = [pairs_of(data / "domains-de-en" / name / "train") for name in DOMAINS]
    labels = np.repeat(DOMAINS, list(map(len, parts)))
    corpus, figures = (
        [Strings([pair[side] for part in parts for pair in part]) for side in (0, 1)],
        {},
    )
    for name in DOMAINS:
        sample = pairs_of(data / "domains-de-en" / name / "valid")[-SAMPLE_LINES:]
        _, scores = learn_domain(corpus, list(map(Strings, zip(*sample, strict=True))), name)
        own = labels == name
        figures[name] = {
            "auc": auc(scores[own], scores[~own]),
            "share": share(own),
            "kept": share(scores <= 0),
        }
    return figures


def _kept(part: str) -> dict:
    return json.loads(FIGURES.read_bytes())[part]


def _by_languages(part: str, columns: dict[str, tuple[str, str]]) -> str:
    found = _kept(part)
    rows = [
        [
            f"{title}: {', '.join(languages)}",
            *(
                format(np.mean([found[language][key] for language in languages]), form)
                for key, form in columns.values()
            ),
        ]
        for title, languages in [("Fitted", FITTED_LANGUAGES), ("Left out", OTHER_LANGUAGES)]
    ]
    return markdown(["Languages", *columns], rows)


_DROPPED = {"Misaligned dropped": ("misaligned", ".0%"), "Valid dropped": ("valid", ".1%")}


def labelled_table() -> str:
    aucs = {"AUC": ("auc", ".3f"), "Bicleaner's AUC": ("bicleaner", ".3f")}
    return _by_languages("labelled_noise", aucs | _DROPPED)


def encoder_table() -> str:
    aucs = {"AUC with LaBSE": ("auc", ".3f"), "Without": ("without", ".3f")}
    return _by_languages("encoder", aucs | _DROPPED)


def noise_table() -> str:
    keys = ["untouched", *KINDS, "good"]
    rows = [
        [title, *(f"{100 * found[key]:.1f}" for key in keys)]
        for title, found in _kept("synthetic_noise").items()
    ]
    return markdown(["Corpus", "As it is", *map(str.capitalize, KINDS), "The rest"], rows)


def look_alike_table() -> str:
    keys = [f"{part:.0%}" for part in LOOK_ALIKE_SHARES]
    rows = [
        [title, *("{:.0%} / {:.1%}".format(*found[key]) for key in keys)]
        for title, found in _kept("synthetic_noise").items()
    ]
    return markdown(["Corpus", *(f"{key} look-alikes" for key in keys)], rows)


def domain_table() -> str:
    found = _kept("domains")
    rows = [
        [title, *(format(figures[key], form) for figures in found.values())]
        for title, key, form in [
            ("AUC", "auc", ".3f"),
            ("Share", "share", ".0%"),
            ("Kept", "kept", ".0%"),
        ]
    ]
    return markdown(["", *found], rows)


def training_table() -> str:
    rows = []
    for study, title in STUDIES.items():
        found = {row.name: row for row in rows_of(f"noise-{study}")}
        plain, ours = found["unfiltered"], found["noise"]
        row = [title, figure(plain), figure(ours), f"{ours.mean('competence'):.0%}", "-", "-"]
        if (RESULTS / f"noise-{study}-shares.json").exists():
            shares = rows_of(f"noise-{study}-shares")
            row[-2] = ", ".join(f"{figure(one)} ({one.mean('competence'):.0%})" for one in shares)
            base, best = plain.mean("test.bleu"), max(one.mean("test.bleu") for one in shares)
            row[-1] = f"{(ours.mean('test.bleu') - base) / (best - base):.0%}"
        rows.append(row)
    header = ["Corpus", "All pairs", "`noise`", "Its share", "Other shares", "Of the best gain"]
    return markdown(header, rows)


def core_table() -> str:
    rows = []
    for study, title in CORE_STUDIES.items():
        found = {row.name: row for row in rows_of(f"noise-{study}")}
        figures = [figure(found[name], f"{split}.bleu") for split in SPLITS for name in POOLS]
        rows.append([title, len(found["noise"].runs), *figures])
    header = [f"{split}, {pool}" for split in SPLITS.values() for pool in POOLS.values()]
    return markdown(["Run", "Seeds", *header], rows)


PARTS = {part.__name__: part for part in (labelled_noise, synthetic_noise, domains, encoder)}
TABLES = {
    "noise-training": training_table,
    "noise-core": core_table,
    "noise-found": noise_table,
    "noise-look-alikes": look_alike_table,
    "noise-labelled": labelled_table,
    "noise-encoder": encoder_table,
    "domain-found": domain_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds one folder a corpus")
    parser.add_argument(
        "--parts",
        nargs="+",
        choices=PARTS,
        default=list(PARTS)[:-1],
        help="(default: all but the encoder, which downloads LaBSE)",
    )
    parser.add_argument("--out", type=Path, default=FIGURES)
    args = parser.parse_args()
    if not args.data.is_dir():
        parser.error(f"{args.data}: no such folder")
    figures = json.loads(args.out.read_bytes()) if args.out.exists() else {}
    figures |= {name: PARTS[name](args.data) for name in args.parts}
    write_text(args.out, json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
