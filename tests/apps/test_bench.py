"""kith bench. Times are only checked against each other where one must contain another."""

import numpy as np
import pytest

COUNTS = ("points", "given_points", "moved_share", "exchanges")


@pytest.mark.gpu
@pytest.mark.parametrize(("scaling", "points"), [("strong", [3000, 3000, 3000]), ("weak", [3000, 6000, 9000])])
def test_bench_scales_over_the_first_ranks(kith, scaling, points):
    runs = kith.json("bench", "--points", 3000, "--repeats", 3, "--scaling", scaling, ranks=3)["runs"]
    assert [(run["query"], run["ranks"], run["points"]) for run in runs] == [
        (query, ranks, count) for ranks, count in zip([1, 2, 3], points) for query in ("knn", "fof")
    ]
    for run in runs:
        assert (
            0 < run["seconds"]["search"]["min"] <= run["seconds"]["total"]["median"] <= run["seconds"]["total"]["max"]
        )
        assert (run["bytes_sent"] > 0) == (run["ranks"] > 1) and run["peak_bytes"] > 0 and run["imbalance"] >= 1
    assert runs[1]["link_length"] == pytest.approx(0.2 / 3000 ** (1 / 3))


def test_bench_links_a_flat_sheet_as_fof_does(kith):
    kith.save("in.npy", np.array([[0.0, 0, 7], [4, 0, 7], [0, 9, 7], [4, 9, 7]]))
    (run,) = kith.json("bench", "in.npy", "--query", "fof", "--repeats", 1)["runs"]
    assert run["link_length"] == kith.json("fof", "in.npy")["link_length"] == pytest.approx(0.2 * 3)


def test_bench_prints_a_table_for_a_file(kith):
    kith.save("in.npy", np.random.default_rng(0).random((1000, 3)))
    table = kith.run("bench", "in.npy", "--query", "knn", "-k", 4, "--repeats", 1).stdout
    assert "knn, k = 4: 1000 points" in table
    assert all(f"  {phase} " in table for phase in ("decompose", "build", "search", "halo", "merge", "return", "total"))


@pytest.mark.gpu
def test_bench_times_subhaloes_in_any_layout(kith):
    options = ("--query", "subhaloes", "--ranks", 3, "--points", 20000, "--layout", "scattered,bricks", "--repeats", 1)
    summary = kith.json("bench", *options)
    assert summary["input"] == "satellites"
    assert [run["layout"] for run in summary["runs"]] == ["scattered", "bricks"]
    assert all(0 < run["seconds"]["unbind"]["median"] < run["seconds"]["total"]["median"] for run in summary["runs"])


@pytest.mark.gpu
def test_bricks_keep_their_points_and_send_less(kith):
    summary = kith.json("bench", "--ranks", 7, "--points", 70000, "--layout", "scattered,bricks,curve", "--repeats", 1)
    assert (summary["ranks"], summary["take_turns"]) == (7, False)
    runs = {(run["layout"], run["query"]): run for run in summary["runs"]}
    assert list(runs) == [(layout, query) for layout in ("scattered", "bricks", "curve") for query in ("knn", "fof")]
    for run in runs.values():
        assert (run["ranks"], run["points"]) == (7, 70000)
        assert run["given_points"] == pytest.approx({"mean": 10000, "max": 10000}, abs=2)
        assert run["bytes_per_point"] == pytest.approx(run["bytes_sent"] / 70000)
        assert run["collectives"] > 0 and 0 < run["messages"]["mean"] <= run["messages"]["max"]
        assert 0 < run["mean_peak_bytes"] <= run["peak_bytes"]
        assert run["speed_against_alone"] > 0
    assert runs["scattered", "knn"]["moved_share"] == pytest.approx(6 / 7, abs=0.01)
    assert runs["bricks", "knn"]["moved_share"] == 0
    assert runs["bricks", "fof"]["bytes_sent"] < runs["scattered", "fof"]["bytes_sent"] / 2


def test_threads_count_what_mpi_ranks_count(kith):
    kith.save("in.npy", np.random.default_rng(0).normal(size=(3000, 2)))
    line = ("bench", "in.npy", "--layout", "scattered,bricks,curve", "--repeats", 1, "--device", "cpu")
    threads, processes = kith.json(*line, "--ranks", 3)["runs"], kith.json(*line, ranks=3)["runs"]
    assert len(threads) == 6
    assert [[run[key] for key in COUNTS] for run in threads] == [[run[key] for key in COUNTS] for run in processes]


@pytest.mark.parametrize(
    "points",
    ["--kind coincident", "--kind lattice", "--kind galaxy --dimensions 1", "--dimensions 8 --precision double"],
)
def test_layouts_are_even_whatever_the_points(kith, points):
    line = f"bench --ranks 5 --points 5000 --layout bricks,curve --query knn -k 2 --repeats 1 {points}"
    for run in kith.json(*line.split())["runs"]:
        assert run["points"] == 5000 and run["given_points"]["max"] < 1150


def test_layouts_are_even_when_cut_from_a_sample(kith):
    line = "bench --ranks 3 --points 3e5 --kind uniform --layout bricks,curve --query fof --repeats 1"
    for run in kith.json(*line.split())["runs"]:
        assert run["points"] == 300000 and run["given_points"]["max"] < 102000


def test_more_ranks_than_points(kith):
    line = "bench --ranks 6 --points 4 -k 3 --layout scattered,curve --query knn,fof,catalogue,update --repeats 1"
    assert [run["points"] for run in kith.json(*line.split())["runs"]] == [4] * 8


@pytest.mark.gpu
def test_ranks_that_take_turns_scale_too(kith):
    line = "bench --ranks 3 --take-turns --scaling weak --points 2000 --layout bricks --query fof,update --repeats 1"
    runs = kith.json(*line.split())["runs"]
    assert [(run["query"], run["ranks"], run["points"]) for run in runs] == [
        (query, ranks, 2000 * ranks) for ranks in (1, 2, 3) for query in ("fof", "update")
    ]
    for run in runs:
        busy, alone = run["busy_seconds"], run["alone_seconds"]
        assert 0 < busy["mean"] <= busy["max"] <= run["seconds"]["total"]["max"]
        assert run["busy_over_alone"] == pytest.approx({key: busy[key] / alone[key] for key in busy})
        assert "speed_against_alone" not in run
        assert ("rebuild_seconds" in run) == (run["query"] == "update")
    update = runs[-1]
    assert update["update_over_rebuild"]["mean"] == pytest.approx(
        update["busy_seconds"]["mean"] / update["rebuild_seconds"]["mean"]
    )


def test_the_table_says_that_phases_include_turns(kith):
    table = kith.run("bench", "--ranks", 2, "--take-turns", "--points", 1000, "--query", "update").stdout
    for words in ("update: 1000 points on 2 ranks", "waits for a turn", "busy / alone", "update / new build"):
        assert words in table


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--layout slabs", "--layout: 'slabs' is not one of scattered, bricks, curve"),
        ("--query knn,radius", "--query: 'radius' is not one of knn, fof, catalogue, update"),
        ("--take-turns", "--take-turns requires --ranks"),
        ("--step 0.1", "--step needs update"),
        ("--query update -b 0.1", "-b needs fof, catalogue or subhaloes"),
        ("--query subhaloes --kind uniform", "subhaloes need --kind satellites or cluster"),
        ("--query subhaloes in.npy", "subhaloes are timed on particles that bench makes"),
        ("--ranks 0", "at least 1"),
        ("--ranks 1e6", "--ranks: at most"),
    ],
)
def test_wrong_use(kith, options, cause):
    assert cause in kith.error("bench", *options.split(), status=2)


@pytest.mark.parametrize("turns", [(), ("--take-turns",)])
def test_an_error_on_thread_ranks_is_told_once(kith, turns):
    assert "k is 200" in kith.error("bench", "--ranks", 4, *turns, "--points", 100, "-k", 200)


def test_thread_ranks_are_refused_under_mpi(kith):
    assert "--ranks makes its ranks in one process" in kith.error("bench", "--ranks", 2, ranks=2)
