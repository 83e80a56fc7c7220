"""A column of numbers, in whichever notation its own cells show."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from xsmooth.errors import InputError
from xsmooth.files.cells import NUMBER, as_text, is_figure
from xsmooth.files.reading import Reading, about, require

_SIGNS = "$€£¥%"
_SIMPLE = b"0123456789eE+-"
_NINES = re.compile(r"-9+\.[09]9*|99+\.[09]9*")


class Numbers(NamedTuple):
    values: pd.Series
    #: The cells with a decimal point and no grouping, which show how finely each was rounded.
    #: A column that came as floats keeps them.
    written: np.ndarray
    #: The decimal mark, if it matters to any cell, and whether it was only presumed.
    mark: str | None
    presumed: bool


def without_sign(cells: pd.Series, text: str, reading: Reading) -> pd.Series:
    """Drop a currency or percent sign that every cell has. ``text`` is all of them, joined."""
    for sign in (each for each in _SIGNS if each in text):
        signed = [sign in cell for cell in cells.to_numpy()]
        bare = cells.map(lambda cell, sign=sign: cell.replace(sign, "", 1).strip())
        if all(signed) or all(map(is_figure, bare)):
            require(cells, signed, f"lacks the {sign} that others in the column have")
            if sign == "%" and is_figure(bare.iloc[0]):
                reading.note(cells, "percentages are read as shown: 12% is 12.")
            return bare
    return cells


def _read(texts: np.ndarray, joined: str, mark: str) -> tuple[np.ndarray, np.ndarray] | None:
    """The cells with a decimal point and no grouping, and their values; None unless all fit."""
    # Among simple characters, Python takes just the numbers that the pattern does, and sooner.
    simple = joined.isascii() and not joined.encode().translate(None, _SIMPLE + mark.encode())
    if not (simple or all(map(NUMBER[mark].fullmatch, texts))):
        return None
    if not simple or "," in joined:
        texts = np.array(_ordinary("\n".join(texts), mark).split("\n"), object)
    try:
        return texts, texts.astype(np.float64)
    except ValueError:
        return None


def numbers(cells: pd.Series, reading: Reading) -> Numbers:
    texts = cells.to_numpy()
    marks, joined = [reading.decimal] if reading.decimal else list(NUMBER), "".join(texts)
    matters = "." in joined or "," in joined
    tried = marks if matters else marks[:1]
    fitting = {mark: found for mark in tried if (found := _read(texts, joined, mark))}
    if not fitting:
        fits = {mark: np.array([bool(NUMBER[mark].fullmatch(t)) for t in texts]) for mark in marks}
        mark = max(marks, key=lambda each: fits[each].sum())
        require(cells, fits[mark], f"is not a number with the decimal mark {mark!r}")
    mark, (written, values) = next(iter(fitting.items()))
    if presumed := len(fitting) == 2:
        marked = next(i for i, text in enumerate(texts) if "." in text or "," in text)
        if "," in joined or not reading.point_is_decimal:
            raise _ambiguous(about(cells, marked))
        reading.note(cells, f"{texts[marked]} is a fraction; --decimal comma reads thousands.")
    return Numbers(checked(cells, values, reading), written, mark if matters else None, presumed)


def checked(cells: pd.Series, values: np.ndarray, reading: Reading) -> pd.Series:
    """The ``values`` of these cells, unless one is infinite or a code."""
    require(cells, np.isfinite(values), "is infinite")
    with np.errstate(over="ignore"):
        _check_for_codes(cells, values, reading)
    return pd.Series(values, cells.index, name=cells.name)


def check_marks_agree(columns: list[Numbers]) -> None:
    """A column in use never settles another's decimal mark, but it can put it in doubt."""
    for each in columns:
        if each.presumed and any(other.mark == "," for other in columns):
            raise _ambiguous(f"Column {each.values.name!r}, beside one with decimal commas,")


def _ambiguous(what: str) -> InputError:
    return InputError(
        f"{what} may have a decimal mark or a thousands separator. "
        "Give --decimal point or --decimal comma."
    )


def code_pattern(code: str) -> str:
    """A declared code as a regular expression. A number matches however it is padded."""
    if not (parts := re.fullmatch(r"(-?\d+)(?:[.,](\d*?)0*)?", code)):
        return re.escape(code)
    # Three zeros may be thousands: 9,000 is not the code 9.
    digits = f"[.,]{parts[2]}0*" if parts[2] else r"(?:[.,](?!000$)0*)?"
    sign = f" ?[{_SIGNS}]? ?"
    return sign + parts[1].replace("-", f"-{sign}") + digits + sign


def _ordinary(text: str, mark: str) -> str:
    grouping = {" ": None, "'": None, "." if mark == "," else ",": None}
    return text.translate(str.maketrans({**grouping, mark: "."}))


def _check_for_codes(cells: pd.Series, values: np.ndarray, reading: Reading) -> None:
    """A row of nines that lies far from all other values is nearly always a missing one."""
    for position in int(values.argmin()), int(values.argmax()):
        code = values[position]
        if "none" in reading.missing or not _NINES.fullmatch(str(code)):
            continue
        rest = values[values != code]
        # Beside one other value, 99 is as likely a second level.
        if not rest.size or (code > 0 and not np.ptp(rest)):
            continue
        if np.ptp(rest) >= 2 * np.abs(rest - code).min():
            continue
        remedy = f"--missing {as_text(cells.iloc[position])}"
        if -99 < code < 100 and rest.size + 1 == values.size:
            reading.note(cells, f"{code:g} is read as a value; {remedy} would leave it out.")
        else:
            raise InputError(
                f"{about(cells, position)} lies far from the other values, like a code for a "
                f"missing one. Give {remedy} to leave it out, or --missing none to keep it."
            )
