"""In words, what a reader of a study's means must know."""

import numpy as np

from xsmooth.criteria.window import MOST_POINTS
from xsmooth.studies.scoring.criteria import OF_LIMITS
from xsmooth.studies.summary.frames import StudyFrames

#: A good fit's MISE is about 1% of the truth's variance, so the grid must miss far less.
_COARSE = 1e-3


def unfinished(result: StudyFrames) -> list[str]:
    done = sum(each.complete for each in result.tallies.values())
    planned = result.record["replications"] * len(result.tallies)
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
    notes += _on_intervals_and_times(result)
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


def _on_intervals_and_times(result: StudyFrames) -> list[str]:
    notes, tallies = [], [each for each in result.tallies.values() if each.complete]
    kinds = [result.kind(each) in OF_LIMITS for each in result.criteria]
    if tallies and any(kinds):
        judged = np.sum([each.scores.tried[:, :-1][:, kinds] for each in tallies], axis=(0, 2))
        if without := [result.estimators[index] for index in np.flatnonzero(judged == 0)]:
            notes.append(
                f"These give no limits, and so have no coverage or length: {', '.join(without)}."
            )
    if len(machines := result.machines["machine"].unique()) > 1:
        notes.append(
            f"Times come from {len(machines)} machines or backends, so they may not compare: "
            f"{'. '.join(machines)}. To time an estimator again, pass rerun."
        )
    return notes
