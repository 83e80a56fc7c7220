"""From a table's columns to a response and numeric predictors. No column is dropped in silence."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from xsmooth.errors import InputError
from xsmooth.files.reading import StrayCellError
from xsmooth.files.table import Table

#: Text with more distinct values than this is more likely names or notes than categories.
MOST_LEVELS = 50
_FEW_CODES = 5


@dataclass(frozen=True, eq=False)
class ModelTable:
    """Complete rows, indexed by their row in the file."""

    predictors: pd.DataFrame
    response: pd.Series
    #: The labels of rows that are held out together, if a column holds any.
    groups: pd.Series | None
    #: Whether the response is a class.
    categorical: bool
    #: The file's columns behind ``predictors``.
    used: tuple[str, ...]
    #: The 0-1 columns of levels that the others imply, which a linear model has no use for.
    references: tuple[str, ...]
    #: All the 0-1 columns, which equal their own powers.
    indicators: tuple[str, ...]
    #: What dates and times are counted in, by predictor.
    units: dict[str, str]
    notes: tuple[str, ...]

    def redundant(self, degree: int) -> set[str]:
        """The linear model's terms that are collinear only because text was coded."""
        powers = (f"{name}^{power}" for name in self.indicators for power in range(2, degree + 1))
        return {*self.references, *powers}


def model_table(
    table: Table,
    y: str,
    x: Sequence[str],
    ignore: Sequence[str],
    classify: bool | None,
    as_text: Sequence[str],
    group: str | None,
) -> ModelTable:
    """Predict ``y`` from ``x``, or from every other named column that is not in ``ignore``.

    The columns ``as_text`` hold categories, even if they look like numbers. The column ``group``
    is no predictor, since a group that is held out is always a new one.
    """
    y = table.find(y)
    grouping = [] if group is None else [table.find(group)]
    unwanted = {table.find(name) for name in ignore} | {*grouping}
    if grouping and grouping[0] in [y, *map(table.find, x)]:
        raise InputError(f"{grouping[0]!r} is the group, so it cannot also be --x or --y.")
    if y in map(table.find, x):
        raise InputError(f"{y!r} is the response, so it cannot also be a predictor.")
    chosen = [table.find(name) for name in x] or [name for name in table.header if name]
    used = tuple(name for name in dict.fromkeys(chosen) if name != y and name not in unwanted)
    if not used:
        raise InputError(f"There is no column to predict {y!r} from.")
    if classify:
        as_text = [*as_text, y]
    try:
        selection = table.select([y, *used, *grouping], as_text=[*as_text, *grouping])
    except StrayCellError as error:
        raise InputError(f"{error} If it holds categories, name it with --categorical.") from None
    notes = list(selection.notes)
    if not x and (unnamed := table.unnamed()):
        notes.append(f"Not used, for want of a name: column {', '.join(map(str, unnamed))}.")
    response, *columns = selection.columns
    groups = columns.pop() if grouping else None
    categorical = _is_categorical(response, classify, notes)
    parts, references, units = [], [], {}
    for column in columns:
        if column.dtype.kind in "mM":
            column, units[column.name] = _as_number(column, notes)
        if column.dtype.kind == "f":
            parts.append(column)
            continue
        levels = _levels(
            column, "Leave it out with --ignore, or if it names subjects, give it as --group."
        )
        # With a column for every level, all pairs of levels are equally far apart for k-NN.
        coded = levels[1:] if len(levels) == 2 else levels[1:] + levels[:1]
        parts += [
            (column == level).astype(float).rename(f"{column.name}={level}") for level in coded
        ]
        if len(levels) > 2:
            references.append(f"{column.name}={levels[0]}")
        notes.append(
            f"{column.name!r} is text: its {len(levels)} value{'s are' if levels[1:] else ' is'} "
            f"coded as 0-1 columns, with {levels[0]!r} as the linear model's reference."
        )
    predictors = pd.concat(parts, axis=1)
    if (repeated := predictors.columns[predictors.columns.duplicated()]).size:
        raise InputError(f"Coding text gives a second column {repeated[0]!r}. Rename the first.")
    indicators = tuple(name for name in predictors if name not in used)
    return ModelTable(
        predictors,
        response,
        groups,
        categorical,
        used,
        tuple(references),
        indicators,
        units,
        tuple(notes),
    )


def _is_categorical(response: pd.Series, classify: bool | None, notes: list[str]) -> bool:
    name = response.name
    if response.dtype.kind in "mM":
        problem = f"The response {name!r} holds dates or times. Convert it to numbers."
        raise InputError(" ".join([problem, *notes]))
    if response.dtype.kind != "f":
        if classify is False:
            raise InputError(f"The response {name!r} is text, so --regress does not apply.")
        _levels(response, "If it is a quantity, write it as plain numbers, without units.")
        return True
    distinct = response.nunique()
    if classify is None and distinct == 2:
        notes.append(
            f"{name!r} has two values, so they are classes; --regress treats it as a quantity."
        )
        return True
    if classify is None and 2 < distinct <= _FEW_CODES and (response % 1 == 0).all():
        notes.append(f"{name!r} has only {distinct} values. If they are codes, add --classify.")
    return False


def _levels(column: pd.Series, remedy: str) -> list[str]:
    levels = sorted(column.unique(), key=lambda level: (level.casefold(), level))
    if len(levels) > min(MOST_LEVELS, max(len(column) // 2, 2)):
        raise InputError(
            f"Column {column.name!r} has {len(levels):,} different values in {len(column):,} rows, "
            f"such as {column.iloc[0][:40]!r}: too many to be categories. {remedy}"
        )
    return levels


def _as_number(column: pd.Series, notes: list[str]) -> tuple[pd.Series, str]:
    """Dates or times as numbers, and their unit."""
    if column.dtype.kind == "M":
        unit = f"days from {str(column.min()).removesuffix(' 00:00:00')}"
        notes.append(f"{column.name!r} holds dates, counted in {unit}.")
        return (column - column.min()) / pd.Timedelta(days=1), unit
    notes.append(f"{column.name!r} holds times, counted in hours.")
    return column / pd.Timedelta(hours=1), "hours"
