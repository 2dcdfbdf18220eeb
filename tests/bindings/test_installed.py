"""C++, C and Fortran programs, built outside the checkout against an installed Kith that has since been moved."""

import re
import shutil
from pathlib import Path

import pytest
from bindings_support import assert_haloes_output
from programs import build_with_cmake, exported_symbols, pkg_config, require, run
from settings import ROOT

HERE = Path(__file__).parent


@pytest.mark.parametrize("language", ["cpp", "c", "fortran"])
def test_examples_with_cmake(prefix, tmp_path, language):
    require(prefix, language)
    shutil.copytree(ROOT / "examples" / language, tmp_path / "source")
    build_with_cmake(prefix, tmp_path / "source", tmp_path / "build")
    assert_haloes_output(run(tmp_path / "build/haloes", ranks=3), first_index=int(language == "fortran"))


@pytest.mark.parametrize(
    ("language", "compiler", "source", "package"),
    [
        ("c", ["mpicc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"], "every_query.c", "kith"),
        ("fortran", ["mpifort"], "every_query.f90", "kith-fortran"),
    ],
)
def test_every_query_with_pkg_config(prefix, tmp_path, language, compiler, source, package):
    require(prefix, language)
    flags = pkg_config(prefix, "--cflags", "--libs", package)
    run(*compiler, shutil.copy(HERE / source, tmp_path), *flags, "-lm", "-o", "program", cwd=tmp_path)
    assert run(tmp_path / "program", ranks=3).count("passed") == 3


@pytest.mark.parametrize(
    ("language", "compiler", "source", "package"),
    [
        ("c", ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-pthread"], "thread_ranks.c", "kith"),
        ("fortran", ["mpifort", "-fopenmp"], "thread_ranks.f90", "kith-fortran"),
    ],
)
def test_ranks_as_threads(prefix, tmp_path, language, compiler, source, package):
    require(prefix, language)
    flags = pkg_config(prefix, "--cflags", "--libs", package)
    run(*compiler, shutil.copy(HERE / source, tmp_path), *flags, "-o", "program", cwd=tmp_path)
    assert "passed" in run(tmp_path / "program")


@pytest.mark.parametrize(
    ("language", "compiler", "source", "package"),
    [
        ("c", ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"], "subhaloes.c", "kith"),
        ("fortran", ["mpifort"], "subhaloes.f90", "kith-fortran"),
    ],
)
def test_subhaloes(prefix, tmp_path, language, compiler, source, package):
    require(prefix, language)
    flags = pkg_config(prefix, "--cflags", "--libs", package)
    run(*compiler, shutil.copy(HERE / source, tmp_path), *flags, "-lm", "-o", "program", cwd=tmp_path)
    assert "passed" in run(tmp_path / "program")


def test_the_library_exports_only_its_interface_and_needs_no_cuda(prefix):
    library = next(prefix.rglob("libkith.so"))
    symbols = exported_symbols(prefix)
    public = r"kith_\w+$|(.* for )?kith::(Context|ThreadRanks|Tree|Error|buildInfo|findNccl|findNvrtc)\b"
    assert [symbol for symbol in symbols if not re.match(public, symbol)] == []
    declared = re.findall(r"KITH_API [^(]*(kith_\w+)\(", (prefix / "include/kith/kith.h").read_text())
    assert sorted(declared) == sorted(symbol for symbol in symbols if symbol.startswith("kith_"))
    assert not re.search(r"lib(cuda|nccl|nvrtc|hdf5)", run("readelf", "--dynamic", library))


def test_the_command_is_installed(prefix):
    assert "kith" in run(prefix / "bin/kith", "--version").lower()


def test_the_docs_show_the_examples():
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    shown = [*(ROOT / "examples").glob("*/haloes.*"), ROOT / "examples/cpp/CMakeLists.txt"]
    for path in (ROOT / "examples").glob("python/*.py"):
        if f"(../{path.relative_to(ROOT)})" not in docs:  # a long one is linked to instead
            shown.append(path)
    assert [path for path in shown if path.read_text() not in docs] == []
