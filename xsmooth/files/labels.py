"""A column of text as labels, whose letter case may have been typed carelessly."""

from collections import Counter

import pandas as pd

from xsmooth.files.cells import MISSING, tidy

_SHORT_WORDS = {"no", "on", "off"}
_MOST_LISTED = 3


def labels(cells: pd.Series, notes: list[str]) -> pd.Series:
    """The cells that are not missing. A word in several letter cases takes its commonest."""
    texts = cells[[cell.lower() not in MISSING for cell in cells.to_numpy()]].map(tidy)
    counts = Counter(texts)
    spellings: dict[str, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(text.casefold(), []).append(text)
    groups = [group for group in spellings.values() if len(group) > 1]
    words = [group for group in groups if all(map(_is_word, group))]
    codes = [group for group in groups if not all(map(_is_word, group))]
    for found, reading in (words, "one label"), (codes, "different codes"):
        if found:
            listed = "; ".join(" and ".join(map(repr, each)) for each in found[:_MOST_LISTED])
            more = "; ..." * (len(found) > _MOST_LISTED)
            notes.append(f"In {cells.name!r}, these are read as {reading}: {listed}{more}.")
    usual = {text: group[0] for group in words for text in group}
    return texts.map(lambda text: usual.get(text, text)) if usual else texts


def _is_word(text: str) -> bool:
    """In codes, such as the genotypes AA, Aa and aa, the case carries the meaning."""
    letters = {each for each in text.casefold() if each.isalpha()}
    usual_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return usual_case and (len(letters) > 2 or text.lower() in _SHORT_WORDS)
