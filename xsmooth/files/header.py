"""Finding the row of column names below any title or export details."""

from statistics import median_low

from xsmooth.errors import InputError
from xsmooth.files.cells import MISSING_FIGURE, is_figure

_ROWS_JUDGED = 3


def header_position(rows: list[list[str]]) -> int:
    """The position of the column names among the opening ``rows`` of a file.

    That is the first full row of words that stands on figures, or else the first full row.
    """
    filled = {i: count for i, row in enumerate(rows) if (count := sum(map(_is_filled, row)))}
    if not filled:
        raise InputError("The file is empty.")
    typical = median_low(list(filled.values())[len(filled) // 2 :])
    # One name may be blank, as it is above row labels.
    full = [i for i, count in filled.items() if count >= max(typical - 1, min(typical, 2))]
    for position in full:
        below = [rows[i] for i in filled if i > position][:_ROWS_JUDGED]
        if not any(map(is_figure, rows[position])) and _stands_on_figures(rows[position], below):
            return position
    if all(is_figure(cell) for cell in rows[full[0]] if _is_filled(cell)):
        raise InputError(
            f"The file has no column names: row {full[0] + 1} holds only figures. "
            "Add a row of names above it."
        )
    return full[0]


def _is_filled(cell: str) -> bool:
    return bool(cell.strip())


def _is_present(cell: str) -> bool:
    return cell.strip().lower() not in MISSING_FIGURE


def _stands_on_figures(row: list[str], below: list[list[str]]) -> bool:
    for column, name in enumerate(row):
        cells = [each[column] for each in below if column < len(each) and _is_present(each[column])]
        if _is_present(name) and cells and all(map(is_figure, cells)):
            return True
    return False
