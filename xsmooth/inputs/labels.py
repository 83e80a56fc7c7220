"""What callers' labels say: which rows pair up, which way a frame lies, and who belongs where."""

from itertools import pairwise
from typing import Any

import numpy as np

from xsmooth.errors import InputError
from xsmooth.inputs.placement import host_array, on_device, unmasked


def label_numbers(name: str, values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, sorted, and each value's position among them."""
    values = unmasked(values)
    try:
        labels, numbers = np.unique(host_array(values), return_inverse=True)
        # In a list of text, NumPy has by now turned NaN into "nan".
        given = values if isinstance(values, list) and numbers.ndim == 1 else labels
        missing = any(each is None or each != each for each in given)
    except (TypeError, ValueError):  # None or NaN among text, or text among numbers
        missing = True
    if missing:
        raise InputError(f"{name} must hold labels of one type, none of them missing.")
    return labels, numbers


def check_aligned(**inputs: Any) -> None:
    """pandas users expect labels to pair rows, and here positions do. Refuse where they differ."""
    _check_same_order({name: each.index for name, each in inputs.items() if hasattr(each, "iloc")})


def paired(**inputs: Any) -> list[Any]:
    """The inputs, whose observations pair up, with each data frame turned to have them last.

    A frame is read along the axis that matches the first input that is not a frame.
    """
    frames = {name: each for name, each in inputs.items() if hasattr(each, "columns")}
    others = {name: each for name, each in inputs.items() if name not in frames}
    along = {name: each.index for name, each in others.items() if hasattr(each, "iloc")}
    guide = next(((name, each) for name, each in others.items() if each is not None), None)
    across = {}
    for name, frame in frames.items():
        down = _runs_down(name, frame, *guide) if guide else _single_column(name, frame)
        inputs[name] = _turned(frame) if down else frame
        if hasattr(frame, "iloc"):
            along[name], across[name] = inputs[name].columns, inputs[name].index
    _check_same_order(along)
    if guide:
        _check_against_values(*guide, along)
    _check_same_order({name: labels for name, labels in across.items() if len(labels) > 1})
    return list(inputs.values())


def responses_for(X: Any, n: int, y: Any) -> Any:
    """`paired` for the responses to the n rows of a table of predictors."""
    rows = X.index.to_series() if hasattr(X, "iloc") else np.broadcast_to(np.nan, n)
    return paired(X=rows, y=y)[1]


def _turned(frame: Any) -> Any:
    return frame.T if hasattr(frame, "iloc") else np.asarray(frame).T


def _single_column(name: str, frame: Any) -> bool:
    if 1 not in frame.shape:
        raise _either_way(name, "nothing beside it shows")
    return bool(frame.shape[1] == 1)


def _runs_down(name: str, frame: Any, guide_name: str, guide: Any) -> bool:
    length = tuple(np.shape(guide)[-1:])
    fitting = [axis for axis in (0, 1) if frame.shape[axis : axis + 1] == length]
    if len(fitting) == 2 and hasattr(frame, "iloc") and np.ndim(guide) == 1:
        marks = [_as_index(guide), *([guide.index] if hasattr(guide, "iloc") else [])]
        # Numbers from 0 are what pandas puts in place of labels.
        named = [
            axis
            for axis, labels in enumerate(frame.axes)
            if labels is guide or (any(map(labels.equals, marks)) and not _is_default(labels))
        ]
        fitting = named or fitting
    if len(fitting) == 2 and frame.shape != (1, 1):
        raise _either_way(name, f"both of its axes match {guide_name}, so it is not clear")
    return fitting == [0]


def _is_default(labels: Any) -> bool:
    return labels.dtype.kind == "i" and np.array_equal(labels, np.arange(len(labels)))


def _as_index(values: Any) -> Any:
    import pandas as pd

    return pd.Index(host_array(values) if on_device(values) else values)


def _check_against_values(guide_name: str, guide: Any, along: dict[str, Any]) -> None:
    """Labels that are the guide's own values, in another order, would be paired wrongly.

    Whole numbers may only be row numbers.
    """
    for name, labels in along.items():
        if name != guide_name and labels.dtype.kind in "fMm" and np.shape(guide) == labels.shape:
            values = _as_index(guide)
            if (
                not labels.equals(values)
                and values.isin(labels).all()
                and labels.isin(values).all()
            ):
                raise InputError(
                    f"{name}'s labels are the values of {guide_name}, in different places. Pass "
                    f"those labels as {guide_name}, or pair them by position with .to_numpy()."
                )


def _either_way(name: str, reason: str) -> InputError:
    return InputError(
        f"{name} is a data frame, and {reason} which way its observations run. Pass "
        f"{name}.to_numpy().T if each column is a data set, or {name}.to_numpy() if each row is."
    )


def _check_same_order(labels: dict[str, Any]) -> None:
    for (first, expected), (name, index) in pairwise(labels.items()):
        if (
            len(index) == len(expected)
            and not index.equals(expected)
            and index.isin(expected).any()
        ):
            raise InputError(
                f"{first} and {name} have the same index labels in different places. Align them "
                f"with {first}.align({name}, join='inner', axis=0), or pair them by position with "
                ".to_numpy()."
            )
