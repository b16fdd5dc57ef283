"""The corpora that the studies of noise make from Multi30k.

Each function fills a folder, in which a study's config then finds what it names.
"""

import random
from collections.abc import Callable
from pathlib import Path

from damage import look_alikes

from volt_plugin.support.atomic import output_folder, write_text
from volt_plugin.support.textio import read_lines

MISALIGNED_SHARE = 0.4


def shuffled_multi30k(data: Path, folder: Path, seed: int) -> Path:
    """Multi30k with some of its training targets shuffled, the same for every seed."""

    def shuffled(lines: list[str]) -> list[str]:
        places = random.Random(1).sample(range(len(lines)), int(MISALIGNED_SHARE * len(lines)))
        moved = dict(zip(places, places[1:] + places[:1], strict=True))
        return [lines[moved.get(place, place)] for place in range(len(lines))]

    return _spoilt_multi30k(data, folder / "multi30k-noisy", shuffled)


def multi30k_with_look_alikes(data: Path, folder: Path, seed: int) -> Path:
    """Multi30k with some of its training targets replaced by look-alikes, for every seed."""

    def replaced(lines: list[str]) -> list[str]:
        pairs, _ = look_alikes([("", line) for line in lines], MISALIGNED_SHARE)
        return [target for _, target in pairs]

    return _spoilt_multi30k(data, folder / "multi30k-look-alikes", replaced)


def _spoilt_multi30k(data: Path, corpus: Path, spoil: Callable[[list[str]], list[str]]) -> Path:
    if not corpus.exists():
        with output_folder(corpus) as staged:
            for file in (data / "multi30k").iterdir():
                name, lines = file.name.removesuffix(".gz"), list(read_lines(file))
                lines = spoil(lines) if name == "train.en" else lines
                write_text(staged / name, "".join(f"{line}\n" for line in lines))
    return corpus.parent


PREPARATIONS: dict[str, Callable[[Path, Path, int], Path]] = {
    "noise-shuffled": shuffled_multi30k,
    "noise-look-alikes": multi30k_with_look_alikes,
    "noise-look-alikes-shares": multi30k_with_look_alikes,
    "noise-look-alikes-long": multi30k_with_look_alikes,
}
