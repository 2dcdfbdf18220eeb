"""Tensors that stand for trees, since a compiled graph can pass nothing else from one operator to the next."""

import copy
import itertools
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

if TYPE_CHECKING:
    from .._tree import Tree

_serials = itertools.count()
_trees: "weakref.WeakValueDictionary[int, Tree]" = weakref.WeakValueDictionary()


class _Owner(np.ndarray[Any, Any]):
    tree: "Tree"


def handle_of(tree: "Tree") -> torch.Tensor:
    """A number for the tree as it is now. The tensor's memory keeps that alive, so it goes after its last use."""
    serial = next(_serials)
    owner = np.array([serial], np.int64).view(_Owner)
    owner.tree = _trees[serial] = copy.copy(tree)
    owner.tree._twin = None
    return torch.from_numpy(owner)


def tree_of(handle: torch.Tensor) -> "Tree":
    tree = _trees.get(int(handle))
    if tree is None:
        raise RuntimeError("a tree that a compiled graph built is gone; build it outside the compiled function")
    return tree
