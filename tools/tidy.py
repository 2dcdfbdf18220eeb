#!/usr/bin/env python3
"""Runs clang-tidy on C, C++ and CUDA files, with the flags of the build in build/, which it leaves as it is."""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
HEADERS = {".h", ".hpp", ".cuh"}


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def preprocessor_flags(command: str) -> list[str]:
    """The part of a g++ or nvcc command line that clang must share, with each flag as one word."""
    words = iter(shlex.split(command))
    flags = []
    for word in words:
        if word == "-isystem":
            flags.append(word + next(words))
        elif word == "--options-file":
            flags += preprocessor_flags((BUILD / next(words)).read_text())
        elif word.startswith(("-I", "-D", "-isystem")):
            flags.append(word.replace("-isystem=", "-isystem"))
    return flags


def flags_by_source() -> dict[Path, list[str]]:
    if (BUILD / "build.ninja").exists():
        database = output_of("ninja", "-C", BUILD, "-t", "compdb")
    else:
        database = (BUILD / "compile_commands.json").read_text()
    entries = [entry for entry in json.loads(database) if entry["file"].endswith((".c", ".cpp", ".cu"))]
    return {(BUILD / entry["file"]).resolve(): preprocessor_flags(entry["command"]) for entry in entries}


def cuda_flags() -> list[str] | None:
    """Lets clang parse CUDA as the host side sees it, kernels included; None without a toolkit."""
    nvcc = shutil.which("nvcc")
    if nvcc is None:
        return None
    toolkit = Path(nvcc).resolve().parents[1]
    includes = [f"-isystem{toolkit}/include{folder}" for folder in ("", "/cccl")]
    return ["-xcuda", "--cuda-host-only", "--cuda-gpu-arch=sm_80", f"--cuda-path={toolkit}", "-nocudalib", *includes]


def language_flags(file: Path) -> list[str] | None:
    if file.suffix in {".c", ".h"}:
        return ["-xc", "-std=c11"]
    # Clang borrows GCC's omp.h, without an attribute that only GCC knows.
    flags = ["-std=c++20", f"-idirafter{output_of('g++', '-print-file-name=include')}", "-D__malloc__(x)="]
    if file.suffix in {".cpp", ".hpp"}:
        return ["-xc++", "-fopenmp", *flags]
    cuda = cuda_flags()
    return cuda and cuda + flags


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole-tree", action="store_true", help="check headers only through the sources")
    parser.add_argument("files", nargs="+", type=lambda name: Path(name).resolve())
    arguments = parser.parse_args()

    known = flags_by_source()
    # For headers, and for sources that this build leaves out.
    all_includes = list(dict.fromkeys(flag for flags in known.values() for flag in flags if not flag.startswith("-D")))
    # Headers are reached through links in build/layers, so they are known by the end of their path.
    headers = "|".join(re.escape(f"/{f.parent.name}/{f.name}") for f in arguments.files if f.suffix in HEADERS)

    def passes(file: Path) -> bool:
        language = language_flags(file)
        if language is None:
            print(f"{file.relative_to(ROOT)}: not checked, for lack of a CUDA toolkit")
            return True
        flags = [*language, *known.get(file, all_includes), "-w"]
        command = ["clang-tidy", "--quiet", f"--header-filter=({headers or '^'})$", str(file), "--", *flags]
        result = subprocess.run(command, check=False, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    files = [file for file in arguments.files if not (arguments.whole_tree and file.suffix in HEADERS)]
    with ThreadPoolExecutor(os.cpu_count() if arguments.whole_tree else 1) as pool:
        return 0 if all(list(pool.map(passes, files))) else 1


if __name__ == "__main__":
    sys.exit(main())
