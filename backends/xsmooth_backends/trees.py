"""Tuples and lists, nested to any depth, whose leaves are arrays or None."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Tree = TypeVar("Tree")


def leaves_of(tree: Any) -> list[Any]:
    if not isinstance(tree, tuple | list):
        return [] if tree is None else [tree]
    return [leaf for branch in tree for leaf in leaves_of(branch)]


def map_leaves(function: Callable[..., Any], first: Tree, *others: Tree) -> Tree:
    """Apply ``function`` to corresponding leaves of trees that have the same structure."""
    if not isinstance(first, tuple | list):
        return first if first is None else function(first, *others)
    branches = [map_leaves(function, *each) for each in zip(first, *others, strict=True)]
    rebuild: Any = getattr(type(first), "_make", type(first))
    return rebuild(branches)


def with_leaves(tree: Tree, leaves: Any) -> Tree:
    """The structure of ``tree``, with those leaves in order."""
    remaining: Iterator[Any] = iter(leaves)
    return map_leaves(lambda _: next(remaining), tree)
