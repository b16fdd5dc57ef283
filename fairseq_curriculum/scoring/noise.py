"""The difficulty `noise`: how likely a pair is to be no translation, from the corpus alone."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairseq_curriculum.arrays import Floats
from fairseq_curriculum.scoring.difficulty import Defaults, Filter, difficulty
from fairseq_curriculum.text import Corpus, Lines, Strings
from volt_plugin.support.errors import InputError

logger = logging.getLogger(__name__)

_REASONS = (0, "misaligned"), (100, "language"), (101, "copy"), (102, "empty")
# The more noise the cut finds, the more hides just below it. But a long run overfits a small pool.
_SCHEDULE = Defaults(c1="core", steps=None, last_passes=4, competence="linear")
_CLEAR = 1.25


@difficulty(
    "noise",
    reads="encoder",
    filter=Filter(version=3, defaults=_SCHEDULE, is_veto=True, reasons=_REASONS),
)
def noise(corpus: Corpus, encoder: str | None = None) -> Floats:
    """How surely each pair is misaligned, so that it is worth keeping up to 0.

    Pairs in a wrong language, copies and pairs with a side of no words follow, in that order.
    """
    return _scores(corpus.source, corpus.target, encoder)


def score_pairs(
    sources: Sequence[str], targets: Sequence[str], *, encoder: str | None = None
) -> Floats:
    """The noise score of each pair of sentences. A pair is worth keeping if that is at most 0.

    The scores are learnt from the pairs themselves, so give a whole corpus at once. `encoder` names
    a sentence-transformers model, or its folder.

    Example:
        is_kept = score_pairs(afrikaans, english) <= 0
    """
    sides = _checked(sources, "sources"), _checked(targets, "targets")
    if len(sides[0]) != len(sides[1]):
        raise InputError(f"there are {len(sides[0]):,} sources and {len(sides[1]):,} targets")
    return _scores(*sides, encoder)


def clear_junk(sources: Sequence[str], targets: Sequence[str]) -> NDArray[np.bool_]:
    """Which pairs are junk beyond doubt. No pair is, where the scorer does not suit the text."""
    from fairseq_curriculum.scoring.lexical.noise_scorer import NoiseScorer

    return NoiseScorer.learn(Strings(sources), Strings(targets))[1] > _CLEAR


def _scores(source: Lines, target: Lines, encoder: str | None) -> Floats:
    # Imported here, because scipy would slow the start of every command.
    from fairseq_curriculum.scoring.lexical.noise_scorer import NoiseScorer

    scorer, scores = NoiseScorer.learn(source, target, encoder)
    for remark in scorer.remarks:
        logger.warning(remark)
    return scores


def _checked(side: Sequence[str], name: str) -> Strings:
    if isinstance(side, str | bytes):
        raise InputError(f"{name} must be a list of sentences, not one string")
    sentences = list(side)
    for number, sentence in enumerate(sentences):
        if not isinstance(sentence, str):
            raise InputError(f"{name}[{number}] is {type(sentence).__name__}, not a string")
    return Strings(sentences)
