"""Lines of text as rows of cells."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, takewhile
from typing import Any

from xsmooth.errors import InputError
from xsmooth.files.cells import is_figure
from xsmooth.files.header import heads

# On a tie the first wins: commas also occur inside numbers.
_SEPARATORS = "\t;|, "


def separator_of(lines: list[str]) -> str:
    """The one that splits the most lines from a header on, and then sets free the most figures.

    Spaces need a header, and lose a tie.
    """
    tables = {}
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            tables[separator] = list(
                filter(any, _reader(_prepared(lines, [], separator), separator))
            )
    # A table of words alone has no figures to show its header, but it has one width throughout.
    others = (rows for separator, rows in tables.items() if separator != " " and rows)
    if any(_is_wide(rows[0], 2) and len({*map(len, rows)}) == 1 for rows in others):
        tables.pop(" ", None)
    merits = {separator: _merit(rows, separator != " ") for separator, rows in tables.items()}
    usable = (each for each, (headed, _, usual, _) in merits.items() if headed or usual)
    return max(usable, key=merits.__getitem__, default=",")


def _merit(rows: list[list[str]], usual: bool) -> tuple[bool, int, bool, int]:
    lower = rows[len(rows) // 2 :]
    width = Counter(map(len, lower)).most_common(1)[0][0] if lower else 0
    if width < 2:
        return False, 0, False, 0
    # One name may be missing, as it is above R's row labels.
    full = (i for i, row in enumerate(rows[:-1]) if _is_wide(row, max(width - 1, 2)))
    first = next((i for i in full if rows[i + 1][1:] and heads(rows[i], rows[i + 1 :])), None)
    splits = 0 if first is None else sum(1 if row[1:] else -1 for row in rows[first:])
    return first is not None, splits, usual, sum(is_figure(cell) for row in lower for cell in row)


def _is_wide(row: list[str], least: int) -> bool:
    """A quote that is left over shows a split in the wrong place."""
    return len(row) >= least and not any(' "' in cell for cell in row)


def split(opening: list[str], rest: Iterable[str], separator: str) -> Iterator[list[str]]:
    reader = _reader(_prepared(opening, rest, separator), separator, strict=True)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield row
    except csv.Error as error:
        raise InputError(
            f"Line {line + 1:,} cannot be split into cells ({error}). Look there for a "
            "quotation mark that is not closed, or save the file again as CSV."
        ) from error


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _prepared(opening: list[str], rest: Iterable[str], separator: str) -> Iterable[str]:
    """Between spaces, comments would pass for names. The last may be, if figures follow it."""
    if separator != " ":
        return chain(opening, rest)
    top = list(takewhile(lambda line: line.strip()[:1] in ("#", ""), opening))
    kept = [""] * len(top)
    comments = [i for i, line in enumerate(top) if line.strip("#-= \r\n")]
    body = [line.split() for line in opening[len(top) :] if line.strip()]
    if comments and body and not heads(body[0], body[1:]):
        kept[comments[-1]] = top[comments[-1]].lstrip("# ")
    lines = (line.replace("\t", " ").strip() for line in chain(kept, opening[len(top) :], rest))
    return ("" if line.startswith("# ") else line for line in lines)
