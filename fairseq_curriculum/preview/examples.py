"""Real pairs, by which a user can judge a ranking."""

from collections.abc import Callable, Iterator

import numpy as np

from fairseq_curriculum.arrays import Floats, Integers
from fairseq_curriculum.preview.forecast import Forecast

# From a line of the corpus to where it stands for the user, and its two sides.
PairReader = Callable[[int], tuple[str, list[str]]]

_LINE_WIDTH = 113
_AT_THE_CUT = 3


def examples(
    forecast: Forecast, lines: Integers, scores: Floats, read: PairReader
) -> Iterator[str]:
    """The lines to print. `lines` and `scores` list the usable pairs from the easiest on."""
    groups = _at_the_cut(forecast.cut, scores) if forecast.cut else _of_the_pools(forecast)
    for heading, ranks in groups:
        yield heading
        for label, rank in ranks:
            place, sides = read(int(lines[rank]))
            margin = f"  {f'{label}, {place}':<22} "
            for start, side in zip((margin, " " * len(margin)), sides, strict=True):
                yield _printable(start + side)


def _of_the_pools(forecast: Forecast) -> Iterator[tuple[str, list[tuple[str, int]]]]:
    for stage in dict.fromkeys([*forecast.stages[::2], forecast.stages[-1]]):
        size = int(forecast.pool_sizes[stage])
        heading = f"{forecast.clock} {forecast.times[stage]:,}"
        yield heading, [("median", size // 2), ("hardest", size - 1)]


def _at_the_cut(cut: int, scores: Floats) -> Iterator[tuple[str, list[tuple[str, int]]]]:
    through_the_rest = np.linspace(cut, len(scores) - 1, _AT_THE_CUT + 1).astype(int)[1:].tolist()
    outside = range(cut, min(cut + _AT_THE_CUT, len(scores)))
    for heading, ranks in [
        ("Just inside the last pool", range(max(cut - _AT_THE_CUT, 0), cut)),
        ("Just outside it", outside),
        ("Further out", sorted(set(through_the_rest).difference(outside))),
    ]:
        if ranks:
            yield heading, [(f"{scores[rank]:.3g}", rank) for rank in ranks]


def _printable(line: str) -> str:
    """The line, cut to the width and without anything that could steer a terminal."""
    line = "".join(character if character.isprintable() else "�" for character in line)
    return line if len(line) <= _LINE_WIDTH else line[: _LINE_WIDTH - 3] + "..."
