"""Python and Fortran offer every query and option that api/src/queries.cpp describes. The compiler sees to C."""

import inspect
import re

import kith
import pytest
from kith._staged.forms import has_forms
from settings import ROOT

DESCRIPTIONS = (ROOT / "api/src/queries.cpp").read_text()
FORTRAN = (ROOT / "api/fortran/queries.inc").read_text()
TREE = (ROOT / "api/include/kith/tree.hpp").read_text()
MEMBERS = {
    name: re.findall(r"\w+", members) for name, members in re.findall(r"KITH_MEMBERS\((\w+),([^)]*)\)", DESCRIPTIONS)
}
QUERIES = [
    (name, method)
    for name, method in re.findall(r'Query k\w+\("(\w+)", &Tree::(\w+)', DESCRIPTIONS)
    if f"{method}(const std::vector<Field>& fields" not in TREE  # The moves have no options.
]

PYTHON_NAMES = {
    "index_type": "index_dtype",
    "radii": "radius",
    "length": "smoothing_lengths",
    "lengths": "smoothing_lengths",
}
# Its results go into the caller's int64 arrays, a row for each query, and an optional one is asked for by passing it.
NOT_IN_FORTRAN = {"index_type", "tree_order", "return_core"}
NESTED = {"fields": "ParticleFields", "density": "DensityOptions"}
FOR_LISTS_ONLY = {"sort", "distances", "index_type"}


def options_of(method):
    members = MEMBERS[re.search(rf"\b{method}\(const (\w+)& options", TREE)[1]]
    if method == "radiusCounts":
        members = set(members) - FOR_LISTS_ONLY
    return {name for member in members for name in (MEMBERS[NESTED[member]] if member in NESTED else [member])}


def test_every_query_of_a_tree_is_described():
    assert {method for _, method in QUERIES} | {"knnBatches"} == set(re.findall(r"(\w+)\(const \w+& options", TREE))


@pytest.mark.parametrize(("name", "method"), QUERIES)
def test_python_takes_every_option(name, method):
    taken = set(inspect.signature(getattr(kith.Tree, name)).parameters) - {"self", "capacity"}
    assert taken == {PYTHON_NAMES.get(option, option) for option in options_of(method)}


@pytest.mark.parametrize(
    ("name", "method"), [query for query in QUERIES if query[0] != "sum"]
)  # That takes CUDA source.
def test_fortran_takes_every_option(name, method):
    taken = re.findall(r"\w+", re.search(rf"subroutine {name}\(([^)]*)\)", FORTRAN)[1])
    assert options_of(method) - NOT_IN_FORTRAN <= set(taken)


def test_every_query_has_shapes_for_tracing():
    assert [name for name, _ in QUERIES if not has_forms(name)] == []
