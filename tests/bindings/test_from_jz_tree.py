"""Runs both sides of each row of docs/migrating.md's tables, and the examples that were ported from jz-tree."""

import dataclasses
import functools
import importlib
import importlib.util
import os
import re
import sys

import kith
import numpy as np
import pytest
from bindings_support import converter, jax_x64
from manual import blocks
from programs import run
from settings import DEVICE, ROOT

jax = pytest.importorskip("jax")
jnp = jax.numpy
pytestmark = pytest.mark.gpu

PAGE = (ROOT / "docs/migrating.md").read_text()
CONSTANTS = {"k": 12, "L": 1.0, "r": 0.0625, "f": lambda rnn, **_: rnn.mean(axis=1), "jnp": jnp, "kith": kith}
WITH_GRADIENTS = re.compile(r'"dr|kde\(x, KNNBandwidth\(k\), m, (boxsize|q, ex)|kde\(x, hq|reduction\(x, h,')


def section(title):
    return PAGE.split(f"### {title}\n")[1].split("\n#")[0]


def rows(title):
    text = section(title)
    found = re.findall(r"^\| `(.+?)` \| `(.+?)` \|$", text, re.M)
    assert len(found) == text.count("\n|") - 2
    return found


@pytest.fixture(autouse=True)
def _in_float64():
    with jax_x64():
        yield


@pytest.fixture(scope="module")
def arrays():
    """Three clumps of different sizes, one of them across a corner of the box, in a thin background."""
    rng = np.random.default_rng(2)
    clumps = [rng.normal(centre, 0.02, (size, 3)) for centre, size in [(0.3, 30), (0, 45), (0.6, 25)]]
    x = rng.permutation(np.concatenate([*clumps, rng.random((100, 3))])) % 1
    made = {"x": x, "q": rng.random((50, 3)), "v": rng.normal(size=(200, 3)), "w": rng.normal(size=(200, 4))}
    made |= {name: rng.uniform(1, 2, 200) for name in ("m", "v_rad", "zplus1")}
    made |= {"h": rng.uniform(0.1, 0.2, 200), "hq": rng.uniform(0.1, 0.2, 50), "mq": rng.uniform(1, 2, 50)}
    with jax_x64():
        return jax.tree.map(converter("jax"), made)


@pytest.fixture(scope="module", params=["definitions", "jztree"])
def jz_tree(request):
    """The names that the left side of a row may use."""
    if request.param == "definitions":
        return vars(importlib.import_module("jz_definitions"))
    if DEVICE != "gpu" or not importlib.util.find_spec("jztree"):
        pytest.skip("needs jz-tree 1.2, and KITH_TEST_DEVICE=gpu, since it runs only on a GPU")
    return names_of_jz_tree()


def names_of_jz_tree():
    """Its calls get more room than their defaults, which are meant for many more points."""
    parts = [
        importlib.import_module(f"jztree.{name}") for name in ("config", "knn", "kde", "fof", "neighbour_reductions")
    ]
    names = {name: value for part in parts for name, value in vars(part).items()}
    calls = {
        "KNNConfig": ("knn", "knn_reduction", "kde"),
        "QueryBallConfig": ("query_ball", "query_ball_reduction"),
        "FofConfig": ("fof_labels", "fof_and_catalogue"),
    }
    for config, functions in calls.items():
        roomy = names[config](alloc_fac_ilist=1000)
        roomy.tree.alloc_fac_nodes = 10
        names |= {name: functools.partial(names[name], cfg=roomy) for name in functions}
    return names


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Particles:
    """jz-tree takes any class with these members."""

    pos: jax.Array
    mass: jax.Array
    vel: jax.Array
    v_rad: jax.Array
    zplus1: jax.Array


def theirs(jz_tree, code, arrays):
    part = Particles(*(arrays[name] for name in ("x", "m", "v", "v_rad", "zplus1")))
    return eval(code, {**jz_tree, **CONSTANTS, **arrays, "part": part})


def ours(code, arrays, before=""):
    names = {**CONSTANTS, **arrays, "tree": kith.Tree(arrays["x"], box=CONSTANTS["L"])}
    exec(before, names)
    return eval(code, names)


def comparable(code, result):
    """Without what the two libraries are free to choose: the order within a list, and which member names a group."""
    if code.startswith("query_ball("):
        offsets, indices = np.asarray(result.offsets), np.asarray(result.indices)
        return [offsets, *(np.sort(each) for each in np.split(indices[: offsets[-1]], offsets[1:-1]))]
    if code.startswith("fof_labels("):
        _, firsts, groups = np.unique(result, return_index=True, return_inverse=True)
        return [firsts[groups]]
    return jax.tree.leaves(result)


def with_gradients(evaluate):
    def evaluated(arrays):
        result, pull_back = jax.vjp(evaluate, arrays)
        return result, pull_back(jnp.sin(jnp.arange(result.size, dtype=result.dtype)).reshape(result.shape))

    return evaluated


@pytest.mark.parametrize(("left", "right"), rows("Searches") + rows("Estimators"))
def test_searches_and_estimators(jz_tree, arrays, left, right):
    expected, found = functools.partial(theirs, jz_tree, left), functools.partial(ours, right)
    if WITH_GRADIENTS.search(left):
        expected, found = with_gradients(expected), with_gradients(found)
    if not (jz_tree["__name__"] == "jz_definitions" and left.startswith(("query_ball(", "fof_labels("))):
        expected = jax.jit(expected)
    for one, other in zip(*(comparable(left, each(arrays)) for each in (jax.jit(found), expected)), strict=True):
        assert one.shape == other.shape
        np.testing.assert_allclose(one, other, rtol=1e-6, atol=1e-9 * np.max(np.abs(other), initial=0))


def test_catalogue_columns(jz_tree, arrays):
    table, before = dict(rows("Catalogue columns")), blocks(section("Catalogue columns"))[0].code
    evaluate = functools.partial(theirs, jz_tree, "fof_and_catalogue(part, r, L)")
    ordered, cata = (evaluate if jz_tree["__name__"] == "jz_definitions" else jax.jit(evaluate))(arrays)
    groups, *columns = jax.jit(lambda arrays: ours(f"groups, {', '.join(table.values())}", arrays, before))(arrays)
    found = dict(zip((left.removeprefix("cata.") for left in table), columns, strict=True))
    assert found.keys() == set(getattr(cata, "__dataclass_fields__", None) or vars(cata)) - {"offset_rank"}
    assert found.pop("ngroups") == cata.ngroups == 3
    largest_first = np.argsort(-np.asarray(cata.count[:3]))
    for offset, group in zip(found.pop("offset"), largest_first, strict=False):
        size = int(cata.count[group])
        members = arrays["x"][groups.member_ids[offset:][:size]], ordered.pos[int(cata.offset[group]) :][:size]
        np.testing.assert_array_equal(*(np.sort(each, axis=0) for each in members))
    for name, column in found.items():
        np.testing.assert_allclose(column[:3], np.asarray(getattr(cata, name))[largest_first], rtol=1e-9, err_msg=name)


LARGE = pytest.mark.skipif(not os.environ.get("KITH_TEST_LARGE"), reason="needs KITH_TEST_LARGE=1")
SAMPLE = pytest.mark.skipif(not importlib.util.find_spec("jztree_utils"), reason="needs the sample data of jz-tree")

# The numbers that jz-tree's documentation and checks print.
PUBLISHED = {
    "first_neighbours": """
        0 0.00327169 0.00362817 0.00418469 0.00620413 0.00629311 0.00657683 0.0065819
        0 0.0018539 0.00218362 0.00325193 0.00418783 0.00457177 0.00464585 0.00483315
        0 0.00392929 0.00410999 0.00522736 0.00623543 0.00679859 0.006818 0.00706907""",
    "first_groups": "329 321 309 281 269 260 258 238 223 219",
    "groups_on_shards": f"{337 + 322 + 320 + 310} 64 64 62 61 61 60 55 54 52 51",  # It prints those of each rank.
    "haloes_in_a_plane": "164",
    "neighbours_on_shards": "0.0069931187",
    "ten_million_points": """
        0 0.00211055 0.00308441 0.0039642 0 6307584 5332499 2674456
        0.00304076 0.00344077 0.00382814 0.00440932 1295882 1951754 8741135 4396358""",
}


@pytest.mark.parametrize(
    "names",
    [
        ("first_neighbours", "first_groups", "groups_on_shards"),
        pytest.param(("haloes_in_a_plane",), marks=SAMPLE),
        pytest.param(("neighbours_on_shards", "ten_million_points"), marks=LARGE),
    ],
    ids=", ".join,
)
def test_ported_examples_print_the_published_numbers(names):
    devices = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4", "JAX_PLATFORMS": "cpu"}
    output = run(sys.executable, ROOT / "examples/python/from_jz_tree.py", *names, env=devices)
    printed, published = (
        [float(number) for number in re.findall(r"\d[\d.]*", text)]
        for text in (output, " ".join(map(PUBLISHED.get, names)))
    )
    # JAX rounds scaled random numbers in another way on a CPU, which moves a coordinate by up to 3e-8.
    np.testing.assert_allclose(printed, published, rtol=0, atol=5e-8)
