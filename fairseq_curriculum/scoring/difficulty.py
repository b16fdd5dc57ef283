"""The table of difficulties. Each gives one number a line, higher for harder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairseq_curriculum.arrays import Floats
from fairseq_curriculum.text import Corpus, Text
from volt_plugin.support.errors import InputError

_Function = TypeVar("_Function", bound=Callable[..., ArrayLike])


class Refreshed(Protocol):
    """Scores that follow the model in training. A state holds plain values and arrays."""

    def of(self, shard: Any) -> Floats: ...
    def refresh(self, shard: Any, pairs_trained: float) -> None: ...
    def measure_all(self, shard: Any) -> Floats: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


class Sample(NamedTuple):
    """The text that --curriculum-domain names. It may lack a side."""

    source: Text | None
    target: Text | None


@dataclass(frozen=True, kw_only=True)
class Defaults:
    """The schedule where no flag says otherwise. `steps` is T as a share of the run.

    A c1 of "auto" is the share worth keeping, and a c0 of "auto" the share that no veto rejects.
    With that c0 and no T from here or from a flag, the pool is fixed at c1. A c1 of "core" is the
    better part of the pairs worth keeping, as `ranking.ScoreCut` defines it. In place of `steps`,
    `last_passes` asks for the T after which the run makes that many passes over the last pool.
    """

    c0: float | Literal["auto"] = "auto"
    c1: float | Literal["auto", "core"] = "auto"
    steps: float | None = 0.25
    last_passes: float | None = None
    competence: str = "sqrt"


@dataclass(frozen=True, kw_only=True)
class Filter:
    """What makes a difficulty a filter: a score above 0 marks a pair as not worth keeping.

    A filter's scores are kept on disk, so raise `version` whenever they change. In a list of
    difficulties, a veto only rejects pairs, and leaves their order to the others. `reasons` says
    why a pair is rejected: each reason holds for the scores above its number, up to the next one.
    """

    version: int = 1
    defaults: Defaults = Defaults()
    is_veto: bool = False
    reasons: tuple[tuple[float, str], ...] = ((0, "rejected"),)


@dataclass(frozen=True)
class Difficulty:
    """A way to give each pair a number, higher for harder.

    `score` takes the corpus and then, with `reads`, what --curriculum-READS names. Where that flag
    is not given and there is a model, `refreshed(model reader, flags)` ranks in its place.
    """

    score: Callable[..., ArrayLike]
    reads: str | None = None
    is_sided: bool = False
    refreshed: Callable[[Any, Any], Refreshed] | None = None
    filter: Filter | None = None

    @property
    def defaults(self) -> Defaults | None:
        return self.filter.defaults if self.filter else None

    @property
    def is_veto(self) -> bool:
        return self.filter is not None and self.filter.is_veto

    @property
    def version(self) -> int | None:
        return self.filter.version if self.filter else None


DIFFICULTIES: dict[str, Difficulty] = {}
RANKED_OUT = "rank"  # The reason of a pair that no filter rejects, but that a share leaves out.


def difficulty(name: str, **needs: Any) -> Callable[[_Function], _Function]:
    """Enter a function in the table, with the other fields of its `Difficulty`."""

    def register(function: _Function) -> _Function:
        if name in DIFFICULTIES:
            raise InputError(f"the name {name!r} is taken; give your difficulty another")
        DIFFICULTIES[name] = Difficulty(function, **needs)
        return function

    return register


def register_difficulty(name: str) -> Callable[[_Function], _Function]:
    """Make a function from a `Corpus` to one score a line a `--curriculum-difficulty`.

    Use it in a `--user-dir`, to rank by a measure of your own:

        @register_difficulty("mismatch")
        def mismatch(corpus): return abs(corpus.source.lengths - corpus.target.lengths)
    """
    return difficulty(name, is_sided=True)


def reasons(scores: Mapping[str, Floats]) -> NDArray[np.object_]:
    """Why each pair would be left out, from its score under each named difficulty.

    A veto's reason goes before another filter's. A pair that none rejects has `RANKED_OUT`.
    """
    found = np.full(len(next(iter(scores.values()))), RANKED_OUT, object)
    filters = {name: own for name in scores if (own := DIFFICULTIES[name].filter)}
    for name in sorted(filters, key=lambda name: filters[name].is_veto):
        for bound, reason in filters[name].reasons:
            found[scores[name] > bound] = reason
    return found


def score_difficulty(name: str, corpus: Corpus) -> Floats:
    """The scores of a difficulty that needs only the corpus, for use without fairseq.

    Example:
        scores = score_difficulty("noise", Corpus(source, target))
    """
    known = [key for key, entry in DIFFICULTIES.items() if _needs_only_the_corpus(entry)]
    if name not in known:
        raise InputError(f"unknown difficulty {name!r}; choose from {', '.join(known)}")
    return checked_scores(DIFFICULTIES[name].score(corpus), len(corpus), f"the difficulty {name!r}")


def _needs_only_the_corpus(entry: Difficulty) -> bool:
    inputs = list(signature(entry.score).parameters.values())[1:2] if entry.reads else []
    return not entry.refreshed and all(one.default is not one.empty for one in inputs)


def checked_scores(values: Any, lines: int, origin: str) -> Floats:
    """The values as an array of one finite number a line, or an error that names `origin`."""
    scores = np.asarray(values, np.float64)
    if scores.shape != (lines,):
        raise InputError(
            f"{origin} must give one number for each of {lines:,} lines, "
            f"not an array of shape {scores.shape}"
        )
    if not np.isfinite(scores).all():
        line = int(np.argmin(np.isfinite(scores)))
        raise InputError(f"{origin} gives {scores[line]} for line {line + 1}; it must be finite")
    return scores
