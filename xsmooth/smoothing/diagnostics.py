"""A smoother's diagnostics. Some take a pass over the data, so each waits until it is asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

#: Findings about the rows of a lone data set. They do not hold for data that a modifier has copied.
OF_ROWS = "copies", "far_rows", "cycle", "rows_per_cell"
OF_NOISE = "correlation", "wanders", *OF_ROWS


class Diagnostics(Mapping[str, Any]):
    """``known`` values, and functions that give the others."""

    def __init__(self, known: Mapping[str, Any], **later: Callable[[], Any]) -> None:
        self._entries = passed_on(known) | later

    def __getitem__(self, name: str) -> Any:
        return self._entries[name]()

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(dict(self))


def passed_on(found: Mapping[str, Any], without: Iterable[str] = ()) -> dict[str, Any]:
    """A function for each entry, which is not yet computed."""
    return {name: partial(found.__getitem__, name) for name in found if name not in without}
