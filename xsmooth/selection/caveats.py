"""What in a table limits a verdict, in words."""

import numpy as np

from xsmooth.execution.arrays import to_host
from xsmooth.inputs.predictors import Dataset
from xsmooth.selection.folds import class_codes

#: In widths of the middle 80% of the values. A normal sample reaches 2 at a million rows.
_LONG_TAIL = 2.5
_LEAST_VALUES = 20
#: A class of fewer rows is more likely a slip than a class to be predicted.
_LEAST_MEMBERS = 5


def long_tails(data: Dataset) -> list[str]:
    """Cross-validation cannot see the error far beyond the data, which may be most of it."""
    names = []
    for position, column in enumerate(to_host(data.predictors)[0].T):
        values = np.unique(column)
        least, low, middle, high, most = np.quantile(values, [0, 0.1, 0.5, 0.9, 1])
        reach = max(most - middle, middle - least)
        if len(values) >= _LEAST_VALUES and reach > _LONG_TAIL * (high - low):
            names.append(repr(data.columns[position]) if data.columns else f"X[:, {position}]")
    if not names:
        return []
    listed = ", ".join(names if len(names) <= 5 else [*names[:5], "..."])
    return [
        "This holds within the data's range only. Predictors with a long tail often go beyond it, "
        f"where the other model may be better: {listed}. Their logs would be safer."
    ]


def rare_class(data: Dataset, rare: float) -> list[str]:
    """Why the balanced loss is needed, if a class has under ``rare`` times the commonest's rows."""
    sizes = np.bincount(class_codes(data))
    few = np.flatnonzero((sizes >= _LEAST_MEMBERS) & (sizes < rare * sizes.max()))
    if data.labels is None or not few.size:
        return []
    rarest = few[sizes[few].argmin()]
    label = data.labels.tolist()[rarest]
    return [
        f"The class {f'{label:g}' if isinstance(label, float) else repr(label)} is rare "
        f"({100 * sizes[rarest] / data.n:.2g}% of rows), and the share misclassified would hardly "
        "see it. So the loss is the balanced error: the mean over the classes of the share missed."
    ]
