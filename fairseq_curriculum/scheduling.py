"""From the flags, the scores and the run's length to a ranking and a schedule.

Every default of the schedule is decided here, by functions that read no file and no model.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from fairseq_curriculum.arrays import Floats, Integers
from fairseq_curriculum.batching.ranking import Ranking, ScoreCut, rank
from fairseq_curriculum.batching.schedule import RunLength, Schedule
from fairseq_curriculum.flags import CurriculumFlags
from fairseq_curriculum.mix import Mix, read_weights
from fairseq_curriculum.scoring import combining
from fairseq_curriculum.scoring.difficulty import Defaults
from volt_plugin.support.errors import InputError

PAPER = Defaults(c0=0.01, c1=1.0, steps=None)
_WHOLE_CORPUS = Defaults(c0=1.0, c1=1.0, steps=None)
_MISSING_STEPS = (
    "--curriculum-steps T is missing: give the number of updates after which the pool has its "
    "last size, such as a quarter of the run"
)


@dataclass(frozen=True)
class DefaultSteps:
    """The updates over which the pool and the weights move where T is not given.

    A checkpoint keeps them, so that a restart with another length or other batches changes neither.
    """

    pool: int
    weights: int


def default_schedule(flags: CurriculumFlags) -> Defaults:
    """The schedule of these difficulties where no flag says otherwise.

    In a list, the member that gives the order also gives the schedule.
    """
    if not flags.has_curriculum:
        return _WHOLE_CORPUS
    filters = [entry for entry in flags.entries if entry.defaults]
    leader = min(filters, key=lambda entry: entry.is_veto, default=None)
    if leader is None or leader.defaults is None:
        defaults = PAPER
    elif leader.is_veto and len(filters) < len(flags.entries):
        defaults = replace(PAPER, c1="auto", steps=0.25)
    elif leader.defaults.c1 == "core" and (flags.curriculum_c0 or flags.c1):
        return Defaults()  # Where a flag gives one end, the other is not narrowed unasked.
    else:
        return leader.defaults
    if flags.curriculum_competence == "validation":
        # A pool of 1% is learnt by heart before the first validation, and would never grow.
        return replace(defaults, c0=0.2, steps=0.5)
    return defaults


def filled_flags(flags: CurriculumFlags, defaults: Defaults) -> dict[str, object]:
    """Every flag's value, as a checkpoint records it. c0 and c1 are shares or names."""
    return {
        **asdict(flags),
        "curriculum_difficulty": flags.difficulty or None,
        "curriculum_competence": flags.curriculum_competence or defaults.competence,
        "curriculum_c0": flags.curriculum_c0 or defaults.c0,
        "curriculum_c1": flags.c1 or defaults.c1,
    }


def check_flags(flags: CurriculumFlags) -> None:
    """Refuse all that can be refused without the data and the run's length."""
    flags.check()
    defaults = default_schedule(flags)
    has_steps = flags.curriculum_steps or defaults.steps or defaults.last_passes or flags.follows
    is_fixed = (flags.curriculum_c0 or defaults.c0) == (flags.c1 or defaults.c1)
    if not (has_steps or is_fixed or _can_be_a_filter(flags, defaults)):
        raise InputError(_MISSING_STEPS)


def rank_pairs(
    flags: CurriculumFlags, defaults: Defaults, mix: Mix, scores: Floats, corpus_of_pair: Integers
) -> tuple[Ranking, dict[str, float]]:
    """The ranking, and the shares that the names given as `c1` and as `c0` stand for."""
    values, (keep, admit) = filled_flags(flags, defaults), combining.cuts(flags.entries)
    first, last = values["curriculum_c0"], values["curriculum_c1"]
    cuts = {"c1": ScoreCut(keep, core_only=last == "core")} if isinstance(last, str) else {}
    # Where one cut serves both, c0 follows c1, also one that a flag gives.
    if first == "auto" and (keep < admit or last == "core"):
        cuts["c0"] = ScoreCut(admit)
    groups = np.where(mix.trusted, -1, mix.groups).astype(np.min_scalar_type(-len(mix.groups)))
    by_pair = groups[corpus_of_pair] if flags.has_curriculum and groups.any() else None
    ranking, shares = rank(scores, by_pair, list(cuts.values()))
    return ranking, dict(zip(cuts, shares, strict=True))


def resolve_schedule(
    flags: CurriculumFlags,
    defaults: Defaults,
    *,
    run: RunLength,
    shares: Mapping[str, float],
    batches_in: Callable[[float], int],
    began_with: DefaultSteps | None = None,
) -> Schedule:
    """The schedule, with no value left open.

    `shares` is what `rank_pairs` found, and `batches_in` gives the batches of one pass over the
    pool of a competence. A run that goes on passes the steps that it `began_with`.
    """
    first, last = flags.curriculum_c0 or defaults.c0, flags.c1 or defaults.c1
    c1 = shares["c1"] if isinstance(last, str) else last
    c0 = max(c1, shares.get("c0", 0)) if first == "auto" else first

    if last == "core" and not (run.updates or flags.curriculum_steps or flags.follows):
        c1 = c0  # A run with no end may be a long one.

    if flags.curriculum_steps:
        steps = weight_steps = flags.curriculum_steps
    elif began_with:
        steps, weight_steps = began_with.pool, began_with.weights
    elif defaults.last_passes and not flags.follows:
        left = float(run.batches_before(run.updates)) - defaults.last_passes * batches_in(c1)
        steps, weight_steps = run.update_after(left), run.updates
    else:
        steps, weight_steps = math.ceil((defaults.steps or 0) * run.updates), run.updates

    if c0 != c1 and not (steps or flags.follows):
        if not _can_be_a_filter(flags, defaults):
            raise InputError(_MISSING_STEPS + ("" if run.updates else ", or give --max-update"))
        c0 = c1
    first_weights, last_weights = read_weights(flags.curriculum_weights)
    if first_weights != last_weights and not weight_steps:
        # Without a curriculum, T alone would start the paper's.
        alone = "" if flags.has_curriculum else " --curriculum-c0 1"
        raise InputError(
            "a weight that moves needs the run's length: give --max-update or --max-epoch, "
            f"or move it in T updates with --curriculum-steps T{alone}"
        )
    return Schedule(
        form=flags.curriculum_competence or defaults.competence,
        c0=c0,
        c1=c1,
        steps=steps,
        p=flags.curriculum_p,
        first_weights=first_weights,
        last_weights=last_weights,
        weight_steps=weight_steps,
    )


def summary(flags: CurriculumFlags, schedule: Schedule) -> str:
    """The curriculum in one line, for the log and for `preview`."""
    parts = ["no curriculum"]
    if flags.has_curriculum:
        is_sided = any(entry.is_sided for entry in flags.entries)
        parts = [
            f"difficulty {flags.difficulty}" + (f" ({flags.curriculum_side})" if is_sided else ""),
            *(["reversed"] if flags.curriculum_reverse else []),
            schedule.summary(),
        ]
    if schedule.moves_weights(0):
        parts.append(f"weights that move for {schedule.weight_steps:,} updates")
    elif schedule.weights(0):
        parts.append("weights")
    if flags.bpe_dropout:
        parts.append(f"BPE-dropout {flags.bpe_dropout:g}")
    return ", ".join(parts)


def shares_by_reason(reasons: Iterable[str], pairs: int) -> str:
    """Each reason for leaving pairs out, with its share of all `pairs`, the largest first."""
    parts = []
    for reason, count in Counter(reasons).most_common():
        share = f"{count / pairs:.1%}" if count >= pairs / 1000 else "under 0.1%"
        parts.append(f"{reason} {share}")
    return ", ".join(parts)


def why_unused(flags: CurriculumFlags, schedule: Schedule) -> str | None:
    """What to tell the user if they gave T or a form for a pool that is fixed by default."""
    is_given = flags.curriculum_steps or flags.curriculum_competence
    is_fixed = flags.curriculum_c0 is None and schedule.c0 == schedule.c1 < 1
    if not (is_given and is_fixed) or schedule.moves_weights(0):
        return None
    return (
        f"the pool of {flags.difficulty} is fixed, so T and the competence have no effect: "
        "give --curriculum-c0 to start from another share"
    )


def why_unfinished(schedule: Schedule, ranking: Ranking, run_updates: int) -> str | None:
    """What to tell the user if T outlasts the run."""
    if schedule.follows or not 0 < run_updates < schedule.duration:
        return None
    cause = f"T is {schedule.duration:,}, but the run ends at update {run_updates:,}"
    if schedule.c0 == schedule.c1 or schedule.steps <= run_updates:
        return f"{cause}, before the weights have their last values"
    reached, last = (
        ranking.pool_size(competence) / len(ranking)
        for competence in (schedule.competence(run_updates - 1), schedule.c1)
    )
    return (
        f"{cause}, when the pool has {'grown' if schedule.c0 < schedule.c1 else 'shrunk'} only to "
        f"{reached:.1%} of the corpus and not to {last:.1%}: lower --curriculum-steps, or train "
        "for longer"
    )


def why_over(schedule: Schedule, ranking: Ranking, update: int, learner: float) -> str | None:
    """What to tell the user if a pool that should move already has its last size at `update`."""
    competence, last = schedule.competence(update, learner), schedule.c1
    if schedule.c0 == last or ranking.pool_size(competence) != ranking.pool_size(last):
        return None
    if 0 < schedule.steps <= update:
        cause = (
            f"the checkpoint is at update {update:,} and T is {schedule.steps:,}, so raise "
            "--curriculum-steps, or count from 0 with --finetune-from-model"
        )
    elif competence == last:
        cause = "the competence is at its end"
    else:
        cause = "so many scores are equal that the first pool is also the last"
    return f"the curriculum is already over as training starts: {cause}"


def _can_be_a_filter(flags: CurriculumFlags, defaults: Defaults) -> bool:
    """Whether the pool may have its last size from the start, if there is no time to shrink it."""
    return flags.curriculum_c0 is None and defaults.c0 in ("auto", 1)
