"""Counts the words of a text. Memory follows the number of distinct words, not the text's size."""

from collections.abc import Callable, Iterable, Sequence

from volt_plugin.bpe._kernels import WordCounts
from volt_plugin.bpe.encoder import faults_located
from volt_plugin.support.textio import Block
from volt_plugin.support.threads import PerThread, map_in_order


def count_blocks(
    blocks: Iterable[Block],
    *,
    threads: int | None = None,
    progress: Callable[[int], object] | None = None,
) -> WordCounts:
    """Count the words, which `str.isspace` parts. `progress` gets the bytes just read."""
    parts = PerThread(WordCounts)

    def count(block: Block) -> Block:
        count_into(parts.get(), block)
        return block

    for block in map_in_order(count, blocks, threads):
        if progress:
            progress(len(block.data))
    total, *others = parts.all() or [WordCounts()]
    for other in others:
        total.add(other)
    return total


def count_into(counts: WordCounts, block: Block) -> None:
    with faults_located(block):
        counts.add_text(block.data)


def combine(counts: Sequence[WordCounts], weights: Sequence[float] | None = None) -> WordCounts:
    """The weighted sum, rounded, in which every word occurs at least once."""
    if weights is None and len(counts) == 1:
        return counts[0]
    return WordCounts.weighted_sum(counts, [1.0] * len(counts) if weights is None else weights)
