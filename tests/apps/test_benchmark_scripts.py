"""Runs the scripts in benchmarks/ on a few points, so that none falls behind. `./dev slow` runs growth.py."""

import json
import sys

import numpy as np
import pytest
from settings import PROGRAM, ROOT

BENCHMARKS = ROOT / "benchmarks"


def run_script(kith, name, *arguments):
    line = [sys.executable, BENCHMARKS / name, *map(str, arguments)]
    return kith.wait(kith.start(line, env={"KITH_COMMAND": str(PROGRAM)}))


def test_the_scripts_read_what_bench_writes(kith):
    pytest.importorskip("matplotlib")
    layouts = ("--layout", "bricks,scattered")
    done = run_script(kith, "many_ranks.py", "--ranks", "3,6", "--points", 500, *layouts, "-o", "ranks.json")
    assert "catalogue, bricks" in done.stdout and not done.stderr
    assert [json.loads(line)["points"] for line in (kith.folder / "ranks.json").read_text().splitlines()] == [
        1500,
        3000,
    ]

    turns = kith.run("bench", "--ranks", 2, "--take-turns", "--points", 4000, *layouts, "--repeats", 1, "--json")
    (kith.folder / "turns.json").write_text(turns.stdout)
    done = run_script(kith, "scaling_model.py", "turns.json", "--many-ranks", "ranks.json", "-o", "model.png")
    assert "MODEL" in done.stdout and "4096" in done.stdout and "fof, scattered" in done.stdout, done.stderr
    assert run_script(kith, "plot_scaling.py", "turns.json", "-o", "scaling.png").returncode == 0
    assert all((kith.folder / name).read_bytes()[1:4] == b"PNG" for name in ("model.png", "scaling.png"))


def test_whole_jobs_are_timed_beside_their_limits(kith):
    pytest.importorskip("kith")
    sizes = ("--points", 2000, "--particles", 3000, "--repeats", 1)
    done = run_script(kith, "whole_jobs.py", "--command", PROGRAM, "--device", kith.device, *sizes, "--folder", ".")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(f"Kith on the {kith.device.upper()}") == 4 and done.stdout.count("plain writes") == 2
    assert not any(kith.folder.iterdir())


def test_each_case_agrees_with_scipy_and_is_plotted(kith):
    pytest.importorskip("kith")
    pytest.importorskip("matplotlib")
    kith.save("cloud.npy", np.random.default_rng(0).random((1000, 3), np.float32))
    cases = ["knn:8", "fof:0.5", "lists:10", "pairs:0.2"]
    options = ("--device", "cpu", "--peers", "SciPy", "--repeats", 1, "--json", "rows.json")
    done = run_script(kith, "compare.py", *options, "--cases", ",".join(cases), "cloud.npy")
    assert done.returncode == 0, done.stderr
    rows = map(json.loads, (kith.folder / "rows.json").read_text().splitlines())
    assert [row["case"] for row in rows if row["peers"]["SciPy"]["agrees"]] == cases
    assert run_script(kith, "plot_comparison.py", "rows.json", "-o", "rows.png").returncode == 0
    assert (kith.folder / "rows.png").read_bytes()[1:4] == b"PNG"


@pytest.mark.parametrize(
    ("name", "arguments", "last_row"),
    [
        ("python_overhead.py", ("--device", "cpu", "--repeats", 1), "tree.knn"),
        ("read_speed.py", ("--command", PROGRAM, "--points", 1000, "--repeats", 1), "float32, gzip"),
        ("against_scipy.py", ("--points", 1000, "--repeats", 1), "sparse_distance_matrix, ndarray"),
        ("merger_trees.py", ("--subhaloes", 100, "--snapshots", "2,3"), "3 snapshots"),
    ],
)
def test_a_script_prints_its_whole_table(kith, name, arguments, last_row):
    pytest.importorskip("kith")
    done = run_script(kith, name, *arguments)
    # The status is not checked: it is a verdict on speed or memory, which means nothing at this size.
    assert "Traceback" not in done.stderr and last_row in done.stdout.splitlines()[-1], done.stderr
