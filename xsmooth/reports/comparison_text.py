"""A comparison of models as a table and sentences."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from xsmooth.models.linear_regression import LinearFit
from xsmooth.models.losses import CLASS_LOSSES
from xsmooth.printing import printable
from xsmooth.reports.tables import TextTable
from xsmooth.selection.comparison import BASELINE, KERNEL, LINEAR, TUNED, Comparison, fixed

ERRORS = {
    "squared": "mean squared error",
    "absolute": "mean absolute error",
    "zero-one": "share misclassified",
    "balanced": "balanced error",
}
_MOST_LISTED = 8
_MOST_COEFFICIENTS = 30


def introduction(
    response: pd.Series, used: Collection[str], notes: Collection[str], categorical: bool
) -> list[str]:
    predictors = ", ".join(map(repr, used))
    sentences = [
        f"Predicting {response.name!r} from {predictors}, on {len(response):,} rows.",
        *notes,
        "For k-NN, the predictors are standardised inside each training fold.",
    ]
    if categorical:
        sentences.append(
            f"{response.name!r} is categorical, with {response.nunique()} classes, so it is "
            "classified. A line does not apply: it predicts numbers between and beyond any codes "
            "given to the classes, and these are no class. k-NN is set against always answering "
            "the most common class."
        )
    return sentences


def error_table(comparison: Comparison, degree: int) -> TextTable:
    scores, best, rule = comparison.scores, comparison.best_k, comparison.rule_k
    classes = scores.loss in CLASS_LOSSES
    shown = [
        (LINEAR, f"linear, powers up to {degree}" if degree > 1 else "linear"),
        (TUNED, "k-NN, k chosen inside each fold"),
        (KERNEL, "kernel, bandwidths chosen inside each fold"),
        (fixed(best), f"{fixed(best)}, the best k on these folds"),
        (fixed(rule), f"{fixed(rule)}, the √n rule of thumb"),
        (BASELINE, f"baseline: {'the most common class' if classes else 'the mean'}"),
    ]
    rows = [
        [label, f"{each.training_error:.6g}", f"{each.mean:.6g}", f"{each.std_error:.3g}"]
        for name, label in shown
        if (each := scores.get(name))
    ]
    note = f"Best k: {best}; the √n rule gives {rule}. "
    if best == comparison.ks[-1] and comparison.room_for_k:
        note += "No larger k was tried; raise --max-k. "
    note += "The best k's error is optimistic, so the verdict uses the k chosen inside each fold."
    title = f"{ERRORS[scores.loss].capitalize()}, by {scores.scheme}"
    header = ["Model", "Training error", "CV error", "Std error"]
    return TextTable(title=title, header=header, rows=rows, numeric=range(1, 4), note=note)


def coefficient_table(
    line: LinearFit, rows: pd.Index, redundant: Collection[str], grouped: bool
) -> TextTable:
    """``rows`` numbers the observations; ``redundant`` terms are collinear by construction."""
    terms = zip(line.terms, line.coefficients, line.std_errors, line.aliased, strict=True)
    kept = [("intercept", line.intercept, line.intercept_std_error)]
    kept += [(name, value, error) for name, value, error, aliased in terms if not aliased]
    shown = [[printable(name), f"{value:.6g}", f"{error:.3g}"] for name, value, error in kept]
    notes = ["These standard errors ignore the groups, and may be too small."] if grouped else []
    if len(shown) > _MOST_COEFFICIENTS:
        notes.append(f"{len(shown) - _MOST_COEFFICIENTS:,} more terms are not shown.")
    if collinear := [repr(name) for name in line.collinear if name not in redundant]:
        notes.append(f"Left out as constant or collinear with earlier terms: {_listed(collinear)}.")
    flagged = sorted(
        np.flatnonzero(line.outliers), key=lambda i: -abs(line.studentized_residuals[i])
    )
    outliers = [f"row {rows[i]} ({line.studentized_residuals[i]:+.3g})" for i in flagged]
    notes.append(f"Outliers by studentised residual: {_listed(outliers) or 'none'}.")
    return TextTable(
        title="The linear model, on all rows",
        header=["Term", "Estimate", "Std error"],
        rows=shown[:_MOST_COEFFICIENTS],
        numeric=range(1, 3),
        note=" ".join(notes),
    )


def verdict_text(comparison: Comparison) -> str:
    """The verdict without its notes."""
    scores, text = comparison.scores, f"Verdict: {replace(comparison.verdict, notes=())}"
    if LINEAR not in scores:
        return text
    names = [name for name in (LINEAR, TUNED, KERNEL) if name in scores]
    if all(scores.verdict(name, BASELINE).winner != name for name in names):
        which = "None" if KERNEL in scores else "Neither"
        return f"{text} {which} is clearly better than always predicting the mean."
    return text


def _listed(items: list[str]) -> str:
    shown, more = ", ".join(items[:_MOST_LISTED]), len(items) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown
