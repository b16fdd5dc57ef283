"""Both difficulties on corpora whose bad pairs and domains are known."""

import codecs
import random
import unicodedata
from itertools import pairwise

import numpy as np
import pytest
from commands import corpus as real_corpus

from fairseq_curriculum import Corpus, Text, register_difficulty, score_difficulty
from fairseq_curriculum.experiment.stages.synthetic import sentence_pairs
from fairseq_curriculum.scoring.difficulty import Sample
from fairseq_curriculum.scoring.domain import domain
from fairseq_curriculum.scoring.lexical import moore_lewis, noise_scorer
from fairseq_curriculum.scoring.lexical.noise_scorer import NoiseScorer
from fairseq_curriculum.scoring.noise import clear_junk, noise, score_pairs
from fairseq_curriculum.text import Strings
from volt_plugin.support.errors import InputError
from volt_plugin.support.textio import read_lines

GOOD, SPARE = sentence_pairs(2000)[:1500], sentence_pairs(2000)[1500:]
SPOILERS = {
    "misaligned": lambda own, other, unrelated: unrelated,
    "cut short": lambda own, other, unrelated: own[: len(own) * 2 // 5],
    "copy": lambda own, other, unrelated: other.upper(),
    "wrong language": lambda own, other, unrelated: codecs.encode(own, "rot13"),
}


def corpus_of(pairs):
    texts = []
    for lines in zip(*pairs, strict=True):
        ids = {}  # Each side has its own dictionary.
        words = [[ids.setdefault(word, len(ids)) for word in line.split()] for line in lines]
        texts.append(Text(words, list(ids)))
    return Corpus(*texts)


def spoilt(pairs, share, kinds=tuple(SPOILERS), sides=(0, 1)):
    draw, made = random.Random(1), list(map(list, pairs))
    is_bad = np.array([draw.random() < share for _ in pairs])
    for line in np.flatnonzero(is_bad):
        side, spoil = draw.choice(sides), SPOILERS[draw.choice(kinds)]
        made[line][side] = spoil(pairs[line][side], pairs[line][1 - side], draw.choice(pairs)[side])
    return made, is_bad


def errors(pairs, is_bad):
    return np.mean((score_difficulty("noise", corpus_of(pairs)) > 0) != is_bad)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("kind", SPOILERS)
def test_each_kind_of_noise_is_left_out_where_it_is_the_only_one(kind, side):
    assert errors(*spoilt(GOOD, 0.3, [kind], [side])) < 0.02


@pytest.mark.parametrize(("share", "most"), [(0, 0.015), (0.4, 0.025)])
def test_mixed_noise_is_left_out_of_real_text(share, most):
    sides = [read_lines(real_corpus("multi30k") / f"train.{name}.gz") for name in ("de", "en")]
    assert errors(*spoilt(list(zip(*sides, strict=True))[-3000:], share)) < most


def test_a_clean_corpus_keeps_its_pairs():
    assert errors(GOOD, False) < 0.005


def in_thai(line):
    return "".join(chr(0xE01 + ord(letter) % 45) for letter in line if letter.isalpha())


def in_han(line):
    return "".join(chr(0x4E00 + int(word.encode().hex(), 16) % 9973) for word in line.split())


@pytest.mark.parametrize("script", [in_thai, in_han])
def test_text_needs_no_spaces(script):
    assert errors(*spoilt([(script(source), target) for source, target in GOOD], 0.25)) < 0.03


def scores_of(pairs):
    return score_pairs(*zip(*pairs, strict=True))


def test_pairs_beyond_the_sample_are_judged_as_well_as_those_in_it(monkeypatch):
    monkeypatch.setattr(noise_scorer, "_MOST_PAIRS", 800)
    pairs, is_bad = spoilt(GOOD, 0.25)
    scores = noise(corpus_of(pairs))
    assert np.array_equal(scores, scores_of(pairs))
    assert np.mean((scores > 0) != is_bad) < 0.03


@pytest.mark.parametrize(("share", "marked_up"), [(0.1, 0), (0.6, 0), (0.4, 0.3)])
def test_look_alikes_are_left_out_of_real_text(share, marked_up):
    sides = [read_lines(real_corpus("multi30k") / f"train.{name}.gz") for name in ("de", "en")]
    pairs = list(zip(*sides, strict=True))[-3000:]
    is_bad = np.random.default_rng(0).random(len(pairs)) < share
    targets = [target for _, target in pairs]
    words = [set(target.lower().split()) for target in targets]
    for line in np.flatnonzero(is_bad):
        others = (other for other in range(line % 10, len(pairs), 10) if other != line)
        alike = max(others, key=lambda n: len(words[n] & words[line]) / len(words[n] | words[line]))
        pairs[line] = pairs[line][0], targets[alike]
    for line in np.flatnonzero(np.random.default_rng(1).random(len(pairs)) < marked_up):
        pairs[line] = [f"<b>{{0}}</b> {side} ➊" for side in pairs[line]]
    is_out = scores_of(pairs) > 0
    assert np.mean(is_out[is_bad]) > 0.75
    assert np.mean(is_out[~is_bad]) < 0.08


@pytest.fixture(scope="module")
def scorer():
    pairs, _ = spoilt(GOOD, 0.2)
    return NoiseScorer.learn(*map(Strings, zip(*pairs, strict=True)))[0]


@pytest.mark.parametrize(
    "form",
    [
        "Jane Quixote Vex Zox Quux {}",
        "17 2019 {}",
        "<b>{}</b>",
        "%s {{name}} ➊ {}",
        "www.x.org/a/b {}",
    ],
)
def test_what_stands_on_both_sides_is_no_evidence_and_makes_no_copy(scorer, form):
    sources, targets = ([pair[side][:-2] for pair in SPARE[:50]] for side in (0, 1))
    for others in (targets, targets[::-1]):
        dressed = ([form.format(line) for line in side] for side in (sources, others))
        np.testing.assert_allclose(scorer.score(*dressed), scorer.score(sources, others), atol=1e-5)


@pytest.mark.parametrize("stray", ["2019", "https://example.org/a", "<br/>", "{0}"])
def test_a_number_or_markup_on_one_side_is_evidence_against(scorer, stray):
    sources, targets = zip(*SPARE[:50], strict=True)
    marked = [target.replace(" ", f" {stray} ", 1) for target in targets]
    assert (scorer.score(sources, marked) > scorer.score(sources, targets) + 1).all()


def test_a_name_is_no_copy_but_a_common_word_is(scorer):
    word = SPARE[0][0].split()[1]
    assert scorer.score(["Jane Quixote", word], ["Jane Quixote", word]).clip(0).tolist() == [0, 102]


def test_a_glossary_of_unseen_words_stays_in_a_noisy_corpus():
    terms = [
        (f"q{chr(97 + n % 26)}{chr(97 + n // 26)}x", f"z{chr(97 + n % 26)}{chr(97 + n // 26)}j")
        for n in range(200)
    ]
    assert (scores_of(terms + spoilt(GOOD, 0.5, ["misaligned"])[0])[:200] <= 0).all()


def test_near_repeats_do_not_vouch_for_each_other():
    wrong = [(a[0], b[1]) for a, b in pairwise(SPARE[:101])]
    twins = [(f"- {a}", f"- {b}") for a, b in wrong] + [(f"qq {a}", f"jj {b}") for a, b in wrong]
    assert np.mean(scores_of(wrong + twins + GOOD)[:300] > 0) > 0.93


def test_of_many_partners_the_translation_stays():
    scores = scores_of([(SPARE[0][0], target) for _, target in SPARE[:80]] + GOOD)
    assert scores[0] <= 0
    assert np.mean(scores[1:80] > 0) > 0.95


def test_a_corpus_that_is_mostly_untranslated_keeps_its_translations():
    scores = scores_of([(source, f"{source} more") for source, _ in GOOD[:1100]] + GOOD[1100:])
    assert np.mean(scores[:1100] > 0) > 0.98
    assert np.mean(scores[1100:] > 0) < 0.05


def test_accents_make_no_other_language():
    marked = [(a, unicodedata.normalize("NFD", b.replace("a", "ạ̀"))) for a, b in GOOD[:300]]
    assert np.array_equal(scores_of(marked + GOOD[300:]), scores_of(GOOD))


def test_a_list_of_people_is_no_other_language():
    draw = random.Random(1)
    titles = [["".join(draw.choices(own, k=6)) for own in ("qxjf", "qwjh")] for _ in range(9)]
    people = []
    for _ in range(200):
        name, chosen = (
            " ".join("".join(draw.choices("aeqxz", k=7)) for _ in "ab"),
            draw.sample(titles, 5),
        )
        people.append([" ".join([name, *side]) for side in zip(*chosen, strict=True)])
    assert np.mean(scores_of(people + GOOD[:800])[:200] > 0) < 0.05


def test_serbian_letters_make_no_other_language():
    cyrillic = str.maketrans("abgkmnstvzoueidlr", "абгкмнствзоуеидлр")
    mixed = [(source, target.translate(cyrillic)) for source, target in GOOD[:200]]
    assert np.array_equal(scores_of(mixed + GOOD[200:600]), scores_of(GOOD[:600]))


def test_clear_junk_is_most_of_the_noise_and_no_good_pair():
    pairs, is_bad = spoilt(GOOD, 0.4)
    is_junk = clear_junk(*zip(*pairs, strict=True))
    assert np.mean(is_junk[is_bad]) > 0.85
    assert np.mean(is_junk[~is_bad]) < 0.005


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: score_pairs(["a"], []), "1 sources and 0 targets"),
        (lambda: score_pairs("ein Hund", "a dog"), "not one string"),
        (lambda: score_pairs(["a", None], ["a", "b"]), r"sources\[1\] is NoneType"),
        (lambda: Corpus(["ein Hund"], ["a dog"]), "use score_pairs"),
        (lambda: register_difficulty("noise")(len), "the name 'noise' is taken"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_repeats_do_not_vouch_for_each_other_and_odd_pairs_are_scored():
    repeated = [(SPARE[0][0], SPARE[1][1])] * 100
    long = tuple(map(" ".join, zip(*SPARE, strict=True)))
    odd = [("", "a"), ("a", ""), (SPARE[2][0], "12 - 7")]
    scores = noise(corpus_of([*repeated, *odd, long, *GOOD]))
    assert (scores[:103] > 0).all()
    assert scores[103] <= 0


def test_a_word_that_looks_like_a_tag_does_not_spare_its_pair():
    copies = [(f"{tag} {source}",) * 2 for tag in ("__all__", "_" * 8) for source, _ in SPARE[:9]]
    assert (scores_of(copies + GOOD[:600])[:18] == 102).all()


def test_a_tagged_direction_is_no_wrong_language():
    forward = [(f"<2yy> {source}", target) for source, target in GOOD[:900]]
    backward = [(f"<2xx> {target}", source) for source, target in GOOD[900:]]
    assert errors(forward + backward, False) < 0.01


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (spoilt(GOOD[:499], 0.4)[0], "too few to learn from"),
        (GOOD[:20] * 50, "too few are distinct"),
        ([(a[0], b[1]) for a, b in pairwise(GOOD[:800])], "too few are distinct translations"),
        ([(source.upper()[:-2], source) for source, _ in GOOD], "in one language"),
    ],
)
def test_a_corpus_that_cannot_be_scored_says_so_and_keeps_every_pair(pairs, cause, caplog):
    assert (noise(corpus_of(pairs)) <= 0).all()
    assert cause in caplog.text


def sample_of(pairs, sides=(0, 1)):
    corpus = corpus_of(pairs)
    return Sample(corpus.source if 0 in sides else None, corpus.target if 1 in sides else None)


OTHERS = [pair for seed in (2, 3) for pair in sentence_pairs(750, seed)]


@pytest.mark.parametrize("sides", [(0, 1), (0,), (1,)])
@pytest.mark.parametrize("own", [250, 1500])
def test_the_domain_comes_first_and_its_share_is_kept(own, sides, monkeypatch):
    monkeypatch.setattr(moore_lewis, "_MOST_PAIRS", 1600)
    scores = domain(corpus_of(GOOD[:own] + OTHERS), sample_of(SPARE, sides))
    assert np.mean(scores[:own, None] < scores[own:]) > 0.99
    assert np.mean(scores <= 0) == pytest.approx(own / len(scores), abs=0.05)


def test_a_corpus_of_the_domain_keeps_all_even_if_the_sample_repeats_its_lines():
    assert (domain(corpus_of(GOOD), sample_of(SPARE[:200] * 3)) <= 0).all()


def test_a_corpus_with_little_of_the_domain_keeps_some():
    scores = domain(corpus_of(GOOD[:60] + OTHERS), sample_of(SPARE))
    assert np.mean(scores <= 0) == pytest.approx(0.05, 0.1)


def test_a_sample_in_the_wrong_language_is_refused():
    with pytest.raises(InputError, match="not in the language of the corpus's source and target"):
        domain(corpus_of(GOOD), sample_of([pair[::-1] for pair in SPARE]))


def test_a_sample_that_is_too_small_keeps_every_pair_and_an_empty_one_is_refused(caplog):
    assert not domain(corpus_of(GOOD + OTHERS), sample_of(SPARE[:19])).any()
    assert "a sample of 19 different lines" in caplog.text
    with pytest.raises(InputError, match="--curriculum-domain names is empty"):
        domain(corpus_of(GOOD), sample_of([("", "")]))
