"""Several corpora: their weights, and ranks within groups."""

import curriculum_oracle as oracle
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_curriculum.batching.epochs import Batcher, Place
from fairseq_curriculum.batching.packing import Buckets, Limits
from fairseq_curriculum.batching.pools import Pools
from fairseq_curriculum.batching.ranking import Ranking, ScoreCut, rank
from fairseq_curriculum.batching.schedule import Schedule

quick = settings(max_examples=60, derandomize=True, deadline=None)
rows = st.lists(st.tuples(st.integers(-3, 6), st.integers(-1, 2)), min_size=1, max_size=60)


def batches(pools, schedule, count):
    batcher = Batcher(pools.buckets, seed=1)
    for update in range(count):
        epoch, slot = divmod(update, batcher.slots)
        pool = pools.scheduled(schedule, update)
        yield pool, batcher.batch(pool, Place(epoch=epoch + 1, first_slot=slot))


def mixed_corpus(sizes):
    """Each corpus has longer sentences than the last, so its batches hold fewer."""
    random = np.random.default_rng(0)
    corpus = np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)
    lengths = random.integers(2, 25, len(corpus)) + 12 * corpus
    ranking = Ranking(random.random(len(corpus)))
    buckets = Buckets(lengths, lengths, Limits(600, multiple=4))
    return Pools(buckets, ranking, corpus, len(sizes)), corpus


@pytest.mark.parametrize("is_settled", [False, True])
@pytest.mark.parametrize("share", [0.4, 1])
def test_a_weight_multiplies_the_chance_of_each_pair(share, is_settled):
    pools, corpus = mixed_corpus([600, 100, 300, 50])
    weights = 1, 4, 0.5, 0
    schedule = Schedule(
        form="linear", c0=share, c1=share, weight_steps=10**15, first_weights=weights,
        last_weights=weights if is_settled else (1, 1, 1, 1),
    )  # fmt: skip
    drawn = list(batches(pools, schedule, 2000))
    pool = drawn[0][0]
    assert pool.is_settled == is_settled
    counts = np.bincount(np.concatenate([batch for _, batch in drawn]), minlength=len(corpus))
    inside = np.isin(np.arange(len(corpus)), pools.ranking.order[: round(share * 1050)])
    assert not counts[~inside | (corpus == 3)].any()
    expected = oracle.shares(weights, np.bincount(corpus[inside]))
    assert pool.shares == pytest.approx(expected)
    assert np.bincount(corpus, counts) / counts.sum() == pytest.approx(expected, abs=0.015)
    for number in range(3):
        own = counts[inside & (corpus == number)]
        assert own.mean() == pytest.approx(2000 * pool.chances[number], rel=0.07)
        # Draws vary as Poisson counts do, and more where copies share a batch. Passes are even.
        assert own.var() < (0.36 if is_settled else 1 + pool.copies[number]) * own.mean()
    assert np.mean([len(set(corpus[batch])) > 1 for _, batch in drawn]) > 0.4


def test_weights_move_in_a_straight_line_and_then_stay():
    pools, corpus = mixed_corpus([600, 200])
    schedule = Schedule(
        form="sqrt", c0=1, weight_steps=1000, first_weights=(1, 0), last_weights=(1, 8)
    )
    drawn = list(batches(pools, schedule, 1500))
    expected = [oracle.shares([1, 8 * min(t / 1000, 1)], [600, 200])[1] for t in range(1500)]
    assert [pool.shares[1] for pool, _ in drawn] == pytest.approx(expected)
    for start in (0, 500, 1000):
        stretch = np.concatenate([batch for _, batch in drawn[start : start + 500]])
        assert corpus[stretch].mean() == pytest.approx(np.mean(expected[start:][:500]), abs=0.04)


@quick
@given(
    st.lists(st.tuples(st.integers(1, 12), st.integers(0, 2)), min_size=1, max_size=40),
    st.lists(st.sampled_from([0, 1e-9, 0.3, 1, 7, 1e300]), min_size=3, max_size=3),
)
def test_any_weights_give_batches_within_the_limits(pairs, weights):
    lengths, corpus = np.array(pairs, np.uint8).T
    weights[corpus[-1]] = weights[corpus[-1]] or 1
    ranking = Ranking(np.arange(len(pairs), dtype=float))
    pools = Pools(Buckets(lengths, lengths, Limits(30)), ranking, corpus, 3)
    weights = tuple(weights)
    schedule = Schedule(form="sqrt", c0=0.01, steps=5, first_weights=weights, last_weights=weights)
    for pool, batch in batches(pools, schedule, 12):
        assert 0 < len(batch) * int(lengths[batch].max()) <= 30
        assert batch.max() < pool.size
        assert np.take(weights, corpus[batch]).all()


@quick
@given(rows, st.integers(0, 100))
def test_each_group_gives_its_own_easiest_share_and_the_trusted_all(rows, percent):
    scores, groups = np.array(rows).T
    ranking, _ = rank(scores.astype(float), groups)
    expected = set(np.flatnonzero(groups < 0))
    for group in set(groups) - {-1}:
        members = np.flatnonzero(groups == group)
        expected |= set(members[list(oracle.pool(scores[members].tolist(), percent / 100))])
    assert set(ranking.order[: ranking.pool_size(percent / 100)]) == expected


@quick
@given(rows, st.booleans())
def test_a_cut_admits_exactly_the_scores_up_to_it_in_every_group(rows, is_grouped):
    scores, groups = np.array(rows).T
    groups *= is_grouped
    cuts = [ScoreCut(0), ScoreCut(3)]
    ranking, shares = rank(scores.astype(float), groups if is_grouped else None, cuts)
    expected = groups < 0
    for cut, share in zip([0, 3], shares, strict=True):
        for group in set(groups) - {-1}:
            kept = (groups == group) & (scores <= cut)
            expected |= kept if kept.any() else groups == group
        assert set(ranking.order[: ranking.pool_size(share)]) == set(np.flatnonzero(expected))
