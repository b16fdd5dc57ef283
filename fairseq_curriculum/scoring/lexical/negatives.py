"""Synthetic negatives, and the share of noise that they show a corpus to have.

Wrong pairs are made from the corpus's own sentences and scored with the rest. If a share of the
real pairs is wrong in the same way, that share of the negatives' scores shows among theirs.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairseq_curriculum.arrays import Floats, Integers
from fairseq_curriculum.scoring.lexical.words import Lexicon, Marks, Sentences, WordPairs

_EACH = 1500
_MOST_CANDIDATES = 20_000
_TOO_ALIKE = 0.8  # A nearer sentence may well be a translation too.
_GOOD_TAIL = 0.25  # Few good pairs score higher than this quantile of the look-alikes.


class Negatives(NamedTuple):
    """Wrong pairs, each with the pair that it keeps a side of. The others are unrelated."""

    words: WordPairs
    origins: Integers
    is_look_alike: Marks


def make_negatives(words: WordPairs) -> Negatives:
    rng = np.random.default_rng(0)
    unrelated, alike = (rng.permutation(words.pairs)[:_EACH] for _ in range(2))
    halves = np.array_split(alike, 2)
    sources = [unrelated, _look_alikes(words, 0, halves[0], rng), halves[1]]
    targets = [
        _unrelated(words.target, unrelated),
        halves[0],
        _look_alikes(words, 1, halves[1], rng),
    ]
    made = WordPairs(
        _without_markup(words.source.take(np.concatenate(sources)), words.lexicon),
        _without_markup(words.target.take(np.concatenate(targets)), words.lexicon),
        words.lexicon,
    )
    return Negatives(made, np.concatenate([unrelated, alike]), np.repeat([False, True], len(alike)))


def best_cut(scores: Floats, unrelated: Floats, look_alikes: Floats) -> float:
    """The cut that misjudges the fewest pairs, as far as the negatives' scores show."""

    def above(values: Floats, bars: Floats) -> Floats:
        return 1 - np.searchsorted(np.sort(values), bars, side="right") / len(values)

    # The two kinds' shares are those that best give the upper end of the real scores.
    bars = np.quantile(look_alikes, np.linspace(_GOOD_TAIL, 0.95, 15))
    grid = np.linspace(0, 1, 201)
    first, second, real = (above(values, bars) for values in (unrelated, look_alikes, scores))
    errors = grid[:, None, None] * first + grid[:, None] * second - real
    shares = grid[list(np.unravel_index(np.argmin((errors**2).sum(axis=2)), errors.shape[:2]))]
    cuts = np.quantile(scores, np.linspace(0, 1, 401))
    wrong = shares[0] * above(unrelated, cuts) + shares[1] * above(look_alikes, cuts)
    good = above(scores, cuts) - wrong
    return float(cuts[np.argmax(wrong - good)])


def _without_markup(side: Sentences, lexicon: Lexicon) -> Sentences:
    """A real wrong pair often has the same markup on both sides, so that must not betray ours."""
    is_markup = lexicon.is_markup[side.words]
    return side.without(is_markup & np.repeat(side.sum(~is_markup) > 0, side.lengths))


def _unrelated(side: Sentences, lines: Integers) -> Integers:
    """A sentence aligner errs by taking the next line, or one of the right length."""
    others = (lines + 1) % len(side.lengths)
    by_length = 2 * np.argsort(side.lengths[lines[::2]], kind="stable")
    others[by_length] = np.roll(lines[by_length], 1)
    return others


def _look_alikes(
    words: WordPairs, number: int, lines: Integers, rng: np.random.Generator
) -> Integers:
    """For each line, the other one whose sentence on this side is nearest by TF-IDF cosine."""
    candidates = rng.permutation(words.pairs)[:_MOST_CANDIDATES]
    side = words.sides[number].take(np.concatenate([candidates, lines]))
    vectors = side.counts(~words.lexicon.is_punctuation)
    vectors.sum_duplicates()
    having = np.bincount(vectors.indices)[vectors.indices]
    # The commonest words say little about likeness, and would make the product dense.
    vectors.data *= np.log(vectors.shape[0] / having) * (having < vectors.shape[0] / 10)
    vectors.eliminate_zeros()
    norms = np.sqrt((vectors**2).sum(axis=1)) + 1e-6
    vectors.data /= np.repeat(norms, np.diff(vectors.indptr))
    cosines: sparse.csr_array = vectors[len(candidates) :] @ vectors[: len(candidates)].T
    cosines.data[cosines.data >= _TOO_ALIKE] = 0
    return candidates[np.ravel(cosines.argmax(axis=1))]
