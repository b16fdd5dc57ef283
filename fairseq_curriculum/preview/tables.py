"""The preview as text."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairseq_curriculum.arrays import Floats, Integers
from fairseq_curriculum.preview.forecast import Forecast
from fairseq_curriculum.text import Corpus
from volt_plugin.support.formatting import format_table

_BAR_WIDTH = 40


def histogram(scores: Floats, bins: int, cut: int | None) -> tuple[Integers, Integers, Floats]:
    """The counts of the first `cut` scores and of the others, and the bins' edges.

    The hardest 0.5% join the last bin, as do scores far above the rest, such as those of copies.
    """
    low, high = scores.min(), np.quantile(scores, 0.995, method="higher")
    is_near = scores <= (low + high) / 2
    span = scores[is_near].max() - low
    if span and scores[~is_near].min(initial=np.inf) > low + 3 * span:
        high = scores[is_near].max()
    first, third = np.quantile(scores, [0.25, 0.75])
    if first < third:
        fence = max(third + 3 * (third - first), scores[cut:].min() if cut else low)
        high = min(high, scores[scores <= fence].max())
    if np.array_equal(scores, scores.round()):  # Each bin should hold as many whole numbers.
        width = np.ceil((high - low + 1) / bins)
        edges = low + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    else:
        edges = np.linspace(low, high, bins + 1)
    parts = np.split(np.minimum(scores, high), [cut or len(scores)])
    kept, left_out = (np.histogram(part, edges)[0] for part in parts)
    return kept, left_out, edges


def histogram_table(scores: Floats, cut: int | None) -> Iterator[str]:
    """A histogram as text. `scores` are those of the usable pairs, from the easiest on."""
    kept, left_out, edges = histogram(scores, 12, cut)
    counts = kept + left_out
    widths = (np.ceil(_BAR_WIDTH * part / counts.max()).astype(int) for part in (kept, left_out))
    bars = ["#" * inside + "-" * outside for inside, outside in zip(*widths, strict=True)]
    rows = [(f"{edge:.5g}", f"{count:,}") for edge, count in zip(edges, counts, strict=False)]
    table = format_table(["difficulty from", "pairs"], rows, left=0).splitlines()
    if scores.max() > edges[-1]:
        bars[-1] += f"  and all above, to {scores.max():.5g}"
    for row, bar in zip(table, ["", *bars], strict=True):
        yield f"{row}  {bar}".rstrip()
    if cut:
        yield (
            f"The last pool keeps {cut:,} pairs (#, {cut / len(scores):.1%}) and leaves "
            f"out {len(scores) - cut:,} (-), from a difficulty of {scores[cut:].min():.3g}."
        )


def schedule_table(
    forecast: Forecast, corpus: Corpus, lines: Integers, scores: Floats
) -> Iterator[str]:
    """The pool at several times. `lines` and `scores` list the pairs from the easiest on."""
    header = [forecast.clock, "competence", "pool", "share", "hardest", "source len", "target len"]
    rows = []
    for stage in forecast.stages:
        size = forecast.pool_sizes[stage]
        lengths = (text.lengths[lines[:size]].mean() for text in (corpus.source, corpus.target))
        rows.append(
            [
                f"{forecast.times[stage]:,}",
                f"{forecast.competences[stage]:.4f}",
                f"{size:,}",
                f"{size / len(lines):.1%}",
                f"{scores[:size].max():.5g}",
                *(f"{length:.1f}" for length in lengths),
                *([] if forecast.repeats is None else [f"{forecast.repeats[stage]:,.1f}"]),
            ]
        )
    yield format_table(header if forecast.repeats is None else [*header, "repeats"], rows, left=0)
    if forecast.repeats is not None and forecast.times[-1]:
        yield (
            f"\nBy update {forecast.times[-1]:,}, each of the {forecast.pool_sizes.min():,} "
            f"easiest pairs is repeated about {forecast.repeats[-1]:,.1f} times; without a "
            f"curriculum, every pair is seen {forecast.plain_repeats[-1]:,.1f} times."
        )


def corpus_table(forecast: Forecast, names: Sequence[str]) -> Iterator[str]:
    """Each corpus's size, and its share of the pairs drawn at several times."""
    stages = list(dict.fromkeys([*forecast.stages[::2], forecast.stages[-1]]))
    columns = {
        "corpus": list(names),
        "pairs": [f"{size:,}" for size in forecast.corpus_sizes],
        "in the last pool": [f"{count:,}" for count in forecast.last_counts],
    }
    for stage in stages:
        columns[f"at {forecast.times[stage]:,}"] = [f"{s:.1%}" for s in forecast.shares[stage]]
    if forecast.repeats is not None and forecast.times[-1]:
        columns["times seen"] = [f"{times:,.1f}" for times in forecast.times_seen]
    yield f"Each corpus's share of the pairs drawn, by {forecast.clock}"
    yield format_table(list(columns), zip(*columns.values(), strict=True))
