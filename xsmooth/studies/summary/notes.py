"""In words, what a reader of a study's means must know."""

from collections import Counter
from itertools import product

import numpy as np

from xsmooth.criteria.window import MOST_POINTS
from xsmooth.studies.scoring.criteria import OF_LIMITS
from xsmooth.studies.summary.frames import StudyFrames

#: A good fit's MISE is about 1% of the truth's variance, so the grid must miss far less.
_COARSE = 1e-3


def unfinished(result: StudyFrames) -> list[str]:
    done = sum(each.complete for each in result.tallies.values())
    planned = sum(each.planned for each in result.tallies.values())
    return (
        [f"Unfinished: these are {done:,} of {planned:,} replications."] if done < planned else []
    )


def notes_on(result: StudyFrames) -> list[str]:
    tallies, notes = result.tallies.values(), []
    total = sum(each.replications for each in tallies)
    shares = result.record["unresolved"]
    if coarse := [f"{name} ({each:.1%})" for name, each in shares.items() if each > _COARSE]:
        notes.append(
            f"The grid of {len(result.grid):,} points is too coarse for some functions, so their "
            "scores depend on where it falls. Lines between its points miss this much of the "
            f"variance: {', '.join(coarse)}. Raise grid=, up to {MOST_POINTS:,}."
        )
    for name, rows in result.failures.groupby("estimator", sort=False):
        notes.append(
            f"{name} failed in {rows['failed'].sum():,} of {total:,} replications, which "
            f"the means concerned leave out. First reason: {rows['reason'].iloc[0]}"
        )
    notes += _on_gaps(result) + _on_intervals_and_times(result) + _on_data(result)
    extended = zip(result.estimators, np.sum([each.extended for each in tallies], 0), strict=True)
    if listed := ", ".join(f"{name} in {count:,}" for name, count in extended if count):
        notes.append(
            "Curves that stopped short of the interval's ends, beyond their data, were "
            f"continued level: {listed} of {total:,} replications."
        )
    for meaning, rows in result.statuses.groupby("meaning", sort=False):
        counts = rows.groupby("estimator", sort=False)["flagged"].sum()
        listed = ", ".join(f"{name} in {count:,}" for name, count in counts.items())
        notes.append(f"For {listed} of {total:,} replications, {meaning}.")
    return notes


def _on_gaps(result: StudyFrames) -> list[str]:
    gaps = Counter[tuple[str, str]]()
    for tally, criterion in product(result.tallies.values(), result.criteria):
        tried = tally.means[criterion].scores.tried
        for index in np.flatnonzero(
            (tried > 0) & (tried < tally.fitted) & (tally.complete == tally.planned)
        ):
            gaps[result.estimators[index], criterion] += tally.fitted[index] - tried[index]
    return [
        f"{name} gave nothing for {criterion} to judge in {count:,} replications, which its mean "
        "leaves out."
        for (name, criterion), count in gaps.items()
    ]


def _on_intervals_and_times(result: StudyFrames) -> list[str]:
    notes, tallies = [], [each for each in result.tallies.values() if each.complete]
    judging = [each for each in result.criteria if result.kind(each) in OF_LIMITS]
    if tallies and judging:
        judged = np.sum([e.means[name].scores.tried for e in tallies for name in judging], axis=0)
        if without := [result.estimators[index] for index in np.flatnonzero(judged == 0)]:
            notes.append(
                f"These give no limits, and so have no coverage or length: {', '.join(without)}."
            )
    machines = result.machines["machine"].unique()
    # R's methods have nowhere else to run.
    backends = {each for each in machines if "; R " not in each}
    if len(backends) > 1 or len({each.partition(";")[0] for each in machines}) > 1:
        notes.append(
            f"Times come from {len(machines)} machines or backends, so they may not compare: "
            f"{'. '.join(machines)}. To time an estimator again, pass rerun."
        )
    return notes


def _on_data(result: StudyFrames) -> list[str]:
    folds = {e.data: tally.folds for e, tally in result.tallies.items() if tally.folds}
    notes = [f"{name}: {each['remark']}" for name, each in folds.items() if each["remark"]]
    of_means = [name for name in result.estimators if name in result.record["titles"]]
    if "quantile" in result.axes and of_means:
        notes.append(
            f"These estimate the mean, and are scored against the quantile: {', '.join(of_means)}."
        )
    return notes
