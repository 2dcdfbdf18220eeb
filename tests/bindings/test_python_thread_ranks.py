"""Ranks as threads, the second of which holds no points."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import kith
import numpy as np
import pytest
from bindings_support import assert_same, brute_fof, brute_knn, grid_points

POINTS = grid_points(500)
SHARES = [slice(0, 200), slice(200, 200), slice(200, None)]
NEAREST = brute_knn(POINTS, 5, box=1)


def joined(results):
    return [np.concatenate(parts) for parts in zip(*results)]


def test_every_call_that_takes_comm_takes_a_thread_rank(tmp_path):
    np.save(tmp_path / "points.npy", POINTS)

    def work(comm):
        points = POINTS[SHARES[comm.rank]]
        tree = kith.Tree(points, box=1, context=kith.Context(comm, device="cpu"))
        assert (comm.size, tree.size) == (3, 500)
        read = kith.read(tmp_path / "points.npy", comm=comm).positions
        return *tree.knn(5), *kith.knn(points, 5, box=1, comm=comm), kith.fof(points, 3 / 32, 1, comm), read

    assert_same(joined(kith.ThreadRanks(3).run(work)), [*NEAREST, *NEAREST, brute_fof(POINTS, 3 / 32, box=1), POINTS])


def test_the_callers_own_threads_may_be_ranks_and_so_may_the_main_one():
    def work(comm):
        return kith.Tree(POINTS[SHARES[comm.rank]], box=1, comm=comm).knn(5)

    ranks = kith.ThreadRanks(3)
    with ThreadPoolExecutor(2) as pool:
        others = [pool.submit(work, ranks[rank]) for rank in (1, 2)]
        assert_same(joined([work(ranks[0]), *(other.result() for other in others)]), NEAREST)


def test_a_code_adopts_the_decomposition_and_updates():
    moved = (POINTS + np.float32(1 / 256) * (np.arange(500) % 3)[:, None].astype("f4")) % 1

    def work(comm):
        mine = SHARES[comm.rank]
        scattered = kith.Tree(POINTS[mine], box=1, comm=comm)
        points, ids = scattered.to_owners(POINTS[mine], np.arange(500)[mine])
        assert len(ids) == scattered.owned_size > 100
        tree = kith.Tree(points, box=1, ids=ids, comm=comm)
        tree.update(moved[ids])
        return scattered.to_callers(*tree.knn(5))

    assert_same(joined(kith.ThreadRanks(3).run(work)), brute_knn(moved, 5, box=1))


def test_an_empty_rank_gets_rows_of_the_type_that_the_others_give():
    records = np.array([(i, str(i)) for i in range(500)], ">u2,S3")
    arrays = [np.arange(500), records, np.arange(500) % 3 == 0, *(POINTS + shift for shift in range(20))]

    def work(comm):
        mine = SHARES[comm.rank]
        tree = kith.Tree(POINTS[mine], comm=comm)
        owned = tree.to_owners(*(array[mine].astype(object) if comm.rank == 1 else array[mine] for array in arrays))
        assert [array.dtype for array in owned] == [array.dtype for array in arrays]
        assert_same(owned, [array[owned[0]] for array in arrays])
        assert_same(tree.to_callers(*owned), [array[mine] for array in arrays])
        return len(owned[0])

    assert min(kith.ThreadRanks(3).run(work)) > 100


def test_what_is_wrong_on_one_rank_is_raised_on_all():
    def work(comm):
        faulty, points = comm.rank == 2, POINTS[SHARES[comm.rank]]
        tree, other = kith.Tree(points, box=1, comm=comm), kith.Tree(points, context=kith.Context(comm))
        for call, message in [
            (lambda: tree.knn("five" if faulty else 5), "k must be an integer"),
            (lambda: (other if faulty else tree).knn(5), "ranks disagree"),
            (lambda: kith.knn(points, 5, comm=comm, attributes=[points] * faulty), "ranks disagree"),
            (lambda: tree.update(points[faulty:]), "points"),
            (lambda: tree.update(points.astype(float) if faulty else points), "the tree is float32"),
            (lambda: tree.update(points) if faulty else tree.fof(0.1), "ranks disagree"),
            (lambda: tree.to_owners(points[faulty:]), "299 rows"),
            (lambda: tree.to_owners(points.view("u4" if faulty else "f4")), "the dtype of array 0"),
            (lambda: tree.to_owners(points[:, None] if faulty else points), "ranks disagree"),
            (lambda: tree.to_owners(*[points] * (1 + faulty)), "ranks disagree"),
            (lambda: tree.to_owners(points.astype(object)), "fixed size"),
        ]:
            with pytest.raises(ValueError, match=message):
                call()
        return tree.knn(5)

    assert_same(joined(kith.ThreadRanks(3).run(work)), NEAREST)


def test_a_result_that_one_rank_cannot_make_fails_the_call_on_all():
    jax = pytest.importorskip("jax")

    def work(comm):
        points = POINTS[SHARES[comm.rank]]
        ids = np.arange(500)[SHARES[comm.rank]] + 2**40
        tree = kith.Tree(jax.numpy.asarray(points) if comm.rank == 2 else points, ids=ids, comm=comm)
        with pytest.raises((OverflowError, RuntimeError), match="needs 64-bit integers"):
            tree.fof(0.01)
        return tree.pairs([0, 2]).counts[0]

    assert kith.ThreadRanks(3).run(work) == [500 * 499 // 2] * 3


def test_a_query_adds_no_collective_on_its_context():
    def work(comm):
        context = kith.Context(comm, device="cpu")
        tree = kith.Tree(POINTS[SHARES[comm.rank]], context=context)
        context.statistics(reset=True)
        tree.to_owners()
        return context.statistics()

    for counted in kith.ThreadRanks(3).run(work):
        assert counted["collectives"] == 2  # The C++ call compares its options, and ends.
        assert {"messages", "control_bytes", "seconds_waiting"} <= set(counted)


def test_a_rank_that_leaves_strands_no_other():
    def work(comm):
        if comm.rank == 1:
            raise KeyError("the cause")
        with pytest.raises(ValueError, match="already left"):
            kith.fof(POINTS, 0.1, comm=comm)
        kith.fof(POINTS, 0.1, comm=comm)

    ranks = kith.ThreadRanks(3)
    with pytest.raises(KeyError, match="the cause"):
        ranks.run(work)
    assert ranks.run(lambda comm: kith.Tree(POINTS, comm=comm).size) == [1500] * 3


def test_a_context_gives_up_on_a_rank_after_its_own_timeout():
    gave_up = threading.Event()

    def work(comm):
        tree = kith.Tree(POINTS[:10], context=kith.Context(comm, device="cpu", timeout=1))
        if comm.rank == 1:
            return gave_up.wait(30)
        try:
            return tree.fof(0.1)
        finally:
            gave_up.set()

    with pytest.raises(RuntimeError, match="did not answer within 1 s"):
        kith.ThreadRanks(2).run(work)


def test_a_rank_may_outlast_the_timeout_after_its_last_call(monkeypatch):
    monkeypatch.setenv("KITH_TIMEOUT", "1")
    assert kith.ThreadRanks(2).run(lambda comm: time.sleep(1.3 * comm.rank)) == [None, None]


@pytest.mark.parametrize("count", [1, 3])
def test_ctrl_c_stops_all_ranks(count):
    def work(comm):
        tree = kith.Tree(POINTS, comm=comm)
        if comm.rank == 0:
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGUSR1)).start()
        while True:
            tree.fof(0.01)

    ranks = kith.ThreadRanks(count)
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            ranks.run(work)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert ranks.run(lambda comm: kith.Tree(POINTS, comm=comm).size) == [500 * count] * count


@pytest.mark.parametrize("count", [0, -1, sys.maxsize])
def test_a_bad_count_is_refused(count):
    with pytest.raises(ValueError, match="ranks"):
        kith.ThreadRanks(count)
