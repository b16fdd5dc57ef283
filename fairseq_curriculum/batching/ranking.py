"""From scores to the pool: the pairs whose empirical CDF is at most the competence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairseq_curriculum.arrays import Floats, Integers, compact

_LEAST_CORE = 0.75  # Of the pairs up to the cut, so that a very noisy corpus keeps most of them.


class Ranking:
    """The pairs in `order` from the easiest on, so that every pool is one of its prefixes."""

    def __init__(self, scores: Floats) -> None:
        # A stable sort orders ties in the same way on every processor.
        self.order: Integers = compact(np.argsort(scores, kind="stable"), len(scores))
        ordered = scores[self.order]
        last_of_class = np.append(ordered[1:] != ordered[:-1], True)
        self._class_ends = compact(np.flatnonzero(last_of_class) + 1, len(scores) + 1)

    def __len__(self) -> int:
        return len(self.order)

    def pool_size(self, competence: float) -> int:
        """The pairs in the pool. Equal scores enter together, and the easiest are always in."""
        # The product can round either way; the definition compares count / N with c.
        most = round(competence * len(self))
        most -= most / len(self) > competence
        # A key of another type would make numpy convert the whole array at each call.
        classes = self._class_ends.searchsorted(self._class_ends.dtype.type(most), side="right")
        return int(self._class_ends[max(int(classes), 1) - 1])


class GroupRanking(Ranking):
    """A ranking by the CDF within each group. The pairs of a negative group are in every pool.

    Each row of `marks` has a share for each group. Those shares are reached together, at the
    competence that is their share of all ranked pairs, so that a clean group need lose nothing.
    """

    def __init__(
        self, scores: Floats, groups: Integers, marks: Sequence[tuple[Floats, float]] = ()
    ) -> None:
        entries = np.zeros(len(scores))  # The competence at which each pair enters.
        for group, pairs in enumerate(members_of(groups)):
            ordered = np.sort(scores[pairs])
            cdf = ordered.searchsorted(scores[pairs], side="right") / max(len(pairs), 1)
            if marks:
                # Backwards, so that of two equal shares the earlier mark counts.
                own = [-1, *(-shares[group] for shares, _ in marks[::-1]), 0]
                cdf = np.interp(-cdf, own, [1, *(overall for _, overall in marks[::-1]), 0])
            entries[pairs] = np.where(scores[pairs] == ordered[:1], 0, cdf)
        self.order = compact(np.argsort(entries, kind="stable"), len(scores))
        self._entries = entries[self.order]

    def pool_size(self, competence: float) -> int:
        return int(self._entries.searchsorted(competence, side="right"))


class ScoreCut(NamedTuple):
    """The pairs up to a score, or only their core: where they are 80% of all, their best 80%."""

    score: float
    core_only: bool = False


def rank(
    scores: Floats, groups: Integers | None, cuts: Sequence[ScoreCut] = ()
) -> tuple[Ranking, list[float]]:
    """The ranking and, for each rising cut, the competence that admits its pairs.

    A group in which no pair reaches a cut keeps them all.
    """
    parts = [scores] if groups is None else [scores[pairs] for pairs in members_of(groups)]
    sizes = np.array([len(part) for part in parts], np.int64)
    marks: list[tuple[Floats, float]] = []
    kept = np.zeros_like(sizes)
    for cut in cuts:
        counts = np.array([np.count_nonzero(part <= cut.score) for part in parts], np.int64)
        counts = np.where(counts, counts, sizes)
        if cut.core_only:
            core = np.maximum(counts / np.maximum(sizes, 1), _LEAST_CORE)
            counts = np.ceil(counts * core).astype(np.int64)
        kept = np.maximum(kept, counts)
        marks.append((kept / np.maximum(sizes, 1), kept.sum() / sizes.sum() if parts else 1))
    ranking = Ranking(scores) if groups is None else GroupRanking(scores, groups, marks)
    return ranking, [float(overall) for _, overall in marks]


def members_of(groups: Integers) -> Sequence[Integers]:
    """The pairs of group 0, 1 and so on."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, groups[order].searchsorted(np.arange(groups.max() + 1)))[1:]


class PrefixCounts:
    """How often each label occurs in a pool. It counts only what changed since the last call."""

    def __init__(self, label_by_rank: Integers, labels: int) -> None:
        self._label_by_rank = label_by_rank
        self._last: tuple[int, Integers] = 0, np.zeros(labels, np.int64)

    def at(self, size: int) -> Integers:
        before, counts = self._last
        if size != before:
            between = self._label_by_rank[min(size, before) : max(size, before)]
            change = np.bincount(between, minlength=len(counts))
            counts = counts + change if size > before else counts - change
            self._last = size, counts
        return counts


def quantiles(values: Floats) -> Floats:
    """Each value's place among the others, in (0, 1)."""
    places = np.empty(len(values), np.float32)
    places[np.argsort(values, kind="stable")] = (np.arange(len(values)) + 0.5) / len(values)
    return places
