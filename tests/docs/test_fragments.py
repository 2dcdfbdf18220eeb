"""Compiles the manual's fragments of C++ and Fortran. Its whole programs run in tests/bindings/test_installed.py."""

import re

import pytest
from manual import blocks
from programs import pkg_config, require, run
from settings import ROOT

# The variables that the manual takes the reader's program to have.
CPP = """
#include <cmath>
#include <cstdint>
#include <kith/files.hpp>
#include <kith/kith.hpp>
#include <kith/sum.hpp>
#include <numbers>
#include <string>
#include <thread>
#include <vector>

extern const kith::Context context;
extern kith::Tree tree;
extern const kith::Box box;
extern const kith::Points points;
extern const kith::Field positions, masses, velocities, ids;
extern const decltype(kith::CatalogueOptions::fields) fields;
extern const kith::Densities gas;
extern const double a, spacing, omegaMatter, omegaLambda;
extern const int k, output;
extern const std::int64_t n;
extern double* distances;
extern std::int64_t* indices;
extern std::vector<std::string> catalogues;
void analyse(const kith::Context&);
"""
FORTRAN = """
subroutine fragment{number}(tree, link, mass, vel)
  use, intrinsic :: iso_fortran_env, only: real64
  use kith
  implicit none
  type(kith_tree) :: tree
  type(kith_groups) :: groups
  real(real64) :: link, mass(:), vel(:, :)
  integer :: status
{code}
end subroutine
"""


def fragments(language, whole_program):
    """The page, first line and code of each block. Those for contributors quote Kith's own source."""
    found = []
    for page in sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/contributing.md"}):
        for block in blocks(page.read_text(), language):
            if whole_program not in block.code:
                found.append((page.name, block.line, block.code))
    assert found
    return found


def test_cpp(prefix, tmp_path):
    require(prefix, "cpp")
    if not (prefix / "include/kith/files.hpp").exists():
        pytest.skip("needs a build with HDF5")
    source = CPP
    for number, (page, line, code) in enumerate(fragments("cpp", "int main(")):
        located = f'#line {line} "{page}"\n{code}'
        defines_type = re.search(r"^struct ", code, re.MULTILINE)
        source += located if defines_type else f"void fragment{number}(double link) {{\n{located}}}\n"
    (tmp_path / "fragments.cpp").write_text(source)
    flags = pkg_config(prefix, "--cflags", "kith-files")
    run("mpicxx", "-std=c++20", "-fsyntax-only", "-pedantic-errors", *flags, tmp_path / "fragments.cpp")


def test_fortran(prefix, tmp_path):
    require(prefix, "fortran")
    codes = [code for _, _, code in fragments("fortran", "end program")]
    source = "".join(FORTRAN.format(number=number, code=code) for number, code in enumerate(codes))
    (tmp_path / "fragments.f90").write_text(source)
    flags = pkg_config(prefix, "--cflags", "kith-fortran")
    run("mpifort", "-std=f2018", "-fsyntax-only", *flags, tmp_path / "fragments.f90")
