"""Finding the row of column names below any title or export details."""

from statistics import median_low

from xsmooth.errors import InputError
from xsmooth.files.cells import is_figure, is_gap

_ROWS_JUDGED = 3


def header_position(rows: list[list[str]]) -> int:
    """The position of the column names among the opening ``rows`` of a file.

    That is the first full row of words that stands on figures and does not open a list of
    details, or else the first full row.
    """
    filled = {i: count for i, row in enumerate(rows) if (count := sum(map(_is_filled, row)))}
    if not filled:
        raise InputError("The file is empty.")
    typical = median_low(list(filled.values())[len(filled) // 2 :])
    # One name may be blank, as it is above row labels.
    full = [i for i, count in filled.items() if count >= max(typical - 1, min(typical, 2))]
    found = None
    for position in full:
        below = [rows[i] for i in filled if i > position][:_ROWS_JUDGED]
        if not heads(rows[position], below):
            continue
        if found is None or _are_details(rows[found:position], rows[position], below):
            found = position
    if found is not None:
        return found
    if all(is_figure(cell) for cell in rows[full[0]] if _is_filled(cell)):
        raise InputError(
            f"The file has no column names: row {full[0] + 1} holds only figures. "
            "Add a row of names above it."
        )
    return full[0]


def heads(row: list[str], below: list[list[str]]) -> bool:
    """Whether ``row`` could name the columns of the rows ``below`` it.

    Some names may be figures, such as years. One word and a figure is a detail of the export.
    """
    figures = sum(map(is_figure, row))
    words = sum(map(_is_present, row)) - figures
    return (words > 1 or not figures) and _stands_on_figures(row, below[:_ROWS_JUDGED])


def _are_details(above: list[list[str]], row: list[str], below: list[list[str]]) -> bool:
    """Whether ``above`` holds names with a value each, and ``row`` starts another kind of table."""
    pairs = [cells for each in above if (cells := list(filter(_is_filled, each)))]
    if any(len(cells) > 2 or is_figure(cells[0]) for cells in pairs):
        return False
    names = list(filter(_is_filled, row))
    if names[-1].strip() == pairs[0][-1].strip():  # one table in two parts
        return False
    apart = not any(map(_is_filled, above[-1]))
    return apart or len(names) > 2 or _stands_on_figures(row[:1], below)


def _is_filled(cell: str) -> bool:
    return bool(cell.strip())


def _is_present(cell: str) -> bool:
    return not is_gap(cell.strip())


def _stands_on_figures(row: list[str], below: list[list[str]]) -> bool:
    for column, name in enumerate(row):
        cells = [each[column] for each in below if column < len(each) and _is_present(each[column])]
        if _is_present(name) and not is_figure(name) and cells and all(map(is_figure, cells)):
            return True
    return False
