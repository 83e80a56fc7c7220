"""A column of text as labels, whose letter case may have been typed carelessly."""

from collections import Counter

import pandas as pd

from xsmooth.files.cells import MISSING, tidy
from xsmooth.files.reading import Reading

_SHORT_WORDS = {"no", "on", "off"}
_MOST_LISTED = 3


def labels(cells: pd.Series, reading: Reading) -> pd.Series:
    """The cells that are not missing. A word in several letter cases takes its commonest."""
    texts = cells.map({cell: tidy(cell) for cell in cells.unique()})
    distinct = set(texts.unique())
    markers = {text for text in distinct if text.lower() in MISSING}
    for text in sorted(markers):
        may_be_name = text in ("NA", "Na", "na", "Nan", "Nat")
        if may_be_name and ("none" in reading.missing or _has_like(text, distinct - markers)):
            reading.note(cells, f"{text!r} is read as a label; --missing {text} leaves it out.")
            continue
        texts = texts[texts != text]
        if text == "NA" and all(each.isupper() for each in distinct - markers):
            reading.note(cells, "'NA' is read as missing; --missing none keeps it as a label.")
    counts = Counter(texts.tolist())
    spellings: dict[str, list[str]] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings.setdefault(text.casefold(), []).append(text)
    groups = [group for group in spellings.values() if len(group) > 1]
    words = [group for group in groups if all(map(_is_word, group))]
    codes = [group for group in groups if not all(map(_is_word, group))]
    for found, meaning in (words, "one label"), (codes, "different codes"):
        if found:
            listed = "; ".join(" and ".join(map(repr, each)) for each in found[:_MOST_LISTED])
            more = "; ..." if len(found) > _MOST_LISTED else ""
            reading.note(cells, f"these are read as {meaning}: {listed}{more}.")
    usual = {text: group[0] for group in words for text in group}
    return texts.map(lambda text: usual.get(text, text)) if usual else texts


def _has_like(marker: str, others: set[str]) -> bool:
    """NA is a region among EU and AS, and Na an element among Ca and Mg."""
    shape = [(each.isupper(), each.islower()) for each in marker]
    alike = [text for text in others if [(c.isupper(), c.islower()) for c in text] == shape]
    return 2 * sum(text.lower() not in _SHORT_WORDS for text in alike) >= max(len(others), 1)


def _is_word(text: str) -> bool:
    """In codes, such as the genotypes AA, Aa and aa, the case carries the meaning."""
    letters = {each for each in text.casefold() if each.isalpha()}
    usual_case = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return usual_case and (len(letters) > 2 or text.lower() in _SHORT_WORDS)
