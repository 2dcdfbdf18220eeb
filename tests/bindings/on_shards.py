"""One search over many JAX devices, against the same search on one. test_jax_shards.py runs this.

With "threads", the devices belong to this process. With "comm", each MPI rank runs a JAX of its own. With "mesh", the
MPI ranks make one JAX, and a mesh of their devices.
"""

import dataclasses
import functools
import socket
import sys

import dense_sums
import jax
import jax.numpy as jnp
import kith
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

jax.config.update("jax_enable_x64", True)

ROWS = 30
RNG = np.random.default_rng(0)


def particles(counts):
    """Arrays with `ROWS` rows for each rank, of which `counts` are live, and which rows those are."""
    total = ROWS * len(counts)
    live = (np.arange(ROWS) < np.array(counts)[:, None]).ravel()
    arrays = {"points": RNG.random((total, 3)), "masses": RNG.random(total) + 1}
    for values in arrays.values():
        values[~live] = np.nan
    return arrays, live


def analyse(points, masses, capacity=None, **ranks):
    """No query needs another's result, so XLA would start them in any order."""
    tree = kith.Tree(points, box=1, **ranks)
    rows = {
        "knn": tree.knn(5, exclude_self=True, attributes=[masses]),
        "same query of other points": kith.knn(points, 5, box=2, exclude_self=True, attributes=[masses], **ranks),
        "fof": tree.fof(0.17),
        "counts": tree.radius_counts(0.2),
        "density": tree.density(8, masses=masses),
    }
    return rows, tree.catalogue(0.17, 3, masses=masses, capacity=capacity), tree.pairs([0, 0.1, 0.3], weights=masses)


def loss(points, masses, **ranks):
    near = kith.knn(points, 4, box=1, attributes=[masses], **ranks)
    density = kith.density(points, 8, box=1, masses=masses, mode="scatter", **ranks)
    terms = jnp.sin(jnp.where(near.indices >= 0, near.distances, 0) * near.attributes[0])
    return terms.sum() + dense_sums.loss_of(jnp, dense_sums.results_of(density))


def dense_loss(points, masses):
    distances, indices = dense_sums.nearest(jnp, points, 4, box=1)
    density = dense_sums.densities(jnp, points, 8, box=1, masses=masses, mode="scatter")
    return jnp.sin(distances * masses[indices]).sum() + dense_sums.loss_of(jnp, density)


def check(arrays, live, results, gradients):
    """`results` and `gradients` are those of all ranks, end to end."""
    whole = {name: values[live] for name, values in arrays.items()}
    (rows, catalogue, pairs), expected = results, analyse(**whole)
    catalogue = dataclasses.replace(catalogue.trimmed(), group_indices=np.asarray(catalogue.group_indices)[live])
    found = jax.tree.map(lambda values: np.asarray(values)[live], rows), catalogue, pairs
    assert expected[1].total_groups > 2
    jax.tree.map(np.testing.assert_array_equal, found, expected)
    for name, wanted in jax.jit(jax.grad(lambda arrays: dense_loss(**arrays)))(whole).items():
        np.testing.assert_allclose(np.asarray(gradients[name])[live], wanted, rtol=1e-8, atol=1e-9)
        assert not np.asarray(gradients[name])[~live].any()


def padded(function, arrays, count, **options):
    return function(kith.Padded(arrays["points"], count), arrays["masses"], **options)


def check_failure(run, arrays, row):
    """A bad value on one rank is an error on all, after which they work on."""
    spoilt = {**arrays, "points": arrays["points"].copy()}
    spoilt["points"][row] = np.nan
    with pytest.raises(Exception, match="NaN or infinite"):
        jax.block_until_ready(run(spoilt))


def in_one_process():
    devices, rows = np.array(jax.devices()), P("ranks")
    mapped = functools.partial(jax.shard_map, mesh=Mesh(devices[:5], "ranks"), in_specs=rows)
    counts = np.array([30, 0, 17, 30, 2])
    arrays, live = particles(counts)

    run = jax.jit(
        mapped(functools.partial(padded, analyse, capacity=20, axis_name="ranks"), out_specs=(rows, rows, P()))
    )
    check_failure(lambda arrays: run(arrays, counts), arrays, 2 * ROWS)
    kith.release_memory()
    before = kith._core.xla_trees_built()
    results = jax.block_until_ready(run(arrays, counts))
    assert kith._core.xla_trees_built() == before + 2 * 5
    for _ in range(20):
        jax.tree.map(np.testing.assert_array_equal, run(arrays, counts), results)

    def total(arrays, count):
        return jax.lax.psum(padded(loss, arrays, count, axis_name="ranks"), "ranks")

    kith.release_memory()
    before = kith._core.xla_trees_built()
    gradients = jax.block_until_ready(jax.jit(jax.grad(mapped(total, out_specs=P())))(arrays, counts))
    assert kith._core.xla_trees_built() <= before + 2 * 5
    check(arrays, live, results, gradients)
    unchecked = jax.jit(jax.grad(mapped(total, out_specs=P(), check_vma=False)))(arrays, counts)
    jax.tree.map(np.testing.assert_array_equal, unchecked, gradients)

    fill_a_grid(mapped, arrays, counts, live)
    on_two_axes(Mesh(devices.reshape(2, 3), ("clouds", "ranks")))
    without_jit(Mesh(devices[:2], "ranks"))
    alone(Mesh(devices[:2], "ranks"))


def fill_a_grid(mapped, arrays, counts, live):
    def grid(points, masses, cells=10, **ranks):
        return kith.Tree(points, box=1, **ranks).grid(cells, "x", k=8, masses=masses)

    found = jax.jit(mapped(functools.partial(padded, grid, axis_name="ranks"), out_specs=P("ranks")))(arrays, counts)
    np.testing.assert_array_equal(found.densities, grid(arrays["points"][live], arrays["masses"][live]).densities)
    assert found.first_plane.tolist() == [0, 2, 4, 6, 8]
    uneven = mapped(functools.partial(padded, grid, cells=8, axis_name="ranks"), out_specs=P("ranks"))
    with pytest.raises(ValueError, match="5 ranks cannot divide 8 planes"):
        jax.jit(uneven)(arrays, counts)


def on_two_axes(mesh):
    clouds, queries = RNG.random((2, 12, 2)), RNG.random((4, 2))
    mapped = functools.partial(jax.shard_map, mesh=mesh)

    # Two searches side by side, of the same queries on every shard. Each shard counts their distances once.
    @functools.partial(mapped, in_specs=(P("clouds", "ranks"), P()), out_specs=P())
    def both(clouds, queries):
        distances = jax.vmap(lambda cloud: kith.knn(cloud, 3, queries, axis_name="ranks").distances)(clouds)
        return jax.lax.psum(distances.sum(), ("clouds", "ranks"))

    def dense(clouds, queries):
        return 3 * sum(dense_sums.nearest(jnp, cloud, 3, queries)[0].sum() for cloud in clouds)

    found, expected = (jax.jit(jax.grad(each, (0, 1)))(clouds, queries) for each in (both, dense))
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-12), found, expected)

    for axes in (("ranks", "clouds"), "ranks"):  # Without jit, too.
        labels = mapped(
            functools.partial(kith.fof, link_length=0.25, axis_name=axes), in_specs=P(axes), out_specs=P(axes)
        )
        np.testing.assert_array_equal(labels(clouds[0]), kith.fof(clouds[0], 0.25))


def without_jit(mesh):
    points, rows = RNG.random((20, 2)), P("ranks")

    def queries(points, capacity=None, **ranks):
        tree = kith.Tree(points, box=1, **ranks)
        groups = tree.catalogue(0.2, 2, capacity=capacity).group_indices
        return (tree.knn(2), tree.density(5), tree.grid(2, k=5).densities, groups), tree.pairs([0, 0.3]).counts

    on_shards = functools.partial(queries, capacity=10, axis_name="ranks")
    found = jax.shard_map(on_shards, mesh=mesh, in_specs=rows, out_specs=(rows, P()))(points)
    jax.tree.map(np.testing.assert_array_equal, found, queries(points))


def alone(mesh):
    """Without axis_name, each shard is searched alone. That is right if all have the same points."""
    points, rows = np.array([[0.0], [10], [1], [13]]), P("ranks")

    def gradient(function, *specs):
        mapped = jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=rows)
        return jax.jit(jax.grad(lambda *arrays: mapped(*arrays).sum()))(*(points, points + 1.25)[: len(specs)]).ravel()

    assert gradient(lambda x, q: kith.knn(x, 1, q).distances, P(), rows).tolist() == [0, -1, -2, -1]
    assert gradient(lambda x: kith.knn(x, 2, axis_name=()).distances, rows).tolist() == [-2, 2, -2, 2]
    print("no warning so far", file=sys.stderr, flush=True)
    assert gradient(lambda x: kith.knn(x, 2).distances, rows).tolist() == [-2, 2, -2, 2]


def joined(comm, mine):
    return jax.tree.map(lambda *parts: np.concatenate([np.atleast_1d(part) for part in parts]), *comm.allgather(mine))


def check_on_ranks(comm, arrays, live, results, gradients):
    (rows, catalogue, pairs), gradients = jax.tree.map(
        lambda each: np.asarray(each.addressable_data(0)), (results, gradients)
    )
    results, gradients = (*joined(comm, (rows, catalogue)), pairs), joined(comm, gradients)
    jax.distributed.shutdown()  # Otherwise a rank whose check fails would wait for it at exit.
    if comm.rank == 0:
        check(arrays, live, results, gradients)


def with_a_jax_on_each_rank(comm):
    counts = [30, 0, 25][: comm.size]
    arrays, live = particles(counts)

    def mine(arrays):
        return {name: values[comm.rank * ROWS :][:ROWS] for name, values in arrays.items()}, counts[comm.rank]

    run = jax.jit(functools.partial(padded, analyse, capacity=20, comm=comm))
    check_failure(lambda arrays: run(*mine(arrays)), arrays, 0)
    if comm.rank == 0:
        jax.clear_caches()  # One rank may trace again while the others do not.
    gradients = jax.jit(jax.grad(functools.partial(padded, loss, comm=comm)))(*mine(arrays))
    check_on_ranks(comm, arrays, live, run(*mine(arrays)), gradients)


def on_a_mesh_of_all_ranks(comm):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = comm.bcast(probe.getsockname()[1])
    comm.barrier()
    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address, comm.size, comm.rank, cluster_detection_method="deactivate", coordinator_bind_address=address
    )
    mesh, rows, counts = Mesh(jax.devices(), "ranks"), P("ranks"), np.array([30, 25, 0][: comm.size])
    mapped = functools.partial(jax.shard_map, mesh=mesh, in_specs=rows)
    arrays, live = particles(counts)
    given = jax.tree.map(
        lambda whole: jax.make_array_from_callback(whole.shape, NamedSharding(mesh, rows), whole.__getitem__),
        (arrays, counts),
    )
    with pytest.raises(ValueError, match="pass comm"):
        jax.eval_shape(mapped(functools.partial(padded, loss, axis_name="ranks"), out_specs=P()), *given)

    ranks = {"axis_name": "ranks", "comm": comm}
    run = jax.jit(mapped(functools.partial(padded, analyse, capacity=20, **ranks), out_specs=(rows, rows, P())))
    gradient = jax.jit(mapped(jax.grad(functools.partial(padded, loss, **ranks)), out_specs=rows))
    check_on_ranks(comm, arrays, live, run(*given), gradient(*given))


if sys.argv[1] == "threads":
    in_one_process()
else:
    from mpi4py import MPI

    {"comm": with_a_jax_on_each_rank, "mesh": on_a_mesh_of_all_ranks}[sys.argv[1]](MPI.COMM_WORLD)
print("all is well")
