#!/usr/bin/env python3
"""Draws the pool against time for each default schedule, with the task's own resolver."""

import argparse
from pathlib import Path

from matplotlib.figure import Figure

from fairseq_curriculum.batching.schedule import RunLength, Schedule
from fairseq_curriculum.flags import CurriculumFlags
from fairseq_curriculum.scheduling import default_schedule, resolve_schedule

BATCHES_AN_EPOCH = 1000
CLEAN, DOMAIN, BOTH = 0.75, 0.25, 0.2  # The shares that the scores keep in the example.
LONG, SHORT = 10_000, 2_000
# Each panel's title, difficulty, T if it must be given, run's length and shares.
PANELS = [
    ("noise", "noise", None, LONG, {"c1": CLEAN**2, "c0": CLEAN}),
    ("domain", "domain", None, LONG, {"c1": DOMAIN, "c0": 1}),
    ("domain, in a short run", "domain", None, SHORT, {"c1": DOMAIN, "c0": 1}),
    ("noise,domain", "noise,domain", None, LONG, {"c1": BOTH, "c0": CLEAN}),
    ("noise,rarity", "noise,rarity", None, LONG, {"c1": CLEAN, "c0": CLEAN}),
    ("rarity, with T = 2,500", "rarity", 2500, LONG, {}),
]


def schedule_of(
    difficulty: str, steps: int | None, updates: int, shares: dict[str, float]
) -> Schedule:
    flags = CurriculumFlags(curriculum_difficulty=difficulty, curriculum_steps=steps)
    return resolve_schedule(
        flags,
        default_schedule(flags),
        run=RunLength(slots=BATCHES_AN_EPOCH, max_update=updates),
        shares=shares,
        batches_in=lambda share: round(share * BATCHES_AN_EPOCH),
    )


def draw(path: Path) -> None:
    figure = Figure(figsize=(9, 5), layout="constrained")
    grid = figure.subplots(2, 3, sharey=True)
    for axes, (title, difficulty, steps, updates, shares) in zip(grid.flat, PANELS, strict=True):
        schedule = schedule_of(difficulty, steps, updates, shares)
        times = range(0, updates + 1, updates // 500)
        pool = [100 * schedule.competence(time) for time in times]
        axes.fill_between(times, pool, alpha=0.25)
        axes.plot(times, pool)
        axes.set(title=title, xlim=(0, updates), ylim=(0, 104), xticks=[0, updates // 2, updates])
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter("{x:.0f}%")
    figure.supxlabel("update")
    figure.supylabel("share of the corpus in the pool")
    figure.savefig(path, dpi=100, metadata={"Software": None})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the picture, such as docs/reference/schedules.png")
    draw(parser.parse_args().out)
