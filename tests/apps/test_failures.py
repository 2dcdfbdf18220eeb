"""Whatever goes wrong: one clear line, the right status, no hang, and the folder as it was."""

import contextlib
import os
import resource
import shutil
import signal
import stat
import struct
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from programs import ranks_of, wait_for
from settings import BUILD

KNN = ["knn", "in.npy", "-k", 16, "-o", "out.hdf5"]
TIME_TO_CLEAN_UP = {"OMPI_MCA_odls_base_sigkill_timeout": "1"}  # Open MPI's default, which the other tests turn off


@pytest.fixture(autouse=True)
def points(kith):
    (kith.folder / "out.hdf5").write_text("an earlier result")
    return kith.save("in.npy", np.random.default_rng(0).random((100_000, 3), "f4"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "start with one of"),
        ("nearest in.npy", "'nearest' is not a subcommand"),
        ("knn in.npy", "-k is required"),
        ("knn in.npy -k 0", "-k: must be at least 1"),
        ("knn in.npy -k 2.5", "not a whole number"),
        ("knn in.npy -k 1 --colour red", "--colour"),
        ("knn in.npy -k 1 --box -1", "--box: the length -1 is negative"),
        ("knn in.npy -k 1 --box nan", "not a finite number"),
        ("knn in.npy -k 1 --device tpu", "not one of auto, cpu, gpu"),
        ("knn in.npy -k 1 --types 99", "types run from 0"),
        ("knn in.npy -k 1 --types -1", "types run from 0"),
        ("knn in.npy -k 1 --types 1.5", "'1.5' is not a particle type"),
        ("fof in.npy --attach gas,", "'' is not a particle type"),
        ("fof in.npy --attach gass", "give a number, or gas, dm, stars"),
        ("fof in.npy --attach dm", "type 1 links"),
        ("knn in.npy -k 1 --box 1,0,0,0,1,0,0,0,1", "not a 3 x 3 matrix"),
        ("knn in.npy -k 1 --max-distance -1", "negative"),
        ("knn in.npy -k 1 --shards", "requires --output"),
        ("knn in.npy -k 1 --queries in.npy --exclude-self", "cannot go with --queries"),
        ("fof in.npy --link-length -1", "negative"),
        ("pairs in.npy --bins 0.2,0.1", "must ascend"),
        ("pairs in.npy --bins log:0:1:5", "above 0"),
        ("pairs in.npy --bins 0,1 --mu-bins 0,2", "at most 1"),
        ("pairs in.npy --bins 0,1 --line-of-sight x", "needs --pi-bins or --mu-bins"),
        ("generate cube 10 -o out.npy", "not one of uniform"),
        ("generate uniform 10 --dimensions 2 -o out.hdf5", "a snapshot has 3 dimensions"),
        ("bench in.npy --scaling weak", "makes its own particles"),
        ("generate uniform 10 -o out.txt", "would be an HDF5 file"),
        ("density in.npy -o out.ply", "would be an HDF5 file"),
        ("fof in.npy -o out --plot ./out", "the same file"),
        ("fof in.npy --plot out.pdf", "draws a PNG"),
        ("fof in.npy -o out.csv.gz", "would be an HDF5 file"),
        ("fof in.npy -o out.fits", "would be an HDF5 file"),
        ("pairs in.npy --bins 0,1 -o out.JSON", "would be an HDF5 file"),
        ("density in.npy --grid 4 -o out.csv", "a grid cannot be written as a table"),
        ("knn in.npy -k 1 -o out.npy", "would be an HDF5 file"),
        ("knn in.npy -k 1 -o ./in.npy", "also an input"),
    ],
)
def test_wrong_use(kith, line, cause):
    assert cause in kith.error(*line.split(), status=2)


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("generate uniform 10 -o out.npy", "--shards"),
        ("fof in.npy", "--attach-rule swift"),
        ("fof in.npy -o out.csv", "--shards"),
        ("knn in.npy -k 1 -o out.txt", "--shards"),
        ("bench", "--columns x,y"),
        ("bench --query fof", "-k 4"),
        ("bench --query knn", "-b 0.1"),
        ("bench --query knn", "--link-length 1"),
    ],
)
def test_an_option_without_what_it_needs(kith, line, option):
    assert option.split()[0] in kith.error(*line.split(), *option.split(), status=2)


@pytest.mark.parametrize(
    ("line", "idle"),
    [
        ("check --types 1 --box 1 --precision double", "--types --box --precision"),
        ("info --types 1 --box 1 --precision double", "--types --box --precision"),
        ("info in.npy --box 1 --precision double --device gpu", ""),
        ("generate uniform 10 -o out.npy --types 1 --box 1 --precision double --device gpu", "--types"),
        ("bench --points 100 --repeats 1 --types 1 --box 1 --precision double", "--types"),
        (
            "fof in.npy --box 1 --link-length 0.001 --velocities none --potentials none --omega-baryon 0.04",
            "--velocities --potentials --omega-baryon",
        ),
        ("knn in.npy -k 1 --index-type int32 -o out.csv", "--index-type"),
        ("fof in.npy --box 1 --no-members --no-densest -o out.csv", "--no-members"),
    ],
)
def test_a_shared_option_with_no_effect_gets_a_notice(kith, line, idle):
    notices = kith.json(*line.split())["notices"]
    assert [notice.split()[0] for notice in notices if "has no effect" in notice] == idle.split()


def test_the_notice_of_an_idle_option_says_what_it_needs(kith):
    assert "--softening has no effect without --subhaloes" in kith.json("fof", "in.npy", "--softening", 1)["notices"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("knn in.npy -k 100000 --exclude-self", "has 100000 points, and each excludes itself"),
        ("knn in.npy -k 1 --box 1,1", "the box has 2 lengths"),
        ("knn in.npy -k 1 --types 4", "no particles of type 4"),
        ("knn in.npy -k 1 -o absent/out.hdf5", "No such file"),
        ("knn in.npy -k 1 -o .", "names a folder"),
        ("knn in.npy -k 1 --queries flat.npy", "flat.npy has 2 dimensions"),
        ("knn other -k 1 -o ./other", "also an input"),
        ("pairs in.npy --bins 0,1 --with other -o other", "also an input"),
        ("density in.npy --field heat", "no field 'heat'"),
    ],
)
def test_options_that_do_not_fit_the_files(kith, points, line, cause):
    kith.save("flat.npy", points[:10, :2])
    (kith.folder / "other").symlink_to("in.npy")
    assert cause in kith.error(*line.split())


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("knn absent.hdf5 -k 1", 1, "absent.hdf5"),
        ("knn cut.npy -k 1", 1, "cut.npy"),
        ("knn cut.hdf5 -k 1", 1, "cut.hdf5"),
        ("knn nan.npy -k 1", 1, "nan.npy: point 70000 has"),
        ("knn in.npy -k 1 --queries nan.npy", 1, "nan.npy: point 70000 has"),
        ("knn in.npy -k 0", 2, "-k: must be at least 1"),
        ("knn in.npy -k 100001", 1, "k = 100001 is too large"),
    ],
)
def test_bad_input_on_any_ranks(kith, points, line, status, cause, ranks):
    kith.run("generate", "uniform", 10000, "-o", "cut.hdf5")
    kith.save("cut.npy", points)
    for name in ("cut.hdf5", "cut.npy"):
        os.truncate(kith.folder / name, 100_000)
    points[70000, 1] = np.nan
    kith.save("nan.npy", points)
    assert cause in kith.error(*line.split(), "-o", "out.hdf5", ranks=ranks, status=status)


@pytest.mark.parametrize(
    ("line", "bad_type"),
    [
        ("fof nan.hdf5 --attach 0", 1),
        ("fof nan.hdf5 --attach 0", 0),
        ("fof nan.hdf5 -b 1 --overdensity 200m", 4),
        ("density in.npy --queries nan.hdf5", 1),
        ("pairs in.npy --bins 0,0.01 --with nan.hdf5", 4),
        ("bench nan.hdf5", 4),
    ],
)
def test_a_coordinate_that_is_not_finite_is_named_by_file_type_and_row(kith, points, line, bad_type):
    with h5py.File(kith.folder / "nan.hdf5", "w") as file:
        file.create_group("Header").attrs.update({"BoxSize": 1.0, "MassTable": [1.0] * 6})
        for particle_type in (0, 1, 4):
            file[f"PartType{particle_type}/Coordinates"] = points[1000 * particle_type :][:1000]
        file[f"PartType{bad_type}/Coordinates"][900, 2] = np.inf
    message = kith.error(*line.split(), ranks=3)
    assert message == f"nan.hdf5: point 900 of type {bad_type} has a coordinate that is NaN or infinite"


def with_odd_rank(kith, usual, odd):
    """Two ranks that run `usual`, and a third that runs `odd`."""
    return [*kith.launcher(2), *usual, ":", *kith.launcher(1)[1:], *odd]


def test_one_rank_has_other_options(kith):
    line = with_odd_rank(kith, kith.program(*KNN), kith.program(*KNN, "--exclude-self"))
    assert "rank 2 has the options 'knn in.npy -k 16 -o out.hdf5 --exclude-self" in kith.error_of(line, status=2)


@pytest.mark.parametrize(
    ("wrapper", "cause"), [("env -C elsewhere", "in.npy"), ("prlimit --fsize=5000000", "too large")]
)
def test_one_rank_cannot_read_or_write(kith, wrapper, cause):
    (kith.folder / "elsewhere").mkdir()
    assert cause in kith.error_of(with_odd_rank(kith, kith.program(*KNN), wrapper.split() + kith.program(*KNN)))


def test_one_rank_runs_out_of_memory(kith):
    np.lib.format.open_memmap(kith.folder / "zeros.npy", "w+", "f4", (30_000_000, 3))
    program = kith.program("knn", "zeros.npy", "-k", 1, "-o", "out.hdf5", "--device", "cpu")
    assert "cannot allocate 114.4 MiB" in kith.error_of(
        with_odd_rank(kith, program, ["prlimit", "--data=100000000", *program])
    )


@pytest.mark.parametrize("limit", [100, 3000, 1_000_000, 19_200_100])
def test_a_limit_on_file_size(kith, limit):
    def restrict():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert "File too large" in kith.error(*KNN, preexec_fn=restrict)


@pytest.mark.parametrize(("line", "ranks"), [("knn -k 1 --shards", 3), ("density", 1), ("fof", 1)])
def test_too_small_a_disk_shows_before_the_input_is_read(kith, line, ranks):
    with h5py.File(kith.folder / "unread.hdf5", "w") as file:
        file.create_dataset("points", (10**15, 3), "f4", chunks=(1000, 3))
    command, *options = line.split()
    assert "space left" in kith.error(command, "unread.hdf5:/points", *options, "-o", "out.hdf5", ranks=ranks)


@pytest.mark.parametrize(("more", "ranks"), [([], 1), (["--shards"], 3)])
def test_the_disk_fills(kith, more, ranks):
    disk = kith.folder / "disk"
    disk.mkdir()
    mount = "mount -t tmpfs -o size=10m disk disk"
    if not shutil.which("unshare") or subprocess.call(["unshare", "-rm", "sh", "-c", mount], cwd=kith.folder):
        pytest.skip("cannot mount a small file system here")
    script = f'{mount}; echo earlier > disk/out.hdf5; "$@"; echo $?; ls -A disk; cat disk/out.hdf5'
    line = kith.line("knn", "in.npy", "-k", 16, "-o", "disk/out.hdf5", *more, ranks=ranks)
    done = kith.wait(kith.start(["unshare", "-rm", "sh", "-c", script, "sh", *line]))
    assert done.stdout.split() == ["1", "out.hdf5", "earlier"]
    assert done.stderr.count("kith: error: cannot write") == 1 and "space left" in done.stderr


@pytest.mark.parametrize(
    ("ranks", "victim", "sent"),
    [
        (1, None, signal.SIGTERM),
        (3, None, signal.SIGTERM),
        (3, 0, signal.SIGKILL),
        (3, 2, signal.SIGKILL),
    ],
)
def test_the_job_is_stopped_while_it_writes(kith, ranks, victim, sent):
    before = kith.files()
    job = kith.start(kith.line(*KNN, ranks=ranks), env={"KITH_BATCH_BYTES": "1", **TIME_TO_CLEAN_UP})
    while job.poll() is None and not any(path.stat().st_size > 6_000_000 for path in kith.folder.glob("*.partial")):
        time.sleep(0.05)
    os.kill(job.pid if victim is None else ranks_of(job)[victim], sent)
    assert kith.wait(job, timeout=30).returncode != 0
    assert kith.files() == before


@contextlib.contextmanager
def full_pipe(path):
    """Whoever prints into it sticks."""
    os.mkfifo(path)
    with open(os.open(path, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as pipe:
        pipe.write(bytes(1 << 22))
        yield


# Two folders, two pieces, a folder of shards and a plot. The run sticks as it prints the link length.
MANY_FILES = ["fof", "in.npy", "-o", "new/out/", "--shards", "--plot", "plot.png"]
ENDING_SIGNALS = (
    "HUP INT QUIT ILL TRAP ABRT BUS FPE USR1 SEGV USR2 PIPE ALRM TERM XCPU VTALRM PROF IO PWR SYS RTMIN RTMAX"
)


def handling(sent, handler):
    """Starts a process with this handler for a signal, and with no core files."""

    def prepare():
        signal.signal(sent, handler)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    return {"preexec_fn": prepare}


@pytest.mark.parametrize("name", ENDING_SIGNALS.split())
def test_every_signal_that_ends_the_run_removes_what_it_made(kith, name):
    sent = signal.Signals["SIG" + name]
    with full_pipe(kith.folder / "pipe"), open(kith.folder / "pipe", "wb") as pipe:
        before = kith.files()
        job = kith.start(kith.line(*MANY_FILES), stdout=pipe, **handling(sent, signal.SIG_DFL))
        wait_for(job, kith.folder, "plot.png.*.partial")
        job.send_signal(sent)
        assert kith.wait(job).returncode == -sent
    assert kith.files() == before


@pytest.mark.parametrize(
    ("sent", "handler"),
    [
        (signal.SIGHUP, signal.SIG_IGN),
        (signal.SIGINT, signal.SIG_IGN),
        (signal.SIGUSR1, signal.SIG_IGN),
        (signal.SIGWINCH, signal.SIG_DFL),
    ],
)
def test_a_signal_that_is_ignored_leaves_the_run_alone(kith, sent, handler):
    with full_pipe(kith.folder / "pipe"), open(kith.folder / "pipe", "wb") as pipe:
        job = kith.start(kith.line(*MANY_FILES), stdout=pipe, **handling(sent, handler))
        wait_for(job, kith.folder, "plot.png.*.partial")
        job.send_signal(sent)
        with open(kith.folder / "pipe", "rb", buffering=0) as drain:
            drain.read(1 << 22)
        assert kith.wait(job).returncode == 0
    (indices,) = kith.load("new/out/groups_000/fof_subhalo_tab_000.0.hdf5", "Particles/GroupIndex")
    assert len(indices) == 100_000


@pytest.mark.parametrize("victim", [0, 2])
def test_the_other_ranks_remove_what_a_dead_rank_made(kith, victim):
    with full_pipe(kith.folder / "pipe"):
        before = kith.files()
        line = [*kith.launcher(3), "sh", "-c", 'exec "$@" >pipe', "sh", *kith.program(*MANY_FILES)]
        job = kith.start(line, env=TIME_TO_CLEAN_UP)
        wait_for(job, kith.folder, "plot.png.*.partial")
        os.kill(ranks_of(job)[victim], signal.SIGKILL)
        assert kith.wait(job, timeout=30).returncode != 0
    assert kith.files() == before


def test_a_stopped_run_leaves_the_earlier_shards(kith):
    kith.run("fof", "in.npy", "-o", "out.hdf5", "--shards", "--no-densest")
    with full_pipe(kith.folder / "pipe"), open(kith.folder / "pipe", "wb") as pipe:
        before = kith.files()
        job = kith.start(kith.line("fof", "in.npy", "-o", "out.hdf5", "--shards"), stdout=pipe)
        wait_for(job, kith.folder, "*.partial", count=2)
        job.terminate()
        assert kith.wait(job).returncode == -signal.SIGTERM
    assert kith.files() == before


def write_tipsy(path):
    path.write_bytes(struct.pack(">d6i", 1, 100, 3, 0, 100, 0, 0) + np.ones((100, 9), ">f4").tobytes())


def write_gadget(path, labelled=False):
    """The header and the positions of one piece out of two."""
    header = struct.pack("<6I", 0, 10, 0, 0, 0, 0).ljust(124, b"\0") + struct.pack("<i", 2).ljust(132, b"\0")
    with open(path, "wb") as file:
        for label, block in ((b"HEAD", header), (b"POS ", bytes(120))):
            file.write(struct.pack("<I4sII", 8, label, len(block) + 8, 8) * labelled)
            file.write(struct.pack(f"<I{len(block)}sI", len(block), block, len(block)))


def write_hdf5(path, dataset=None, cut=False):
    with h5py.File(path, "w") as file:
        if dataset:
            file[dataset] = np.ones((1000, 3))
        else:
            file.create_group("Header").attrs.update(NumPart_ThisFile=[0] * 6, NumFilesPerSnapshot=2)
    if cut:
        os.truncate(path, 5000)


def write_npy(path):
    with open(path, "wb") as file:
        np.save(file, np.ones((10, 3)))


OTHERS_DATA = {
    "tipsy": write_tipsy,
    "gadget 1": write_gadget,
    "gadget 2": lambda path: write_gadget(path, labelled=True),
    "hdf5": lambda path: write_hdf5(path, "PartType1/Coordinates"),
    "hdf5 piece with no particles": write_hdf5,
    "hdf5 cut off": lambda path: write_hdf5(path, "PartType1/Coordinates", cut=True),
    "hdf5 dataset": lambda path: write_hdf5(path, "points"),
    "npy": write_npy,
    "ply": lambda path: path.write_text("ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nend_header\n1\n"),
    "csv": lambda path: path.write_text("x,y,z\n1,2,3\n"),
    "utf-16": lambda path: path.write_text("1.5\t2\t3e2\r\n", "utf-16"),
    "fits": lambda path: path.write_text(("SIMPLE  = T".ljust(80) + "BITPIX  = 8").ljust(2880)),
    "las": lambda path: path.write_bytes(b"LASF" + bytes(371)),
    "lammps": lambda path: path.write_text("ITEM: TIMESTEP\n0\n"),
    "ramses": lambda path: path.write_bytes(struct.pack("<9i", 4, 8, 4, 4, 3, 4, 4, 100, 4) + bytes(2400)),
}


@pytest.mark.parametrize("kind", OTHERS_DATA)
def test_data_in_any_format_is_not_replaced(kith, kind):
    OTHERS_DATA[kind](kith.folder / "run.00100")
    assert "choose another output" in kith.error("fof", "in.npy", "-o", "run.00100")


@pytest.mark.parametrize(
    "line",
    [
        "knn in.npy -k 1 -o data",
        "knn in.npy -k 1 --shards -o data",
        "density in.npy -o data",
        "pairs in.npy --bins 0,0.01 -o data",
        "fof in.npy -o data.csv",
        "knn in.npy -k 1 -o data.txt",
        "fof in.npy --plot data",
        "generate uniform 10 -o data",
        "generate uniform 10 -o data.npy",
    ],
)
def test_no_kind_of_output_replaces_a_snapshot(kith, line):
    write_tipsy(kith.folder / "snapshot")
    (kith.folder / line.split()[-1]).symlink_to("snapshot")
    assert "a snapshot that another program wrote" in kith.error(*line.split())


@pytest.mark.parametrize("line", ["knn in.npy -k 1 -o", "fof in.npy -o", "fof in.npy --plot"])
def test_no_result_replaces_a_snapshot_that_kith_made(kith, line):
    kith.run("generate", "uniform", 10, "-o", "made")
    assert "made is a snapshot" in kith.error(*line.split(), "made")


def test_an_empty_file_is_replaced(kith):
    (kith.folder / "empty").touch()
    kith.run("knn", "in.npy", "-k", 1, "-o", "empty")
    np.testing.assert_array_equal(kith.load("empty", "indices")[0].ravel(), np.arange(100_000))


def test_a_snapshot_that_appears_during_the_run_is_not_replaced(kith):
    with full_pipe(kith.folder / "pipe"), open(kith.folder / "pipe", "wb") as pipe:
        job = kith.start(kith.line("fof", "in.npy", "--no-densest", "-o", "late"), stdout=pipe)
        wait_for(job, kith.folder, "*.partial")
        write_tipsy(kith.folder / "late")
        with open(kith.folder / "pipe", "rb", buffering=0) as drain:
            drain.read(1 << 22)
        assert "late is a snapshot" in kith.wait(job).stderr
    assert kith.json("info", "late")["format"] == "tipsy"


@pytest.mark.parametrize("mode", [0o600, 0o664])
@pytest.mark.parametrize(
    "line",
    [
        "knn few.npy -k 1 -o new/out.hdf5",
        "knn few.npy -k 1 -o new/out.hdf5 --shards",
        "knn few.npy -k 1 -o new/out.csv",
        "fof few.npy -o new/",
        "fof few.npy -b 1 --min-members 2 -o new/out.csv --plot new/out.png",
        "generate uniform 10 -o new/out.hdf5",
        "generate uniform 10 -o new/out.npy",
    ],
)
def test_its_own_output_is_replaced_and_keeps_its_mode(kith, points, line, mode):
    def written():
        return [path for path in (kith.folder / "new").rglob("*") if path.is_file()]

    kith.save("few.npy", points[:100])
    (kith.folder / "new").mkdir()
    kith.run(*line.split(), umask=0o022)
    first = {path: path.stat() for path in written()}
    for path, status in first.items():
        assert stat.S_IMODE(status.st_mode) == 0o644
        path.chmod(mode)
    kith.run(*line.split(), umask=0o022)
    assert [stat.S_IMODE(path.stat().st_mode) for path in written()] == [mode] * len(first)
    assert all(path.stat().st_ino != status.st_ino for path, status in first.items() if path.exists())


def test_a_replaced_file_keeps_its_owner(kith):
    path = kith.folder / "out.hdf5"
    try:
        os.chown(path, 1234, 5678)
    except OSError:
        pytest.skip("only root may give a file away")
    kith.run(*KNN)
    assert h5py.is_hdf5(path) and (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


def test_a_replaced_file_keeps_its_access_control_list(kith):
    path, name = kith.folder / "out.hdf5", "system.posix_acl_access"
    # In Linux's encoding: user::rw-, user:1234:r--, group::---, mask::r--, other::---
    entries = [(1, 6, -1), (2, 4, 1234), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, name, access)
    except OSError:
        pytest.skip("this file system has no access control lists")
    kith.run(*KNN)
    assert h5py.is_hdf5(path) and os.getxattr(path, name) == access


def test_a_signal_after_an_error_adds_no_second_one(kith):
    """A launcher sends SIGTERM to the ranks that are still ending. Here the run sticks as it prints its error."""
    with full_pipe(kith.folder / "pipe"), open(kith.folder / "pipe", "wb") as pipe:
        job = kith.start(kith.line("knn", "absent.npy", "-k", 1, "-q"), stderr=pipe)
        deadline = time.monotonic() + 30
        while "pipe_write" not in Path(f"/proc/{job.pid}/wchan").read_text():
            if time.monotonic() > deadline:
                job.kill()
                pytest.skip("this kernel does not show where a process waits")
            time.sleep(0.01)
        job.terminate()
        assert kith.wait(job, timeout=30).returncode == -signal.SIGTERM  # more words would stick too


def test_a_rank_stops_answering(kith):
    """Rank 0 sticks as it prints the summary."""
    with full_pipe(kith.folder / "pipe"):
        line = [*kith.launcher(2), "sh", "-c", 'exec "$@" >pipe', "sh", *kith.program(*KNN, "--device", "cpu")]
        before = kith.files()
        done = kith.wait(kith.start(line, env={"KITH_TIMEOUT": "3"}))
    assert done.returncode == 1
    assert "did not answer within 3 s" in done.stderr  # rank 0 may add a line when the launcher stops it
    assert kith.files() == before


@pytest.mark.gpu
@pytest.mark.parametrize(("fault", "words"), [("2", "NCCL failed on rank 2"), ("7", "did not answer within 10 s")])
def test_an_nccl_rank_fails_or_freezes(kith, fault, words):
    """The faults are numbered as in tests/api/faulty_nccl.hpp."""
    if kith.device != "gpu" or kith.json("info", ranks=3)["transport"] != "nccl":
        pytest.skip("needs three ranks on GPUs, with NCCL")
    faulty = ["env", f"KITH_NCCL_LIBRARY={BUILD}/lib/libfaulty_nccl.so", f"KITH_TEST_NCCL_FAULT={fault}"]
    line = [*kith.line("check", ranks=2), ":", *kith.launcher(1)[1:], *faulty, *kith.program("check")]
    done = kith.wait(kith.start(line, env={"KITH_TIMEOUT": "10"}))
    assert done.returncode == 1
    assert words in done.stderr


@pytest.mark.parametrize(
    ("launcher", "remedy"), [({"SLURM_STEP_NUM_TASKS": "3"}, "--mpi"), ({"PMI_SIZE": "3"}, "mpirun")]
)
def test_tasks_that_did_not_join_one_job(kith, build, launcher, remedy):
    message = kith.error(*KNN, env=launcher)
    assert "3 tasks did not join one MPI job" in message and (remedy in message or not build["mpi"])
    assert kith.json(*KNN, env={**launcher, "KITH_LAUNCH": "single"})["ranks"] == 1


def test_a_plain_command_in_a_batch_script_runs_alone(kith):
    assert kith.json(*KNN, env={"SLURM_JOB_ID": "7", "SLURM_NTASKS": "3", "SLURM_PROCID": "0"})["transport"] == "single"
