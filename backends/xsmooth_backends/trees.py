"""Tuples and lists, nested to any depth, whose leaves are arrays or None."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

Tree = TypeVar("Tree")
#: `isinstance` is quicker with this than with a union, and these walks are on every call's path.
BRANCHES = tuple, list


def leaves_of(tree: Any) -> list[Any]:
    leaves = []
    for branch in tree if isinstance(tree, BRANCHES) else (tree,):
        if isinstance(branch, BRANCHES):
            leaves += leaves_of(branch)
        elif branch is not None:
            leaves.append(branch)
    return leaves


def map_leaves(function: Callable[..., Any], first: Tree, *others: Tree) -> Tree:
    """Apply ``function`` to corresponding leaves of trees that have the same structure."""
    if not isinstance(first, BRANCHES):
        return first if first is None else function(first, *others)
    if others:
        branches = [map_leaves(function, *each) for each in zip(first, *others, strict=True)]
    else:
        branches = [
            map_leaves(function, each)
            if each is None or isinstance(each, BRANCHES)
            else function(each)
            for each in first
        ]
    kind: Any = type(first)
    return kind(branches) if kind in BRANCHES else kind._make(branches)


def with_leaves(tree: Tree, leaves: Any) -> Tree:
    """The structure of ``tree``, with those leaves in order."""
    return map_leaves(partial(next, iter(leaves)), tree)
